package output

import (
	"cmp"
	"fmt"
	"io"
	"sync"

	"allot/internal/plural"
)

// A worker may print this much between two units. It becomes the start of the second one's output.
const mostBetweenUnits = 1 << 20

// outlet leads one stream of a persistent worker to the file of its present unit. One goroutine writes
// to it, while the loop changes the file.
type outlet struct {
	mutex   sync.Mutex
	file    io.WriteCloser // nil between units
	failure error          // of the unit's first write that failed
	between []byte
	dropped int // bytes for which between had no room
}

func (o *outlet) begin(file io.WriteCloser) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	o.file, o.failure = file, nil
	if o.dropped > 0 {
		o.failure = fmt.Errorf("its worker printed %s before it was given the unit, which is too much to keep",
			plural.Of(len(o.between)+o.dropped, "byte"))
	} else if len(o.between) > 0 {
		_, o.failure = file.Write(o.between)
	}
	o.between, o.dropped = nil, 0
}

// write drops the text after a failure, so that the worker still gets to its answer.
func (o *outlet) write(text []byte) {
	o.mutex.Lock()
	file, failed := o.file, o.failure != nil
	if file == nil {
		kept := min(len(text), mostBetweenUnits-len(o.between))
		o.between, o.dropped = append(o.between, text[:kept]...), o.dropped+len(text)-kept
	}
	o.mutex.Unlock() // a slow disk must not hold up the loop
	if file == nil || failed || len(text) == 0 {
		return
	}
	if _, err := file.Write(text); err != nil {
		o.fail(err)
	}
}

// fail notes that some of the unit's output is lost.
func (o *outlet) fail(err error) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	o.failure = cmp.Or(o.failure, err)
}

// end closes the unit's file, and says why not all of the unit's output is in it.
func (o *outlet) end() error {
	o.mutex.Lock()
	file, failure := o.file, o.failure
	o.file, o.failure = nil, nil
	o.mutex.Unlock()
	if file == nil {
		return failure
	}
	return cmp.Or(failure, file.Close())
}

// unclaimed returns the size of what was written since the last unit, and its end.
func (o *outlet) unclaimed() (size int, end string) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	return len(o.between) + o.dropped, string(o.between[max(0, len(o.between)-quotedBytes):])
}
