package wrapper

import (
	"cmp"
	"time"

	"allot/cgroup"
	"allot/internal/ending"
	"allot/internal/events"
)

// How long the loop may sleep after a phase has done its work.
const (
	atOnce    time.Duration = 0
	untilNews               = events.PollEvery // a signal, or the end of work in the background, cuts it short
)

// run is the task's only loop. Nothing that it calls waits for a sync or for another task. Only at the
// end of a step or run does it wait at all: for a program's last output, for killed processes to go, and
// for the client to read.
func (t *Task) run() int {
	for wait := atOnce; t.phase != exited; {
		wait = t.turn(wait)
	}
	return t.exit()
}

// turn sleeps for at most wait, acts on what has happened, and says how long it may sleep next.
func (t *Task) turn(wait time.Duration) time.Duration {
	for _, event := range t.inbox.Next(wait) {
		wait = t.handle(event)
	}
	return wait
}

// handle acts on one event in the present phase. The last event of a turn is a Tick.
func (t *Task) handle(event events.Event) (wait time.Duration) {
	switch event.Kind {
	case events.Tick:
		return t.tick()
	case events.ChildEnded:
		t.reap()
	case events.Suspend, events.Resume:
		t.applyPause()
	case events.GrantChanged:
		if t.phase.holdsLimits() {
			t.gate.Regrant(t.snapshot())
			t.applyPlan()
		}
	case events.Kill:
		t.runner.Kill()
		fallthrough
	case events.Stop:
		t.fate.request = cmp.Or(t.fate.request, event.Ending)
		t.runner.Interrupt(event.Ending, event.ToEveryProcess)
		t.end(event.Ending)
	}
	return atOnce
}

func (t *Task) tick() time.Duration {
	before := t.phase
	t.collect()
	if t.phase.runsPrograms() {
		t.runner.LimitTemperature(t.front.Terms().Temperature, t.gpus.Assignment().InUse())
	}
	t.group.Tick()
	t.enforce()
	wait := t.advance()
	if t.phase != before {
		return atOnce
	}
	return min(wait, t.group.Wait())
}

// advance does the work of the present phase.
func (t *Task) advance() (wait time.Duration) {
	switch t.phase {
	case locking:
		t.lock()
	case probing:
		t.probe()
	case admitting: // until collect has the decision
	case waiting:
		t.wait()
	case between:
		return t.startNext()
	case running:
		return t.follow()
	case stopping:
		return t.stop()
	case closing:
		t.close()
	case sending:
		t.send()
	case recording:
		t.record()
	case reporting:
		t.report()
	case telling:
		t.tell()
	}
	return untilNews
}

// collect takes in what has ended in the background.
func (t *Task) collect() {
	t.slot.Collect()
	t.usage.Collect()
	t.publisher.Collect()
	if end := t.notices.Collect(); end != nil {
		t.leave(end)
	}
	if mustSave := t.outbox.Collect(t.slot.Saved().Sent); mustSave {
		t.save()
	}
	if decision, decided := t.gate.Collect(); decided && t.phase == admitting {
		t.takeDecision(decision)
	} else if decided { // about a changed grant
		t.applyPlan()
	}
}

// writing reports whether any collaborator has a write under way.
func (t *Task) writing() bool {
	return t.slot.Busy() || t.gate.Busy() || t.usage.Busy() || t.outbox.Busy() || t.publisher.Busy() || t.notices.Busy()
}

func (t *Task) reap() {
	for _, exit := range t.group.Reap() {
		if !exit.OK() { // the kernel may have killed it for memory
			t.group.Sample()
			t.enforce()
		}
		t.runner.Exited(exit)
	}
}

func (t *Task) enforce() {
	if !t.phase.holdsLimits() {
		return
	}
	if t.group.Breach() == cgroup.TooMuchMemory {
		t.observeUse() // now, while the processes that caused it are there
	}
	if end := t.runner.Enforce(); end != nil {
		t.runner.Kill()
		t.end(end)
	}
}

func (t *Task) applyPause() {
	if t.suspended() {
		t.group.Suspend()
	} else {
		t.group.Resume()
	}
}

func (t *Task) applyPlan() { t.runner.Replan(t.setting(), t.gate.Allotment().Grant.MemorySource) }

// end settles that the run ends. The first reason stands.
func (t *Task) end(end *ending.Ending) {
	if !t.phase.hasEnding() {
		t.phase, t.fate.ending = stopping, end
		t.gate.StopAsking()
		t.runner.WindDown()
		t.applyPause()
	} else if end.Orphaned {
		t.fate.ending = new(*t.fate.ending) // a copy, since snapshots share the old one
		t.fate.ending.Orphaned = true
	}
}
