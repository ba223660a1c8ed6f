package steps

import (
	"allot/internal/diskfull"
	"allot/internal/ending"
	"allot/scheduler"
)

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
	end := a.failureEnding(scheduler.Failure{Err: shared.Failure()})
	end.DiskFull = diskfull.Caused(shared.Failure()) // dropping the output makes room again
	return end
}

// mustWaitForOutput reports whether further programs would only pile up output that cannot go anywhere yet.
func (a *activity) mustWaitForOutput() bool {
	shared := a.launchAs.Shared
	return a.runner.launcher.Relays().Crowded() || (shared != nil && shared.Appending())
}

func (a *activity) closeUnits() {
	if a.follower.units != nil {
		a.launchAs.Shared.Close()
		a.follower.units.Close()
	}
}
