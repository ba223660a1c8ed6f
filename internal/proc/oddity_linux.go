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
	switch {
	case !seemsStopped():
		return PauseWasVisible, record.parentMaySee
	case m.stopSignal == syscall.SIGTTIN || m.stopSignal == syscall.SIGTTOU:
		return WantsTerminal, true
	case justPaused && t.hasChild(m): // "script" and "su" stop themselves when they hear that their child was stopped
		record.echoes, record.releasedAt = true, now
		m.signal(syscall.SIGCONT)
		return EchoesPauses, true
	}
	return StoppedByOther, now.Sub(m.stoppedAt) > longStop
}

func (t *Tree) hasChild(parent *member) bool {
	return slices.ContainsFunc(t.members, func(m *member) bool { return m.parent == parent.PID })
}
