package rehearsal

import (
	"cmp"
	"slices"
	"time"

	"allot/internal/boinc"
	"allot/internal/checkpoint"
	"allot/internal/job"
)

func (d *driver) suspend(index int) {
	d.say("suspending and resuming it in %s", d.record.job.StepLabel(index))
	d.held = true
	d.ask(boinc.Suspend)
	used, since := d.client.programsCPU(), time.Now()
	rested := d.await(20*time.Second, func() bool {
		if now := d.client.programsCPU(); now != used {
			used, since = now, time.Now()
		}
		return time.Since(since) >= time.Second
	})
	if d.client.exit == nil {
		d.record.suspend = &suspendRecord{rested: rested}
	}
	d.ask(boinc.Resume)
	d.held, d.resumedAt = false, time.Now()
}

// isTimeToQuit waits until the step has work to lose, so that a restart from nothing shows.
func (d *driver) isTimeToQuit(index int) bool {
	step, seen := &d.record.job.Steps[index], &d.observer.steps[index]
	fraction, patience := seen.fraction(), cmp.Or(d.record.TimeLimit/3, time.Minute)
	switch {
	case seen.quit != nil || fraction > 0.9 || seen.ran < 1500*time.Millisecond:
		return false
	case !canSave(step):
		return seen.ran >= 2*time.Second
	case seen.checkpoints > 0:
		return fraction >= 0.3 || seen.ran >= min(patience, 6*time.Second)
	case fraction == 0: // it may still be loading
		return seen.ran >= 2*patience
	}
	return fraction >= 0.5 || seen.ran >= patience
}

func (d *driver) quit(index int) boinc.Request {
	d.say("telling it to quit in %s", d.record.job.StepLabel(index))
	step := &d.observer.steps[index]
	q := &quitRecord{at: step.ran, checkpoints: step.checkpoints, lost: step.ran - step.savedAt}
	checkpoints := watchCheckpoints(d.record.job, index)
	d.held = true
	d.ask(boinc.Quit)
	asked := time.Now()
	d.await(clientsPatience, func() bool { return len(d.client.programs()) == 0 })
	q.took = time.Since(asked)
	d.await(clientsPatience-q.took, d.client.reap)
	d.look()
	if step.finished {
		return boinc.Quit
	}
	if step.checkpoints > q.checkpoints && checkpoints.isUnchanged() { // it had saved just before, and Allot had not yet looked
		q.checkpoints, q.lost = step.checkpoints, 0
	}
	q.saved, q.savedAtLeast, q.reuse = step.checkpoints > q.checkpoints, step.savedAtLeast, d.files.watchReuse(step.began)
	step.quit = q
	return boinc.Quit
}

func (d *driver) stop(request boinc.Request) boinc.Request {
	d.held = true
	d.ask(request)
	d.await(clientsPatience, d.client.reap)
	d.look()
	return request
}

// checkpointWatch tells a checkpoint that answers a quit from one that was written just before it.
type checkpointWatch struct {
	names  []checkpoint.Name
	before []checkpoint.File
}

// watchCheckpoints knows only the names that are the same under any grant.
func watchCheckpoints(j *job.Job, index int) (w checkpointWatch) {
	texts := j.Steps[index].CheckpointFiles()
	if slices.ContainsFunc(texts, job.Text.DependsOnGrant) {
		return w
	}
	values := &job.Values{Params: j.Params, Slot: ".", File: boinc.Resolve, Dir: func(into string) string { return into }}
	for _, text := range texts {
		w.names = append(w.names, checkpoint.NewName(text, values, j.Format))
	}
	w.before = checkpoint.Find(w.names)
	return w
}

func (w checkpointWatch) isUnchanged() bool {
	return len(w.before) > 0 && slices.EqualFunc(w.before, checkpoint.Find(w.names), checkpoint.File.Is)
}
