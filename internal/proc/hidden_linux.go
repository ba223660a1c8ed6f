package proc

import (
	"syscall"
	"time"
)

// Where /proc is mounted with hidepid, it hides even our own child once that is undumpable. A program
// becomes so by asking for it, by being setuid, or by having a file that may be run but not read. Its
// parent still lists it, and its CPU clock and its process group still work.

// hiddenProcesses are those of the task that have no status to read.
type hiddenProcesses struct {
	pids []int // as of the last full walk
	seen bool  // there has been one
}

// note takes a child whose status could not be read. Most often it has just ended.
func (h *hiddenProcesses) note(pid int) {
	if _, err := readStat(pid); err != nil && Exists(pid) { // a read can also fail once, while a thread calls exec
		h.pids, h.seen = append(h.pids, pid), true
	}
}

// cpu adds up their clocks. The time of one that has been reaped is with its parent by now.
func (h *hiddenProcesses) cpu() (total time.Duration) {
	for _, pid := range h.pids {
		used, _ := rawCPUClock(pid)
		total += used
	}
	return total
}

// isInOurGroups needs no status.
func (t *Tree) isInOurGroups(pid int) bool {
	group, err := syscall.Getpgid(pid)
	_, ours := t.groups[group]
	return err == nil && ours
}

// HadHidden reports whether /proc has hidden a process of the task.
func (t *Tree) HadHidden() bool { return t.hidden.seen }
