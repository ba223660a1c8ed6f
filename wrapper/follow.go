package wrapper

import (
	"time"

	"allot/internal/admit"
	"allot/internal/steps"
)

// follow is the work of the phase running, and of the phase stopping while something runs.
func (t *Task) follow() (wait time.Duration) {
	if t.runner.OutOfTime() { // on a busy host the last look can be long ago
		t.observe()
	}
	wait, over := t.runner.Advance()
	if !over {
		t.keepWatch()
		return wait
	}
	t.group.Sample()
	t.enforce()
	t.publisher.Sample(t.snapshot())
	t.observe()
	if t.phase == running {
		t.phase = between
	}
	if outcome := t.runner.Outcome(); outcome.Step != nil {
		t.stepEnded(outcome)
	} else if outcome.Result == steps.Finished {
		t.archives.HelperFinished()
	} else if outcome.Result == steps.Failed && !t.archives.HelperFailed(outcome.ExitCode) {
		t.end(outcome.Failure)
	}
	return atOnce
}

func (t *Task) stepEnded(o steps.Outcome) {
	switch o.Result {
	case steps.Finished, steps.TimedOut:
		t.usage.FinishStep(t.snapshot(), o.Index, o.Result == steps.Finished)
		t.progress.FinishStep()
		t.gate.StepFinished()
		t.slot.StepFinished()
		t.checkpoint()
	case steps.Stalled:
		if stalls := t.progress.Stalled(); stalls > o.Step.StallRestarts {
			t.end(o.Failure)
		} else {
			t.log.Warn().Msgf("restarting %s: stall %d of the %d allowed", o.Name, stalls, o.Step.StallRestarts)
			t.progress.FallBack()
			t.save()
		}
	case steps.BadCheckpoint:
		t.progress.FallBack()
	case steps.Outgrew:
		t.retrySmaller(o)
	case steps.Failed:
		t.end(o.Failure)
	}
}

// retrySmaller sends a step that outgrew its memory back through admission.
func (t *Task) retrySmaller(o steps.Outcome) {
	overrun := admit.Overrun{Name: o.Name, Step: o.Step, Index: o.Index, Workers: o.Workers, Failure: o.Failure}
	overrun.SurplusWorkers = t.usage.SurplusWorkers()
	if overrun.MainMemory, overrun.WorkerMemory = t.usage.StepOutgrew(); t.phase.hasEnding() {
		return
	}
	if end := t.gate.Outgrew(overrun); end != nil {
		t.end(end)
		return
	}
	t.applyPause() // the group was resumed so that the step could die
	t.progress.FallBack()
	t.save()
}

// checkpoint records that the work up to the group's last sample is saved.
func (t *Task) checkpoint() {
	t.usage.Checkpointed()
	t.gate.Checkpointed()
	t.save()
}
