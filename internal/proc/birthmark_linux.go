package proc

import (
	"os"

	"golang.org/x/sys/unix"
)

// After "helper & exec allot", this process has a child that is not the task's. As a subreaper it
// also adopts that child's orphans, and nothing in an orphan's status says where it came from.

// birthmark tells the descendants of our later children from those of our earlier ones. It is a hard
// limit on file locks, which Linux has ignored since 2.4.25. Every descendant inherits it, whatever it
// does to its session or its variables, and only root can raise it again. Zero stands for no mark.
type birthmark uint64

// newBirthmark marks this process, and so each child that it makes from now on.
func newBirthmark() birthmark {
	var limit unix.Rlimit
	if unix.Prlimit(0, unix.RLIMIT_LOCKS, nil, &limit) != nil {
		return 0
	}
	// The pid keeps the mark apart from that of another Allot, which the launcher may have started too.
	highest, pid := min(limit.Max, 1<<31), uint64(os.Getpid())
	if highest <= pid {
		return 0
	}
	mark := highest - pid
	if unix.Prlimit(0, unix.RLIMIT_LOCKS, &unix.Rlimit{Cur: min(limit.Cur, mark), Max: mark}, nil) != nil {
		return 0
	}
	return birthmark(mark)
}

// isOn reports whether a process has the mark. With no mark to go by, MarkVariable must do.
func (b birthmark) isOn(pid int) bool {
	var limit unix.Rlimit
	if b == 0 || unix.Prlimit(pid, unix.RLIMIT_LOCKS, nil, &limit) != nil {
		return markOf(pid) != ""
	}
	return limit.Max == uint64(b)
}
