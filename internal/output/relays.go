package output

import (
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"allot/internal/plural"
)

// Relays copies programs' output to where it cannot be read back: a terminal, a pipe, nowhere. One
// goroutine must make all calls.
type Relays struct {
	streams     []*stream
	losses      []string
	fileFailure error
	allEnded    bool
}

// stream is a relay that has not finished.
type stream struct {
	*relay
	name    string
	lasting bool // it outlives steps
	toFile  bool // it stands in for a file that the program would have written by itself
	failed  bool // and that is among the losses

	ended    bool  // no process of the task writes to it any more
	readThen int64 // by the time that it ended
	// An ended stream is looked at once a second at most. idleLooks found it with nothing to write.
	lookedAt  time.Time
	idleLooks int
}

// Start copies from source until every writer has gone, and then closes it. name is for messages. A
// lasting stream is a daemon's.
func (r *Relays) Start(source *os.File, destination io.Writer, name string, lasting bool) Followed {
	return r.add(&stream{relay: startRelay(source, destination), name: name, lasting: lasting})
}

// StartToFile is Start for a file that may be a step's result. It closes the file, unless that is Allot's own stdout.
func (r *Relays) StartToFile(source, file *os.File, name string) Followed {
	s := &stream{relay: startRelay(source, file), name: name, toFile: true}
	if file != os.Stdout {
		go func() {
			<-s.allWritten
			file.Close()
		}()
	}
	return r.add(s)
}

func (r *Relays) add(s *stream) Followed {
	r.collect()
	r.streams = append(r.streams, s)
	return Followed{Tail: s.tail, Size: func() int64 {
		count, _ := s.status()
		return count.read
	}}
}

// WritingFiles reports whether output of programs that have ended is still on its way to a file.
func (r *Relays) WritingFiles() bool {
	return r.Undelivered() && slices.ContainsFunc(r.streams, func(s *stream) bool { return s.ended && s.toFile })
}

// TakeFileFailure returns the error that has kept output from a file since the last call, if any.
func (r *Relays) TakeFileFailure() (err error) {
	r.collect()
	err, r.fileFailure = r.fileFailure, nil
	return err
}

// EndStep notes that only daemons are left of the task's processes.
func (r *Relays) EndStep() {
	// With a reader that keeps up, this short wait saves the loop a whole sleep.
	deadline := time.Now().Add(20 * time.Millisecond)
	for _, s := range r.streams {
		if !s.ended && (!s.lasting || r.allEnded) {
			count, _ := s.status()
			s.ended, s.readThen, s.lookedAt, s.idleLooks = true, count.read, time.Now(), 0
			s.setRoom(largestPipe)
			await(s.allWritten, time.Until(deadline))
		}
	}
}

// EndAll notes that no process of the task is left.
func (r *Relays) EndAll() {
	r.allEnded = true
	r.EndStep()
}

// Undelivered reports whether programs that have ended still have output on its way.
func (r *Relays) Undelivered() bool {
	r.collect()
	r.streams = slices.DeleteFunc(r.streams, func(s *stream) bool {
		if !s.ended || !s.isHeldByAnother() {
			return false
		}
		s.ended, s.lasting = false, true
		if s.setRoom(Kept); r.allEnded {
			r.lose("a process that outlives the task holds %s; what it writes from here on is dropped", s.name)
		}
		return r.allEnded
	})
	return slices.ContainsFunc(r.streams, func(s *stream) bool { return s.ended })
}

// isHeldByAnother reports whether all that the program wrote is delivered, and yet the stream has no end.
// A program can hand its stream to a daemon, or to a process outside the task.
func (s *stream) isHeldByAnother() bool {
	now, _ := s.status()
	if now.written == now.read && time.Since(s.lookedAt) >= time.Second {
		s.lookedAt = time.Now()
		s.idleLooks++
	}
	return s.idleLooks >= 3 || now.written > s.readThen+largestPipe
}

// Crowded reports whether so many streams wait for a slow reader that no more should start.
func (r *Relays) Crowded() bool {
	const most = 256
	if len(r.streams) <= most {
		return false
	}
	waiting := 0
	for _, s := range r.streams {
		if count, _ := s.status(); count.written < count.read {
			waiting++
		}
	}
	return waiting > most
}

// HoldBack reports whether a program may be blocked in a write now, by a slow reader or by a relay's pace.
// A program can also write straight to Allot's own streams.
func (r *Relays) HoldBack() bool {
	holds := func(s *stream) bool { return s.pacing.Load() || s.hasWaited(0) }
	return slices.ContainsFunc(r.streams, holds) || r.Crowded() || isFull(os.Stdout) || isFull(os.Stderr)
}

// Stuck reports whether a slow reader keeps Allot from seeing what a program prints.
func (r *Relays) Stuck() bool {
	return slices.ContainsFunc(r.streams, func(s *stream) bool { return s.hasWaited(100 * time.Millisecond) })
}

// Abandon gives up what is not delivered yet.
func (r *Relays) Abandon() {
	r.collect()
	for _, s := range r.streams {
		count, _ := s.status()
		r.lose("%s is cut short by up to %s: the task had to stop before they were read", s.name, plural.Of(int(count.read-count.written), "byte"))
	}
	r.streams = nil
}

// TakeLosses returns a message for each stream that has lost output since the last call.
func (r *Relays) TakeLosses() (messages []string) {
	r.collect()
	messages, r.losses = r.losses, nil
	return messages
}

func (r *Relays) lose(format string, args ...any) {
	r.losses = append(r.losses, fmt.Sprintf(format, args...))
}

// collect notes failures, and forgets the streams that are finished.
func (r *Relays) collect() {
	r.streams = slices.DeleteFunc(r.streams, func(s *stream) bool {
		finished := isClosed(s.allWritten)
		if _, err := s.status(); err != nil && !s.failed {
			if s.failed = true; s.toFile {
				r.fileFailure = fmt.Errorf("cannot write %s: %w", s.name, err)
			} else {
				r.lose("cannot pass on %s, so it is dropped: %v", s.name, err)
			}
		}
		return finished
	})
}
