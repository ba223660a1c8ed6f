package scheduler

import (
	"time"
)

// Elapsed returns how much of the time limit is used.
func (r *Run) Elapsed(now Clock) time.Duration { return r.Spent + now.Work - r.began }

// OutOfTime reports whether the next Advance would stop the step for its time limit, or as stalled.
func (r *Run) OutOfTime(now Clock) bool {
	return r.phase == working && (r.untilTimeLimit(now) <= 0 || r.untilStall(now) <= 0)
}

// Progressed resets the stall watchdog.
func (r *Run) Progressed(now Clock) { r.progressed = now.Work }

func (r *Run) watchTime(now Clock) time.Duration {
	untilLimit, untilStall := r.untilTimeLimit(now), r.untilStall(now)
	switch {
	case untilLimit <= 0 && r.pendingFailure() != nil:
		r.failure = *r.pendingFailure()
		r.stop(Failed, min(r.Grace, graceAtTimeLimit), now)
	case untilLimit <= 0:
		r.stop(TimedOut, min(r.Grace, graceAtTimeLimit), now)
	case untilStall <= 0 && r.blamesUnitsForStall():
		r.killHungUnits(now)
		return min(untilLimit, r.untilStall(now))
	case untilStall <= 0:
		r.processes.Stalled()
		r.stop(Stalled, min(r.Grace, afterGrace), now) // a program that hangs is unlikely to save
	}
	return min(untilLimit, untilStall)
}

func (r *Run) untilTimeLimit(now Clock) time.Duration {
	if r.Step.TimeLimit <= 0 {
		return idle
	}
	return r.Step.TimeLimit - r.Elapsed(now)
}

func (r *Run) untilStall(now Clock) time.Duration {
	if r.Step.StallTimeout <= 0 {
		return idle
	}
	return r.Step.StallTimeout - (now.Work - r.progressed)
}
