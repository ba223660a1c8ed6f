package seal

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// hardLink goes by the open file, since a step that still runs could swap the one behind its name.
func hardLink(file *os.File, name string) error {
	return unix.Linkat(unix.AT_FDCWD, fmt.Sprint("/proc/self/fd/", file.Fd()), unix.AT_FDCWD, name, unix.AT_SYMLINK_FOLLOW)
}
