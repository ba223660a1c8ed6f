package faults

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"golang.org/x/sys/unix"

	"allot/internal/testkit"
)

const byDescriptor = -1

// The calls that fakeapp's "trap" holds up, and which argument names the file.
var calls = map[uint32]struct {
	name string
	path int
}{
	unix.SYS_WRITE: {"write", byDescriptor}, unix.SYS_PWRITE64: {"write", byDescriptor}, unix.SYS_FSYNC: {"sync", byDescriptor},
	unix.SYS_FDATASYNC: {"sync", byDescriptor}, unix.SYS_SYNCFS: {"sync", byDescriptor}, unix.SYS_FTRUNCATE: {"truncate", byDescriptor},
	unix.SYS_TRUNCATE: {"truncate", 0}, unix.SYS_OPENAT: {"open", 1}, unix.SYS_RENAMEAT: {"rename", 3}, unix.SYS_RENAMEAT2: {"rename", 3},
	unix.SYS_UNLINKAT: {"unlink", 1}, unix.SYS_MKDIRAT: {"mkdir", 1}, unix.SYS_SYMLINKAT: {"symlink", 2}, unix.SYS_FCHMODAT: {"chmod", 1},
}

// write is the nth call of one kind on one file. Unlike a plain count, it means the same in the next run.
type write struct {
	call, file string
	nth        int
}

func (w write) String() string { return fmt.Sprintf("%s %s %d", w.call, w.file, w.nth) }

// startTraced starts the task, and calls before ahead of each write by any of Allot's own processes.
// stop returns them all, once the last call has returned.
func (s slot) startTraced(before func(*testkit.Task, write)) (task *testkit.Task, stop func() []write) {
	var writes []write
	counts := map[write]int{}
	task, stopTrap := s.StartTrapped(testkit.Writes, func(task *testkit.Task, call testkit.Call) {
		if w, ok := s.describe(call); ok {
			counts[w]++
			w.nth = counts[w]
			writes = append(writes, w)
			before(task, w)
		}
	})
	return task, func() []write { stopTrap(); return writes }
}

var varies = regexp.MustCompile(`[0-9a-f]{12,}|[0-9]{5,}`)

// describe leaves out what is not in the client's data directory.
func (s slot) describe(n testkit.Call) (w write, ok bool) {
	call, path := calls[n.Number], ""
	if call.path == byDescriptor {
		if path, _ = os.Readlink(fmt.Sprintf("/proc/%d/fd/%d", n.Thread, n.Args[0])); !filepath.IsAbs(path) {
			return w, false
		}
	} else if memory, err := os.Open(fmt.Sprintf("/proc/%d/mem", n.Thread)); err == nil {
		text := make([]byte, 512)
		_, _ = memory.ReadAt(text, int64(n.Args[call.path])) // its end may not be mapped
		text, _, _ = bytes.Cut(text, []byte{0})
		path = string(text)
		memory.Close()
	}
	if path == "" || (filepath.IsAbs(path) && !strings.HasPrefix(path, s.Path("../.."))) {
		return w, false
	}
	return write{call: call.name, file: varies.ReplaceAllString(filepath.Base(path), "X")}, true
}
