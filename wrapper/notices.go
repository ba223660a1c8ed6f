package wrapper

import (
	"allot/internal/ending"
	"allot/internal/notice"
	"allot/internal/report"
)

// leave ends the run as the notifier asks. A program that runs may save, as at a quit.
func (t *Task) leave(end *ending.Ending) {
	if t.phase.hasEnding() {
		return
	}
	if end.Is(report.Waiting) {
		t.gate.CountExit()
	}
	t.runner.Interrupt(end, false)
	t.end(end)
}

// awaitCorrection is the work of the phase waiting for a task that a volunteer's mistake holds up.
func (t *Task) awaitCorrection() {
	if t.gate.Busy() {
		return
	}
	now := t.snapshot()
	end := t.notices.AwaitCorrection(now)
	t.gate.ListMistake(now, t.notices.Awaited().Notice(), end)
	if end != nil {
		t.leave(end)
	}
}

// failOver ends the task over a flag that this host cannot follow. If the flag is the volunteer's, the task waits instead.
func (t *Task) failOver(flag string, failure *ending.Ending) {
	if mistake := notice.OfFlag(t.front.Terms(), flag, failure.Err); mistake != nil {
		t.notices.Hold(mistake)
		t.phase = waiting
	} else {
		t.end(failure)
	}
}

// settleNotice reports whether it is known if the ending goes out as a notice. The client shows none
// from a task that it has told to stop, so that must not use up the day's.
func (t *Task) settleNotice() (done bool) {
	if t.fate.request != nil {
		return true
	}
	t.fate.ending, done = t.notices.Settle(t.fate.ending)
	return done
}
