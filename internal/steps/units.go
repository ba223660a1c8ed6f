package steps

import (
	"allot/internal/ending"
	"allot/internal/output"
	"allot/scheduler"
)

// prepareQueue completes the scheduler's configuration for a queue.
func (a *activity) prepareQueue(config *scheduler.Config, units UnitLog) {
	r := a.runner
	a.launchAs.Shared = output.OpenSharedFiles(r.setting.Scratch, a.launchAs.Index, units, units.Total(), r.warnOfLoss)
	config.Units, config.Workers = a.launchAs.Shared, max(1, config.Workers)
	if a.step.HasInputs() { // the job itself does not say how many there are
		step, workers := *a.step, *a.step.Workers
		step.Workers, workers.Units = &workers, units.Total()
		config.Step, a.launchAs.InputOf = &step, units.Input
	}
	if a.step.Workers.MaxFailed > 0 {
		config.GiveUp = a.giveUp
	}
	if a.step.Workers.Persistent {
		a.crew = newCrew(a)
		config.Feeder = a.crew
	}
}

// appendOutput moves the output of a queue's finished units to their shared files. It reports whether more is ready.
func (a *activity) appendOutput() (more bool) {
	shared := a.launchAs.Shared
	if shared == nil {
		return false
	}
	verdict, _, over := a.run.Outcome()
	if verdict != scheduler.Undecided && verdict != scheduler.Finished && verdict != scheduler.TimedOut {
		shared.Interrupt()
	} else if verdict == scheduler.TimedOut && over && shared.Failure() == nil { // what the units have by then is the step's result
		shared.KeepWholeLines()
	}
	return shared.Advance(over)
}

// dropOutputOf drops what a failed unit wrote for a shared file, and returns a message about that, or "".
func (a *activity) dropOutputOf(failure scheduler.Failure) (message string) {
	if failure.Role.Kind != scheduler.QueueUnit || a.launchAs.Shared == nil {
		return ""
	}
	return a.launchAs.Shared.DropFailed(failure.Role.Unit)
}

// outputFailure returns the ending of a queue whose units have succeeded, but whose output is not in place.
func (a *activity) outputFailure(verdict scheduler.Verdict) *ending.Ending {
	shared := a.launchAs.Shared
	if shared == nil || shared.Failure() == nil || verdict == scheduler.Interrupted {
		return nil
	}
	return a.ownFailure(shared.Failure())
}

// mustWaitForOutput reports whether further programs would only pile up output that cannot go anywhere yet.
func (a *activity) mustWaitForOutput() bool {
	shared := a.launchAs.Shared
	return a.runner.launcher.Relays().Crowded() || (shared != nil && shared.Appending())
}

func (a *activity) closeUnits(result Result) {
	if a.follower.units != nil {
		a.launchAs.Shared.Close()
		a.listFailed(result)
		a.follower.units.Close()
	}
}
