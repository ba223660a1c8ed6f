package output

import (
	"bytes"
	"crypto/rand"
	"os"
)

// unitErrors divides a persistent worker's standard error between its units' files. The answers come
// through another pipe, and may overtake it. So at each answer Allot writes a mark into this pipe, and
// what stands before the mark belongs to the unit.
type unitErrors struct {
	outlet
	source, sink *os.File
	mark         []byte     // only its first byte is a NUL
	reached      chan error // gets the result of each unit's writes, and is closed at the stream's end
}

func newUnitErrors() (e *unitErrors, err error) {
	e = &unitErrors{mark: []byte("\x00" + rand.Text()), reached: make(chan error, 1)}
	e.source, e.sink, err = os.Pipe()
	return e, err
}

func (e *unitErrors) read() {
	defer close(e.reached)
	defer e.source.Close()
	reader := pipeReader{source: e.source}
	for {
		text, ok := reader.next()
		if before, after, found := bytes.Cut(text, e.mark); found {
			e.write(before)
			e.reached <- e.end()
			text, reader.smallReads = after, 0
		}
		whole := len(text)
		if last := bytes.LastIndexByte(text, 0); ok && last >= 0 && bytes.HasPrefix(e.mark, text[last:]) {
			whole = last
		}
		if e.write(text[:whole]); !ok {
			return
		}
		reader.keep(text[whole:])
	}
}

// endUnit waits until all that the worker has written so far is in the unit's file, and closes that.
func (e *unitErrors) endUnit() error {
	if _, err := e.sink.Write(e.mark); err != nil {
		return err
	}
	return <-e.reached
}

// awaitEnd returns once no process holds the stream any more.
func (e *unitErrors) awaitEnd() {
	e.sink.Close()
	<-e.reached
}
