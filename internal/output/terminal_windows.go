package output

import (
	"errors"
	"os"

	"golang.org/x/sys/windows"
)

// PathOf returns a name by which an open file can be read.
func PathOf(file *os.File) string {
	path := make([]uint16, windows.MAX_LONG_PATH)
	if _, err := windows.GetFinalPathNameByHandle(windows.Handle(file.Fd()), &path[0], uint32(len(path)), 0); err != nil {
		return file.Name()
	}
	return windows.UTF16ToString(path)
}

// PipeLike returns a pipe for output that is bound for destination.
func PipeLike(*os.File) (source, sink *os.File, err error) { return os.Pipe() }

// LineBufferedPipe fails, since a pseudo-console would rewrite the program's output.
func LineBufferedPipe() (source, sink *os.File, err error) { return nil, nil, errors.ErrUnsupported }

// isFull is false, since Windows cannot poll a pipe.
func isFull(*os.File) bool { return false }
