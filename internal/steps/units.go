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
	}
	return shared.Advance(over)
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
