package output

import "os"

// send writes in the background. Allot cannot notice here that a worker answers without reading, so the pipe may be full.
func send(pipe *os.File, line string) error {
	go func() { _, _ = pipe.WriteString(line) }() // a worker that has gone is noticed by its exit
	return nil
}

// holdsText is false, since Windows can look only into a pipe's other end, and waits there for the worker's own read.
func holdsText(*os.File) bool { return false }
