package output

import (
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

// send never waits, since a worker gets a line only once it has read the one before.
func send(pipe *os.File, line string) error {
	_, err := pipe.WriteString(line)
	return err
}

// holdsText reports whether something that was written to a pipe has not been read.
func holdsText(pipe *os.File) bool {
	var count int32
	if raw, err := pipe.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) {
			_, _, _ = unix.RawSyscall(unix.SYS_IOCTL, fd, unix.TIOCINQ, uintptr(unsafe.Pointer(&count)))
		})
	}
	return count > 0
}
