package output

import (
	"io"
	"os"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// Each read is a wake-up of Allot, so a relay rests after a few and lets the output gather in the pipe.
	// That also holds a flood to about 50 MB/s.
	readsInARow = 8
	readsEvery  = 5 * time.Millisecond
	// While output is dense, a read of less than this has emptied the pipe, and the rest begins at once.
	smallRead = 1 << 10
	// A read of this much after a rest may have found the pipe full. A pseudo-terminal gives no more at once.
	largeRead = 4000
	// A program that has ended has left less than this in its pipe.
	largestPipe = 2 << 20
)

var buffers = sync.Pool{New: func() any { return new([Kept]byte) }}

// relay copies one stream. It reads and writes in two goroutines, so that a program's last words can be
// looked at while the destination is blocked.
type relay struct {
	allRead, allWritten chan struct{} // closed when that is so
	pacing              atomic.Bool   // it rests in a flood

	mutex   sync.Mutex
	changed sync.Cond
	kept    []byte // the end of what was read
	queued  []byte // read, and not yet taken by the writer
	room    int    // the reader waits while this much is queued
	readAt  time.Time
	atEOF   bool
	count   traffic
	failure error // of the first write that failed
}

// traffic counts bytes. Those of a write that failed count as written.
type traffic struct{ read, written int64 }

func startRelay(source *os.File, destination io.Writer) *relay {
	r := &relay{allRead: make(chan struct{}), allWritten: make(chan struct{}), room: Kept}
	r.changed.L = &r.mutex
	go r.read(source)
	go r.write(destination)
	return r
}

func (r *relay) update(change func()) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	change()
	r.changed.Broadcast()
}

func (r *relay) read(source *os.File) {
	buffer := buffers.Get().(*[Kept]byte)
	defer buffers.Put(buffer)
	defer close(r.allRead)
	defer source.Close()
	for busy := false; ; {
		began, largest := time.Now(), 0
		for range readsInARow {
			n, err := source.Read(buffer[:])
			if err != nil { // a pseudo-terminal ends with EIO
				r.update(func() { r.atEOF = true })
				return
			}
			largest = max(largest, n)
			if r.take(buffer[:n]); busy && n < smallRead {
				break
			}
		}
		rest := readsEvery - time.Since(began)
		busy = rest > 0
		r.pacing.Store(busy && largest >= largeRead)
		time.Sleep(rest)
		r.pacing.Store(false)
	}
}

// take queues text for the writer, and waits until there is room for more. So a slow reader slows the program.
func (r *relay) take(text []byte) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.kept = append(r.kept, text...); len(r.kept) > 2*Kept {
		r.kept = append(r.kept[:0], r.kept[len(r.kept)-Kept:]...)
	}
	r.queued = append(r.queued, text...)
	r.count.read, r.readAt = r.count.read+int64(len(text)), time.Now()
	for r.changed.Broadcast(); len(r.queued) >= r.room; {
		r.changed.Wait()
	}
}

// write goes on after a failure, since a reader that has gone must not stop the program.
func (r *relay) write(destination io.Writer) {
	defer close(r.allWritten)
	var text []byte
	for {
		r.update(func() {
			for len(r.queued) == 0 && !r.atEOF {
				r.changed.Wait()
			}
			text, r.queued = r.queued, text[:0]
		})
		if len(text) == 0 {
			return
		}
		_, err := destination.Write(text)
		r.update(func() {
			if r.count.written += int64(len(text)); r.failure == nil {
				r.failure = err
			}
		})
	}
}

// setRoom says how much the relay may hold in memory.
func (r *relay) setRoom(bytes int) { r.update(func() { r.room = bytes }) }

// hasWaited reports whether the relay has had no room to read more for at least this long.
func (r *relay) hasWaited(least time.Duration) bool {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return len(r.queued) >= r.room && time.Since(r.readAt) >= least
}

func (r *relay) status() (count traffic, failure error) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return r.count, r.failure
}

func (r *relay) tail(ended bool) string {
	if ended {
		r.setRoom(largestPipe)
		// Another process may still hold the stream. The wait is in parts, so that a stall of Allot uses up only one.
		for range 10 {
			await(r.allRead, time.Second/10)
		}
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.count.read > Kept {
		return DropFirstLine(string(r.kept[len(r.kept)-Kept:]))
	}
	return string(r.kept)
}

func await(done <-chan struct{}, patience time.Duration) {
	select {
	case <-done:
	case <-time.After(patience):
	}
}

func isClosed(done <-chan struct{}) bool {
	select {
	case <-done:
		return true
	default:
		return false
	}
}
