package proc

import (
	"bytes"
	"strconv"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// The kernel gives out pids in rising order, and /proc/loadavg shows the last one. So a walk can
// check the host's few new pids, and need not list the children of every process of the task.

const (
	// A new pid is checked at every walk for at least this long. It shows in /proc only when its fork
	// has finished, and just after that the parent may move the child to another process group.
	pidStaysNew = 300 * time.Millisecond
	// With more new pids than this, a full walk costs less than checking each of them.
	maxPIDChecks = 32
)

// pidRange holds the pids above after, up to and including last.
type pidRange struct{ after, last int }

// pidWatch follows the pids that the host gives out.
type pidWatch struct {
	recent pidRange // the pids that the next walk must check again
	// The first walk after expiresAt is the last to check the pids up to expiring.
	expiring  int
	expiresAt time.Time
}

func newPIDWatch(last int) pidWatch {
	return pidWatch{recent: pidRange{last, last}, expiring: last}
}

// advance takes the host's last pid, and returns the pids that this walk must check.
// The range runs backward if the pids have wrapped around.
func (w *pidWatch) advance(last int, now time.Time) pidRange {
	current := pidRange{w.recent.after, last}
	if last < w.recent.last {
		current.after = w.recent.last
	}
	w.recent.last = last
	if !now.Before(w.expiresAt) {
		w.recent.after = w.expiring
		w.expiring, w.expiresAt = last, now.Add(pidStaysNew)
	}
	return current
}

// mayInclude reports whether any of these pids may be a process or thread of the task.
func (t *Tree) mayInclude(pids pidRange) bool {
	count := pids.last - pids.after
	if pids.last == 0 || count < 0 || count > maxPIDChecks { // 0 stands for unknown
		return true
	}
	for pid := pids.after + 1; pid <= pids.last; pid++ {
		if t.byPID[pid] != nil {
			return true
		}
		if s, err := readStat(pid); (err == nil && t.isSelfOrMember(s.parent)) || (err != nil && t.isInOurGroups(pid)) {
			return true
		}
	}
	return false
}

// Forks returns about how many processes and threads the whole host has made since the last walk.
func (t *Tree) Forks() int {
	last := lastPID()
	if last < t.pids.recent.last { // the pids have wrapped around
		return last
	}
	return last - t.pids.recent.last
}

var loadavg = sync.OnceValue(func() int {
	fd, _ := unix.Open("/proc/loadavg", unix.O_RDONLY|unix.O_CLOEXEC, 0)
	return fd
})

// readLastPID returns the pid that the kernel gave out last, or 0 if it does not say.
func readLastPID() int {
	var buffer [128]byte
	line := bytes.TrimSpace(rawReread(loadavg(), buffer[:]))
	pid, _ := strconv.Atoi(string(line[bytes.LastIndexByte(line, ' ')+1:]))
	return pid
}
