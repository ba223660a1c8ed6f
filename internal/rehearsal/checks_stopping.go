package rehearsal

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"allot/internal/job"
)

func checkSuspend(r *record) findings {
	switch s := r.suspend; {
	case s == nil:
		return oneFinding(Unchecked, "%s", r.whyNotReached())
	case !s.rested:
		return oneFinding(Fail, "the task's programs went on computing while it was suspended; see that none sends SIGCONT to another, or runs as another user")
	case s.thenFailed && len(r.notFound) == 0:
		return oneFinding(Warning, "the task failed just after it was resumed; if a timeout of its own is the cause, remove that, since a suspension can last for hours")
	}
	return oneFinding(Pass, "the task rested while it was suspended, and went on")
}

func checkCheckpoint(r *record) (f findings) {
	anySaves := slices.ContainsFunc(r.job.Steps, func(step job.Step) bool { return canSave(&step) })
	longest := slices.MaxFunc(append([]stepRecord{{}}, r.steps...), func(a, b stepRecord) int { return cmp.Compare(a.ran, b.ran) })
	for index, seen := range r.steps {
		step := &r.job.Steps[index]
		isMain := seen.ran == longest.ran && (!anySaves || seen.ran >= shortestJudged) && !seen.began.IsZero()
		if !canSave(step) && (isMain || seen.longestRun() >= loadsWithin) {
			f.add(Warning, "%s cannot checkpoint, so each quit or shutdown makes a volunteer lose all of its work: %s; %s", r.job.StepLabel(index), seen.wholeLength(),
				r.howToAdd("name its checkpoint_file if it saves, or keep workunits short", "give it a <checkpoint_filename> if it saves, or keep workunits short"))
		}
	}
	if !anySaves {
		return f.orElse(Warning, "no step can checkpoint, so each quit or shutdown makes a volunteer lose all of a step's work")
	}
	return f.orElse(Pass, "each long step has a checkpoint, or is a queue")
}

// wholeLength says how long the step takes from its beginning to its end.
func (s *stepRecord) wholeLength() string {
	run := s.ran
	if s.quit != nil {
		run -= s.quit.at
	}
	switch fraction := s.fraction(); {
	case s.finished:
		return fmt.Sprintf("up to %s in this task, and more in a longer one", seconds(run))
	case fraction > 0 && (s.quit == nil || s.readings[len(s.readings)-1].restart):
		return fmt.Sprintf("up to about %s at this host's speed", seconds(time.Duration(min(float64(run)/fraction, 1e18))))
	}
	return "more than " + seconds(s.longestRun())
}

func checkQuit(r *record) (f findings) {
	for index, seen := range r.steps {
		step, label, q := &r.job.Steps[index], r.job.StepLabel(index), seen.quit
		if q == nil {
			continue
		}
		signal, grace := "SIG"+cmp.Or(r.imageOf(step).SignalToStop(step.StopSignal), "TERM"), r.job.Grace
		orOtherSignal := r.howToAdd(", or name the signal that it heeds in stop_signal", "")
		if q.took > grace+time.Second {
			f.add(Fail, "%s took too long to quit: it had not ended within the grace of %v after %s; have it save and exit sooner%s", label, grace, signal,
				r.howToAdd(", or set stop_signal to the signal on which it saves. If it saves only at intervals, set stop_signal to one that simply ends it, such as HUP", ""))
			continue // a checkpoint that it wrote meanwhile is no sign that it heeded the signal
		}
		if q.took > max(grace/2, 2*time.Second) {
			f.add(Warning, "%s took %s to quit, so on a slower host it would be killed after the grace of %v; have it exit sooner", label, seconds(q.took), grace)
		}
		switch {
		case step.IsQueue():
			f.add(Pass, "%s quit in %s, and loses only the units that were running", label, seconds(q.took))
		case !canSave(step):
			f.add(Pass, "%s quit in %s", label, seconds(q.took))
		case q.saved:
			f.add(Pass, "%s saved and quit in %s", label, seconds(q.took))
		case q.checkpoints > 0:
			f.add(Warning, "%s saves now and then, but saved nothing on %s, so a quit loses the work since its last checkpoint: here about %s; keep its checkpoints a few minutes apart at most",
				label, signal, seconds(max(q.lost, time.Second)))
		case len(seen.readings) == 0 || seen.readings[0].restart:
			f.add(Warning, "%s saved nothing on %s, but it showed no progress either, and may not have begun its work after %s; give a longer --time-limit", label, signal, seconds(q.at))
		default:
			f.add(Fail, "the quit saved nothing: %s did not write %s in %s, nor on %s; check that name, and have it save on the signal%s. If it saves only at intervals, rehearse a task and a --time-limit of over three such intervals",
				label, step.CheckpointFile, seconds(q.at), signal, orOtherSignal)
		}
	}
	return f.orElse(Unchecked, "%s", r.whyNotReached())
}

func checkRestart(r *record) (f findings) {
	for index, seen := range r.steps {
		step, label, q := &r.job.Steps[index], r.job.StepLabel(index), seen.quit
		if q == nil {
			continue
		}
		lowest, moved := seen.afterRestart()
		remedy := r.howToAdd("have it load its checkpoint from the slot, or give the step a resume_command", "have it load its checkpoint from the slot")
		switch hasShown := seen.finished || moved; {
		case r.outcome == failed && !hasShown && (seen.ran-q.at >= q.at || len(r.notFound) > 0): // its first run never got that far
			f.add(Unchecked, "%s failed after the restart, but the restart may not be the cause", label)
		case r.outcome == failed && !hasShown:
			f.add(Fail, "%s failed when it was started again at another grant; it must accept the files of its earlier run, and another number of threads or workers", label)
		case !canSave(step):
			f.add(Pass, "%s started again at another grant, from its beginning", label)
		case step.IsQueue():
			f.add(Pass, "%s went on at another grant, with its finished units kept", label)
		case !q.saved && q.checkpoints == 0:
			f.add(Unchecked, "%s had saved nothing to go on from", label)
		case lowest < q.savedAtLeast/2:
			f.add(Fail, "%s starts over: it had saved at %s, and was back at %s after the restart; %s", label, percent(q.savedAtLeast), percent(lowest), remedy)
		case r.unwatched == nil && hasShown && !q.reuse.found:
			f.add(Fail, "%s starts over: after the restart it opened none of the files that it had written; %s", label, remedy)
		case r.unwatched == nil && hasShown && !q.reuse.read && (!moved || q.at < shortestStandstill):
			f.add(Warning, "%s seems to start over: after the restart it read none of the files that it had written; %s", label, remedy)
		case moved:
			f.add(Pass, "%s went on from its checkpoint at another grant", label)
		case q.reuse.read:
			f.add(Pass, "%s read what it had saved, at another grant", label)
		default:
			f.add(Unchecked, "%s showed no progress after the restart, so it is unknown where it went on from", label)
		}
	}
	return f.orElse(Unchecked, "%s", r.whyNotReached())
}

// afterRestart returns the step's lowest progress since then, or 1, and whether it has got anywhere. At first
// Allot repeats what was saved, so only what differs from that is the program's own word.
func (s *stepRecord) afterRestart() (lowest float64, moved bool) {
	lowest, count := 1.0, 0
	for _, r := range s.readings {
		if r.restart {
			lowest, count = min(lowest, r.fraction), count+1
		}
	}
	return lowest, count > 1
}
