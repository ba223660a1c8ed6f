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
	if step.checkpoints > q.checkpoints && checkpoints != nil && !checkpoints.Changed() { // it had saved just before, and Allot had not yet looked
		q.checkpoints, q.lost = step.checkpoints, 0
	}
	q.saved, q.savedAtLeast, q.reuse = step.checkpoints > q.checkpoints, step.savedAtLeast, d.files.watchReuse(step.began)
	step.quit = q
	return boinc.Quit
}

func (d *driver) abort() boinc.Request {
	d.held = true
	d.ask(boinc.Abort)
	d.await(clientsPatience, d.client.reap)
	d.look()
	return boinc.Abort
}

// watchCheckpoints tells a checkpoint that answers a quit from one that was written just before it. It returns
// nil if the step has none yet, or if their names depend on the grant.
func watchCheckpoints(j *job.Job, index int) *checkpoint.Watch {
	texts := j.Steps[index].CheckpointFiles()
	if slices.ContainsFunc(texts, job.Text.DependsOnGrant) {
		return nil
	}
	values := j.NamesAsWritten()
	values.Slot, values.File = ".", boinc.Resolve
	var names []checkpoint.Name
	for _, text := range texts {
		names = append(names, checkpoint.NewName(text, values, j.Format))
	}
	if len(checkpoint.Find(names)) == 0 {
		return nil
	}
	return new(checkpoint.NewWatch(names))
}
