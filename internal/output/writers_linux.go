package output

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"

	"allot/internal/taskfiles"
)

// MarkWriter lets hasWriter see a file that a program is about to inherit. The lock lasts until the
// last process has closed the file.
func MarkWriter(file *os.File) { _ = unix.Flock(int(file.Fd()), unix.LOCK_SH|unix.LOCK_NB) }

// hasWriter is false on a file system with no locks.
func hasWriter(path string) bool {
	file, err := taskfiles.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return false
	}
	defer file.Close()
	return errors.Is(unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB), unix.EWOULDBLOCK)
}
