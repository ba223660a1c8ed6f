package output

import (
	"os"
	"strconv"
	"unsafe"

	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

// PathOf returns a name by which an open file can be read.
func PathOf(file *os.File) string { return "/proc/self/fd/" + strconv.Itoa(int(file.Fd())) }

// PipeLike returns a pipe for output that is bound for destination. For a terminal it is a
// pseudo-terminal, so that the program keeps its line buffering and colours.
func PipeLike(destination *os.File) (source, sink *os.File, err error) {
	window, err := unix.IoctlGetWinsize(int(destination.Fd()), unix.TIOCGWINSZ)
	if err != nil {
		return os.Pipe()
	}
	if source, sink, err = openTerminal(window); err != nil {
		return os.Pipe()
	}
	return source, sink, nil
}

// LineBufferedPipe returns a pseudo-terminal that changes no byte. The C library flushes each line that it prints to a terminal.
func LineBufferedPipe() (source, sink *os.File, err error) {
	if source, sink, err = openTerminal(&unix.Winsize{Row: 50, Col: 200}); err != nil {
		return nil, nil, err
	}
	if _, err = term.MakeRaw(int(sink.Fd())); err != nil { // or each \n would become \r\n
		source.Close()
		sink.Close()
		return nil, nil, err
	}
	return source, sink, nil
}

func openTerminal(window *unix.Winsize) (source, sink *os.File, err error) {
	master, err := unix.Open("/dev/ptmx", unix.O_RDWR|unix.O_NOCTTY|unix.O_CLOEXEC|unix.O_NONBLOCK, 0)
	if err != nil {
		return nil, nil, &os.PathError{Op: "open", Path: "/dev/ptmx", Err: err}
	}
	source = os.NewFile(uintptr(master), "terminal")
	_ = unix.IoctlSetWinsize(master, unix.TIOCSWINSZ, window)
	_ = unix.IoctlSetPointerInt(master, unix.TIOCSPTLCK, 0)
	number, err := unix.IoctlGetUint32(master, unix.TIOCGPTN)
	if err == nil {
		sink, err = os.OpenFile("/dev/pts/"+strconv.Itoa(int(number)), os.O_WRONLY|unix.O_NOCTTY, 0)
	}
	if err != nil {
		source.Close()
		return nil, nil, err
	}
	return source, sink, nil
}

// isFull reports whether a write to file would wait for its reader. The loop asks at every turn, so the
// call is raw: an ordinary one would wake Go's monitor thread, which costs far more than the call.
func isFull(file *os.File) (full bool) {
	if raw, err := file.SyscallConn(); err == nil { // Fd would make a shared descriptor blocking
		_ = raw.Control(func(fd uintptr) {
			writable, noWait := unix.PollFd{Fd: int32(fd), Events: unix.POLLOUT}, unix.Timespec{}
			ready, _, errno := unix.RawSyscall6(unix.SYS_PPOLL, uintptr(unsafe.Pointer(&writable)), 1, uintptr(unsafe.Pointer(&noWait)), 0, 0, 0)
			full = errno == 0 && ready == 0
		})
	}
	return full
}
