package proc

import (
	"syscall"
	"time"
)

// Glance reads a running process's status again after this much time, or this much of its CPU time.
const (
	statusMaxAge = time.Second
	statusMaxCPU = 100 * time.Millisecond
)

// member is one process of the task, as the last walk saw it.
type member struct {
	Identity
	stat
	family        Family
	foundAt       time.Time
	cpu           time.Duration // its own CPU clock
	statusAt      time.Time     // when stat was read
	cpuAtStatus   time.Duration // its CPU clock at statusAt
	stateSince    time.Time     // when it was first seen in its present state, with no run in between
	pause         pauseRecord
	affinityTried bool // by LeaveOneCPU
	leavesCPU     bool // LeaveOneCPU has changed its affinity
	gone          bool // it has ended, and the next walk drops it from the list
}

// update reads the process's CPU clock, and its status if the policy asks for that.
// It returns false if the process has ended.
func (m *member) update(p policy, now time.Time) (exists bool) {
	cpu, err := cpuClock(m.PID)
	// A clock that has gone back belongs to a new owner of the pid.
	if err == nil && cpu >= m.cpu && !m.needsStatus(p, cpu, now) {
		m.cpu = cpu
		return true
	}
	s, err := readStat(m.PID)
	if err != nil || s.start != m.Start {
		return false
	}
	s.handlesSIGTERM = s.handlesSIGTERM || m.handlesSIGTERM // some runtimes remove their handlers as they exit
	m.cpu = max(cpu, m.cpu)
	if s.state != m.state || m.cpu != m.cpuAtStatus || m.stateSince.IsZero() {
		m.stateSince = now
	}
	m.stat, m.statusAt, m.cpuAtStatus = s, now, m.cpu
	return true
}

func (m *member) needsStatus(p policy, cpu time.Duration, now time.Time) bool {
	hasRun := cpu != m.cpuAtStatus // a process must run to change its status
	switch p {
	case readStale:
		return hasRun && m.statusIsStale(cpu, now)
	case readChanged:
		return hasRun
	}
	return true
}

// statusIsStale reports whether a process that has run may have changed in a way that cannot wait.
func (m *member) statusIsStale(cpu time.Duration, now time.Time) bool {
	// A young process is read more often. It may install a SIGTERM handler, which takes almost no CPU.
	maxAge := min(now.Sub(m.foundAt)/4, statusMaxAge)
	switch {
	case now.Sub(m.statusAt) >= maxAge:
		return true
	case cpu-m.cpuAtStatus >= statusMaxCPU: // it may have filled much memory
		return true
	case m.childCPU > 0: // it runs children, and the time of a short-lived one shows only in this status
		return true
	}
	// A process that has left its group no longer gets the SIGSTOP and SIGCONT that are sent to the group.
	group, _ := syscall.Getpgid(m.PID)
	return group != m.group
}

// listThreads returns nothing if the process has ended, since its pid may be a stranger's by now.
func (m *member) listThreads() []int {
	if tids := numberedEntries(procPath(m.PID, "task")); m.Alive() {
		return tids
	}
	return nil
}
