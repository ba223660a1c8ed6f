package seal

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// hardLink links to the open file and not to its name, since a step that still runs could put another file under that
// name.
func hardLink(file *os.File, name string) error {
	return unix.Linkat(unix.AT_FDCWD, fmt.Sprint("/proc/self/fd/", file.Fd()), unix.AT_FDCWD, name, unix.AT_SYMLINK_FOLLOW)
}
