package wrapper

import (
	"time"

	"allot/internal/checkpoint"
	"allot/internal/ending"
	"allot/internal/launch"
	"allot/internal/outputs"
	"allot/internal/slot"
	"allot/internal/steps"
)

// startNext is the work of the phase between. It starts the next part of the task, in this order: unpack, start the
// daemons, run the steps, end the daemons, zip, check the outputs. Nothing starts until the end of the part before it
// is saved, or a restart could repeat a step after its successor had begun. The earlier part's output must be
// delivered first too, so that later output cannot overtake it.
func (t *Task) startNext() (wait time.Duration) {
	if t.slot.Saving() || t.gate.Deciding() || t.runner.Delivering(false) {
		return untilNews
	}
	if t.notices.BetweenSteps(t.snapshot()); t.notices.Busy() {
		return untilNews
	}
	setting := t.setting()
	cleared, err := t.slot.ClearCheckpoints(func() []checkpoint.Name { return setting.VaryingCheckpoints(len(t.state().Shares)) })
	switch {
	case err != nil:
		t.end(ending.CannotSave(err))
		return atOnce
	case cleared:
		t.save()
		return atOnce
	case t.archives.Unpacking():
		if t.isolate() {
			t.unpack(t.setting())
		}
		return atOnce
	case !t.slot.Prepared():
		if err := t.slot.Prepare(); err != nil {
			t.end(ending.CannotSave(err))
		} else {
			t.save()
		}
		return atOnce
	case !t.isolate(): // this late, so that the namespaces are built while the state is saved
		return atOnce
	case !t.gpus.CheckPrograms(t.job, setting.CardReaders): // this late, since an archive may bring them
		return untilNews
	}
	setting = t.setting()
	step, left := t.progress.NextStep()
	if left && !t.gate.Admitted() {
		t.ask()
	} else if started, failure := t.runner.StartDaemons(setting); failure != nil {
		t.end(failure)
	} else if started && left {
		return t.startStep(setting, step)
	} else if started {
		t.wrapUp(setting)
	}
	return untilNews
}

func (t *Task) unpack(setting launch.Setting) {
	t.archives.NoteSave(t.slot.SaveFailure())
	switch action := t.archives.Unpack(setting); {
	case action.Failure != nil:
		t.end(action.Failure)
	case action.Save:
		t.save()
	case action.Helper != nil:
		t.runner.StartHelper(setting, *action.Helper)
		t.phase = running
	}
}

func (t *Task) wrapUp(setting launch.Setting) {
	if t.runner.StopDaemons() {
		t.phase = running
	} else if zip := t.archives.Zip(setting); zip != nil {
		t.slot.MendListing()
		t.runner.StartHelper(setting, *zip)
		t.phase = running
	} else if !t.outbox.Busy() || t.isolation.Seal() == nil { // an early upload may be moving one
		t.handInOutputs()
	}
}

func (t *Task) handInOutputs() {
	uploaded := t.state().Sent.Uploads
	done, err := t.isolation.Deliver(uploaded)
	if done && err == nil {
		err = outputs.CheckAll(t.job, uploaded)
	}
	if err != nil {
		t.end(ending.Failed(err))
	} else if done {
		t.end(ending.Done())
	}
}

func (t *Task) startStep(setting launch.Setting, index int) (wait time.Duration) {
	step := &t.job.Steps[index]
	err := t.checkCard(setting, index)
	// A run that was killed may have missed the program's last count, which the program need not repeat.
	if err == nil && t.progress.IsCounting() && t.progress.RaiseCount(steps.LeftProgress(setting, index)) {
		t.save() // first, since starting the step deletes the file
		return atOnce
	}
	if err != nil {
		t.end(ending.CannotSave(err))
		return atOnce
	}
	var units steps.UnitLog
	if step.IsQueue() {
		opened, failure := t.openUnits(setting, index)
		if failure != nil {
			t.end(failure)
			return atOnce
		} else if opened == nil {
			return untilNews
		}
		units = opened
	}
	if steps.LacksCheckpoint(setting, index) {
		t.progress.LoseCheckpoint()
	}
	now := t.snapshot()
	t.usage.BeginStep(now, index, setting.LimitsAllCounts(step))
	t.runner.StartStep(setting, index, now.State.Step, units)
	t.phase = running
	return atOnce
}

// openUnits returns neither units nor a failure while a queue's inputs are being listed.
func (t *Task) openUnits(setting launch.Setting, index int) (*slot.Units, *ending.Ending) {
	step := &t.job.Steps[index]
	if step.HasInputs() {
		return t.slot.OpenInputs(index, setting.Inputs(index))
	}
	units, err := t.slot.OpenUnits(index, step.Workers.Units)
	if err != nil {
		return nil, ending.CannotSave(err)
	}
	return units, nil
}

// checkCard handles a step whose checkpoint was made on another model of GPU.
func (t *Task) checkCard(setting launch.Setting, index int) error {
	before, moved := t.progress.MoveToCard(setting.Card.Name)
	if !moved {
		return nil
	}
	t.log.Warn().Msgf("%s was checkpointed on a %s, and now has a %s", t.job.StepLabel(index), before, setting.Card.Name)
	step := &t.job.Steps[index]
	if !step.CheckpointTiedToGPU {
		return nil
	}
	t.progress.RestartStep()
	t.usage.RestartStep()
	t.gate.RestartStep()
	return t.slot.SetAside(checkpoint.Paths(setting.Checkpoints(index))...)
}
