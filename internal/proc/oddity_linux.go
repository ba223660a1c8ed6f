package proc

import (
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
		if kind, found := m.review(now); found && !m.gone {
			odd = append(odd, Oddity{m.Identity, m.name, kind})
		}
		if m.leavesCPU && !m.gone {
			odd = append(odd, Oddity{m.Identity, m.name, LeavesOneCPU})
		}
	}
	return odd
}

func (m *member) review(now time.Time) (kind OddityKind, found bool) {
	record := &m.pause
	justPaused := now.Sub(record.releasedAt) < echoWithin
	if record.echoes && justPaused { // its children may wait for it, so look more often than a walk does
		m.update(readChanged, now)
	}
	// A status from before the last release shows our own stop.
	if m.state != 'T' || !m.statusAt.After(record.releasedAt) {
		return PauseWasVisible, record.parentMaySee
	}
	switch {
	case m.stopSignal == syscall.SIGTTIN || m.stopSignal == syscall.SIGTTOU:
		return WantsTerminal, true
	case justPaused: // "script" and "su" stop themselves when they hear that their child was stopped
		record.echoes, record.releasedAt = true, now
		m.signal(syscall.SIGCONT)
		return EchoesPauses, true
	}
	return StoppedByOther, now.Sub(m.stoppedAt) > longStop
}
