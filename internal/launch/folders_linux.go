package launch

import (
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"allot/internal/fspath"
)

// shortPath returns a short absolute path to a folder in the slot, or dir itself if there is none.
// The path leads through the link in /proc to our own working folder, which is the slot. So it holds
// whatever a program does with its own folder and descriptors, and leaves nothing to clean up.
func shortPath(slot, dir string) string {
	// Other processes may not follow the links of one that is undumpable, as a setuid one is.
	if dumpable, _ := unix.PrctlRetInt(unix.PR_GET_DUMPABLE, 0, 0, 0, 0); dumpable != 1 {
		return dir
	}
	pid, err := os.Readlink("/proc/self") // not getpid: /proc may belong to another PID namespace
	inSlot, inside := fspath.NameIn(slot, dir)
	if err != nil || !inside {
		return dir
	}
	if short := filepath.Join("/proc", pid, "cwd", inSlot); sameFile(short, dir) {
		return short
	}
	return dir
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}
