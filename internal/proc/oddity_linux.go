package proc

import (
	"slices"
	"syscall"
	"time"
)

const (
	// A process that stops itself within this time of a pause is taken to answer that pause.
	echoWithin = 10 * time.Second
	// A shorter stop may be the app's own way to schedule its children.
	longStop = 3 * time.Second
)

// Review continues the processes that a pause has left stopped, and lists what is odd now. Call it
// after a walk, while the task is meant to run.
func (t *Tree) Review() (odd []Oddity) {
	now := time.Now()
	for _, m := range t.members {
		if kind, found := t.review(m, now); found && !m.gone {
			odd = append(odd, Oddity{m.Identity, m.name, kind})
		}
		if m.leavesCPU && !m.gone {
			odd = append(odd, Oddity{m.Identity, m.name, LeavesOneCPU})
		}
	}
	return odd
}

func (t *Tree) review(m *member, now time.Time) (kind OddityKind, found bool) {
	record := &m.pause
	justPaused := now.Sub(record.releasedAt) < echoWithin
	// A status from before the last release shows our own stop.
	seemsStopped := func() bool { return m.state == 'T' && m.statusAt.After(record.releasedAt) }
	if seemsStopped() { // it may have been continued, and not have run since
		m.update(readAll, now)
	} else if record.echoes && justPaused { // its children may wait for it, so look more often than a walk does
		m.update(readChanged, now)
	}
	endedLongAgo := func(child *member) bool { return child.threads <= 1 && child.hasLongBeen('Z', now) }
	switch {
	case record.echoes && m.state == 'S' && t.hasChild(m, endedLongAgo):
		return MissedExit, true
	case !seemsStopped() && record.echoes:
		return EchoesPauses, true
	case !seemsStopped():
		return PauseWasVisible, record.parentMaySee
	case m.stopSignal == syscall.SIGTTIN || m.stopSignal == syscall.SIGTTOU:
		return WantsTerminal, true
	case justPaused && t.hasChild(m, func(*member) bool { return true }): // Release did not wait long enough for it
		m.answerEcho(now)
		return EchoesPauses, true
	}
	return StoppedByOther, m.hasLongBeen('T', now)
}

func (m *member) hasLongBeen(state byte, now time.Time) bool {
	return m.state == state && now.Sub(m.stateSince) > longStop
}

func (t *Tree) hasChild(parent *member, such func(*member) bool) bool {
	return slices.ContainsFunc(t.members, func(m *member) bool { return m.parent == parent.PID && such(m) })
}
