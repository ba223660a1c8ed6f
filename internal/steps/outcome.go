package steps

import (
	"allot/internal/console"
	"allot/internal/ending"
	"allot/internal/status"
	"allot/scheduler"
)

// Result is how an activity ended.
type Result int

// The results.
const (
	Interrupted Result = iota
	Finished
	TimedOut // counts as finished, but says nothing of how long the work takes
	Stalled
	Outgrew // it was killed for its memory, and may run again with less
	Failed
	BadCheckpoint // it died at once on its checkpoint, and runs again from an older one
)

// Outcome is the end of an activity.
type Outcome struct {
	status.Activity
	Result   Result
	Failure  *ending.Ending // for Stalled, Outgrew and Failed: how the task ends unless it tries again
	ExitCode int            // of the program that failed
}

// Outcome ends an activity that is over.
func (r *Runner) Outcome() (o Outcome) {
	a := r.current
	o.Activity = r.Activity()
	r.group.WatchStarvation(false)
	r.current = nil
	defer func() { a.closeUnits(o.Result) }() // the failure's last lines may be in a file that this removes
	took := console.Duration((r.clock().Running - a.began).Seconds())
	switch verdict, failure, _ := a.run.Outcome(); {
	case a.brokeLimit: // it counts as interrupted, whatever its exit status
	case a.outgrew:
		o.Result, o.Failure = Outgrew, r.outOfMemory(a.name)
		r.group.ClearBreach()
	case a.lostOutput != nil:
		o.Result, o.Failure = Failed, a.ownFailure(a.lostOutput)
	case a.crew.failure() != nil:
		o.Result, o.Failure = Failed, ending.Failed(a.crew.failure())
	case a.outputFailure(verdict) != nil:
		o.Result, o.Failure = Failed, a.outputFailure(verdict)
	case verdict == scheduler.TimedOut:
		o.Result = TimedOut
		r.log.Info().Msgf("%s has reached its time limit of %v, which counts as success", a.name, a.step.TimeLimit)
	case verdict == scheduler.Finished:
		if o.Result = Finished; a.helper != nil {
			r.log.Info().Msgf("%s took %s", a.name, took)
		} else if a.announced {
			r.log.Info().Msgf("%s finished in %s", a.name, took)
		}
	case verdict == scheduler.Stalled && a.hungOnCheckpoint() && a.triesOlderCheckpoint(a.name+" has stalled"):
		o.Result = BadCheckpoint
	case verdict == scheduler.Stalled:
		o.Result, o.Failure = Stalled, a.stallEnding()
	case verdict == scheduler.Failed && a.diedOnCheckpoint(failure) && a.triesOlderCheckpoint(a.describe(failure)+", at once"):
		o.Result = BadCheckpoint
	case verdict == scheduler.Failed:
		o.Result, o.Failure, o.ExitCode = Failed, a.failureEnding(failure), failure.Exit.Code
		o.Failure.Err = a.withHistory(o.Failure.Err, failure)
		a.hintAtDenial(o.Failure.ErrorOutput)
	}
	return o
}
