package scheduler

import (
	"time"
)

// Overdue reports whether the step has been told to save and more than half of its grace is gone.
func (r *Run) Overdue(now Clock) bool {
	return (r.phase == saving || r.phase == clearing) && r.graceEnd-now.Running < r.Grace/2 && r.verdict == Interrupted
}

// Interrupt stops the step so that it can save, within grace. bySignal says that the step's programs
// may have had the same signal a moment earlier.
func (r *Run) Interrupt(grace time.Duration, bySignal bool, now Clock) {
	r.hurried = true
	if bySignal && r.phase <= settling {
		r.shape.signalled(r, now)
	}
	switch {
	case r.phase == working, r.phase == settling && (bySignal || r.verdict == Failed):
		r.stop(Interrupted, grace, now)
	case r.phase == settling:
		r.stop(r.verdict, 0, now)
	case r.phase == lingering:
		r.deadline = min(r.deadline, now.Running+leftoversMayEndWithin)
	case r.phase < killing && now.Running+grace < r.graceEnd: // a second, more urgent request
		r.deadline -= r.graceEnd - (now.Running + grace)
		r.graceEnd = now.Running + grace
	}
}

// Kill ends the step at once and leaves it unfinished.
func (r *Run) Kill(now Clock) {
	if r.phase <= settling || (r.phase == saving && r.verdict == TimedOut) { // it has not saved its result
		r.verdict = Interrupted
	}
	if r.phase < killing {
		r.phase, r.deadline = killing, now.Running+killPatience
		r.processes.Kill(r.Scope)
	}
}

// DelaySIGTERM keeps back the signals of a stop for a while, since the programs may have had one already.
func (r *Run) DelaySIGTERM(delay time.Duration, now Clock) {
	if !r.askedToSave {
		r.noSIGTERMUntil = now.Running + delay
	}
}

func (r *Run) stop(verdict Verdict, grace time.Duration, now Clock) {
	r.verdict, r.phase = verdict, saving
	r.graceEnd = now.Running + grace
	r.deadline = r.graceEnd
	if now.Running >= r.noSIGTERMUntil {
		r.askToSave()
	}
}

// askToSave sends SIGTERM to the main programs alone, so that their workers live while they save.
func (r *Run) askToSave() {
	if r.askedToSave {
		return
	}
	r.askedToSave = true
	for family, s := range r.running {
		if s.role.Kind != Server {
			r.processes.Terminate(family)
		}
	}
}

// graceAfterVerdict gives time to save to a main program whose workers have failed.
func (r *Run) graceAfterVerdict() time.Duration {
	if r.mainProgramsRun() {
		return r.Grace
	}
	return 0
}

func (r *Run) awaitEmpty(left time.Duration, now Clock) time.Duration {
	switch {
	case r.processes.Count(r.Scope) == 0, r.phase == killing && left <= 0:
		r.phase = over
	case r.phase == killing:
		r.processes.Kill(r.Scope) // again, for what was forked meanwhile
	case left <= 0:
		r.Kill(now)
	}
	return max(0, min(left, recountEvery))
}
