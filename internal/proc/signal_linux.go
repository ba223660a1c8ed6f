package proc

import (
	"syscall"
	"time"
)

// Kill sends SIGKILL to every process of these families.
func (t *Tree) Kill(scope Scope) {
	t.signalLeadersGroups(scope, syscall.SIGKILL) // first, as a fork bomb would starve the walk
	t.Signal(scope, syscall.SIGKILL)
}

// Signal walks the whole tree, and sends sig once to every process of these families.
func (t *Tree) Signal(scope Scope, sig syscall.Signal) {
	t.walk(readAll)
	t.signalGroups(scope, sig)
	for _, m := range t.members {
		if t.isStray(m) && scope(m.family) {
			m.signal(sig)
		}
	}
}

// isStray reports whether a process has left the process groups that we made, and so needs a signal of its own.
func (t *Tree) isStray(m *member) bool {
	_, inOurGroup := t.groups[m.group]
	return !inOurGroup && !m.gone
}

// signalGroups signals the process groups that we made, which also reaches a child that is being forked.
// An empty group's number can pass to a stranger, so a group whose leader has been reaped is
// signalled only after one of its members is seen to be still in it.
func (t *Tree) signalGroups(scope Scope, sig syscall.Signal) {
	t.signalLeadersGroups(scope, sig)
	reached := map[int]bool{}
	for _, m := range t.members {
		family, ours := t.groups[m.group]
		if _, hasLeader := t.leaders[m.group]; !ours || hasLeader || m.gone || reached[m.group] || !scope(family) {
			continue
		}
		if s, err := readStat(m.PID); err == nil && s.start == m.Start && s.group == m.group {
			reached[m.group] = true
			rawSignalGroup(m.group, sig)
		}
	}
}

// signalLeadersGroups needs no check: a leader keeps its pid, which is its group's number, until we reap it.
func (t *Tree) signalLeadersGroups(scope Scope, sig syscall.Signal) {
	for pid, family := range t.leaders {
		if scope(family) {
			rawSignalGroup(pid, sig)
		}
	}
}

// KillAll kills and reaps the whole tree. It returns how many processes are left after patience
// has passed: one that is stuck in a driver cannot die.
func (t *Tree) KillAll(patience time.Duration, afterSignal func()) int {
	for deadline := time.Now().Add(patience); ; time.Sleep(time.Millisecond) {
		t.Kill(Everyone)
		afterSignal()
		t.Reap()
		if left := t.Count(Everyone); left == 0 || time.Now().After(deadline) {
			return left
		}
	}
}
