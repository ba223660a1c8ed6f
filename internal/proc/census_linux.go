package proc

import (
	"bytes"
	"encoding/binary"
	"os"
	"strconv"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"
)

// census finds our descendants among all of the host's processes. To list /proc is cheap, and to read
// every status is not. A process that does not descend from us never will, so its status is read only once.
type census struct {
	lock sync.Mutex
	// strangers holds, by pid, the inode of each such process's folder. A later owner of the pid gets another inode.
	strangers map[int]uint64
	buffer    []byte
}

var descendants census

// byParent lists our descendants under their parents. It may list some other processes too.
func (c *census) byParent() map[int][]int { return groupByParent(c.take()) }

// hostByParent lists every process of the host under its parent.
func hostByParent() map[int][]int {
	all := map[int]stat{}
	for _, pid := range numberedEntries("/proc") {
		if s, err := readStat(pid); err == nil {
			all[pid] = s
		}
	}
	return groupByParent(all)
}

func groupByParent(processes map[int]stat) map[int][]int {
	children := map[int][]int{}
	for pid, s := range processes {
		children[s.parent] = append(children[s.parent], pid)
	}
	return children
}

// take returns the status of each process that is not known to be a stranger.
func (c *census) take() map[int]stat {
	c.lock.Lock()
	defer c.lock.Unlock()
	self, _ := Identify(os.Getpid())
	strangers, others := make(map[int]uint64, len(c.strangers)), map[int]stat{}
	c.list(func(pid int, inode uint64) {
		if known, ok := c.strangers[pid]; ok && known == inode {
			strangers[pid] = inode
			return
		}
		s, err := readStat(pid)
		if err != nil || pid == self.PID {
			return
		}
		// A parent that is listed later makes its child a stranger only at some later census.
		if _, parentIsStranger := strangers[s.parent]; parentIsStranger || s.parent == 0 || s.start < self.Start {
			strangers[pid] = inode
		} else {
			others[pid] = s
		}
	})
	c.strangers = strangers
	return others
}

// list visits each process's folder in /proc. Go's own readers of folders do not give the inode.
func (c *census) list(visit func(pid int, inode uint64)) {
	fd, err := unix.Open("/proc", unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return
	}
	defer func() { _ = unix.Close(fd) }()
	if c.buffer == nil {
		c.buffer = make([]byte, 16<<10)
	}
	var layout unix.Dirent
	for {
		n, _ := unix.Getdents(fd, c.buffer)
		if n <= 0 {
			return
		}
		for rest := c.buffer[:n]; len(rest) > 0; rest = rest[binary.NativeEndian.Uint16(rest[unsafe.Offsetof(layout.Reclen):]):] {
			name, _, _ := bytes.Cut(rest[unsafe.Offsetof(layout.Name):], []byte{0})
			if name[0] < '0' || name[0] > '9' {
				continue
			}
			if pid, err := strconv.Atoi(string(name)); err == nil {
				visit(pid, binary.NativeEndian.Uint64(rest[unsafe.Offsetof(layout.Ino):]))
			}
		}
	}
}
