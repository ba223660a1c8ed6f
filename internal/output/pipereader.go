package output

import (
	"os"
	"time"
)

const (
	// Each read is a wake-up of Allot. So once a unit has printed in this many small pieces, its output
	// gathers in the pipe for a moment after each read. That delays its answer by one such rest at most.
	smallReadsAtOnce = 100
	gatherFor        = time.Millisecond
)

// pipeReader reads a persistent worker's stream in pieces. An answer may be divided between two of them,
// so the caller can keep the end of one piece, and gets it again at the start of the next.
type pipeReader struct {
	source     *os.File
	buffer     [Kept]byte
	kept       int
	smallReads int // in the present unit
}

// next returns what was kept, and then what has come. At the stream's end ok is false.
func (r *pipeReader) next() (text []byte, ok bool) {
	if r.smallReads > smallReadsAtOnce {
		r.smallReads--
		time.Sleep(gatherFor)
	}
	n, err := r.source.Read(r.buffer[r.kept:])
	if n < largeRead {
		r.smallReads++
	}
	text, r.kept = r.buffer[:r.kept+n], 0
	return text, err == nil
}

func (r *pipeReader) keep(end []byte) { r.kept = copy(r.buffer[:], end) }
