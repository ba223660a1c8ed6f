package wrapper

import (
	"allot/internal/ending"
	"allot/internal/notice"
	"allot/internal/report"
)

// leave ends the run so that the volunteer gets a notice. A running program may save first, as it may at a quit.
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

// failOrAwaitCorrection handles a flag that this host cannot follow. If the volunteer gave the flag, the task waits
// for them to correct it. Otherwise the task fails.
func (t *Task) failOrAwaitCorrection(flag string, failure *ending.Ending) {
	if mistake := notice.OfFlag(t.front.Terms(), flag, failure.Err); mistake != nil {
		t.notices.Hold(mistake)
		t.phase = waiting
	} else {
		t.end(failure)
	}
}

// settleNotice finds out whether the ending's message is to be shown as a notice, and reports whether that is known
// yet. A host gives one notice a day for each cause. The client shows no notice from a task that it has told to stop,
// so such a task must not use up that one notice.
func (t *Task) settleNotice() (done bool) {
	if t.fate.request != nil {
		return true
	}
	t.fate.ending, done = t.notices.Settle(t.fate.ending)
	return done
}
