package proc

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// BootID changes at each boot, when start times begin again.
func BootID() string {
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return strings.TrimSpace(string(id))
}

// Sweep kills what an earlier run left when both of its processes were killed: the processes that
// it recorded, those that carry its mark, and their descendants. It returns those that it found.
func Sweep(mark string, recorded []Identity) (killed []Info) {
	if !procIsOurs() {
		return nil
	}
	found := map[Identity]bool{}
	var queue []Identity
	claim := func(id Identity) {
		if found[id] || id.PID == os.Getpid() || id.PID == os.Getppid() {
			return
		}
		found[id], queue = true, append(queue, id)
		id.signal(syscall.SIGSTOP) // if it died now, its children would go to init and we could not find them
	}
	for _, id := range recorded {
		if id.Alive() {
			claim(id)
		}
	}
	for before := -1; before != len(found); {
		before = len(found)
		childrenOf := listerWith(hostByParent)
		for i := 0; i < len(queue); i++ { // it grows as children are found
			parent := queue[i]
			for _, pid := range childrenOf(parent.PID, unknownThreads) {
				if s, err := readStat(pid); err == nil && s.parent == parent.PID && parent.Alive() {
					claim(Identity{pid, s.start})
				}
			}
		}
		for _, pid := range numberedEntries("/proc") {
			if !strings.HasPrefix(markOf(pid), mark+".") {
				continue
			}
			// The mark is read again, since the pid may have passed to a stranger before Identify.
			if id, ok := Identify(pid); ok && strings.HasPrefix(markOf(pid), mark+".") {
				claim(id)
			}
		}
	}
	for _, id := range queue {
		killed = append(killed, id.Named())
		id.Kill()
	}
	deadline := time.Now().Add(time.Second)
	for id := range found {
		for id.Alive() && time.Now().Before(deadline) {
			time.Sleep(time.Millisecond)
		}
	}
	return killed
}

// Named returns an Info that holds only the process's identity and name.
func (id Identity) Named() Info {
	s, _ := readStat(id.PID)
	return Info{Identity: id, Name: s.name}
}

// Kill sends SIGKILL to the process, and never to a later one with the same pid.
func (id Identity) Kill() { id.signal(syscall.SIGKILL) }

// FolderID is the same for a folder under any of its names, and differs for a copy of it.
func FolderID(path string) string {
	var info syscall.Stat_t
	_ = syscall.Stat(path, &info)
	absolute, _ := filepath.Abs(path)
	physical, _ := filepath.EvalSymlinks(absolute)
	return fmt.Sprint(info.Dev, info.Ino, physical) // the path too, as a new folder may get a deleted one's inode
}
