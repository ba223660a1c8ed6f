package console

import (
	"errors"
	"io"
	"syscall"
	"time"
)

// Patient returns a writer that waits for room in a full pipe even if that is non-blocking. Any program
// that shares the pipe can make it so, and Node.js does.
func Patient(out io.Writer) io.Writer { return patientWriter{out} }

type patientWriter struct{ out io.Writer }

func (w patientWriter) Write(text []byte) (written int, err error) {
	for {
		n, err := w.out.Write(text[written:])
		if written += n; !errors.Is(err, syscall.EAGAIN) {
			return written, err
		}
		time.Sleep(20 * time.Millisecond)
	}
}
