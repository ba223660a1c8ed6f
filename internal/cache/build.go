package cache

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"allot/internal/background"
	"allot/internal/fspath"
)

const (
	pollEvery = 50 * time.Millisecond
	beatEvery = 250 * time.Millisecond
	// Throttling stops a builder for a second or two; a suspension has no end.
	defaultPatience = 15 * time.Second
)

// Progress is the fraction done. It is used from several goroutines.
type Progress interface {
	Fraction() float64
	Advance(fraction float64)
}

// Obtain holds an entry, and first builds it or waits for whoever does. build fills an empty folder at
// its final path, and returns only when that is on disk. A waiter's progress follows the builder's.
// The task must still Find the entry.
func (c *Cache) Obtain(want Want, progress Progress, build func(dir string) error) (*Held, error) {
	s := c.newSearch(want, readFiles)
	sibling, silence, lastBeat := 0, time.Duration(0), beat{}
	for {
		if held := s.find(); held != nil {
			return held, nil
		}
		for !s.mayBuildAt(c.entryFor(want.Key, sibling)) {
			sibling, silence = sibling+1, 0
		}
		e := c.entryFor(want.Key, sibling)
		if held, err := s.claim(e, progress, build); held != nil || err != nil {
			return held, err
		}
		var current beat
		if readJSON(e.beatFile(), &current) == nil && current != lastBeat {
			lastBeat, silence = current, 0
			progress.Advance(current.Fraction)
		}
		// Counting polls leaves out the time that we were suspended ourselves.
		time.Sleep(pollEvery)
		if silence += pollEvery; silence > c.patience {
			sibling, silence = sibling+1, 0
		}
	}
}

func (c *Cache) entryFor(key Key, sibling int) entry {
	return entry(filepath.Join(c.dir, fmt.Sprintf("%s-%d", key[:nameDigits], sibling)))
}

// mayBuildAt reports whether e is free, or may soon hold what the search wants. It evicts what is
// of no use to anyone there, so that the disk need not hold two copies.
func (s *search) mayBuildAt(e entry) bool {
	if e.abandoned() {
		if fspath.Exists(string(e)) {
			e.evict(false)
		}
		return false
	}
	r, whole := e.record()
	switch {
	case !whole:
		return true
	case r.Key != s.Key: // another key starts with the same digits
		return false
	case e.retired(r):
		return !e.leased() && e.evict(true)
	}
	return !s.hasRejected(e, r)
}

// claim builds e, or returns nothing if it is not free.
func (s *search) claim(e entry, progress Progress, build func(dir string) error) (held *Held, err error) {
	unlockUse, err := e.tryUse()
	if err != nil {
		return nil, unusable(err)
	} else if unlockUse == nil {
		return nil, nil
	}
	defer func() {
		if held == nil {
			unlockUse()
		}
	}()
	unlockBuild, err := e.tryBuild()
	if err != nil {
		return nil, unusable(err)
	} else if unlockBuild == nil {
		return nil, nil
	}
	defer unlockBuild()

	if _, whole := e.record(); whole || e.abandoned() {
		return nil, nil
	} else if e.hasRemains() {
		if err := e.abandon(); err != nil {
			return nil, unusable(err)
		}
		return nil, nil
	}
	defer e.startBeating(progress)()
	if s.MayBuild != nil {
		if err := s.MayBuild(); err != nil {
			return nil, err
		}
	}
	shared, err := s.fill(e, build)
	if err != nil {
		_ = e.clear() // or else the next sweep does
		if s.SetupWords > 0 {
			_ = e.abandon() // a child of the command may still run
		}
		return nil, err
	}
	held = &Held{Dir: string(e), unlock: unlockUse}
	// A shared entry is leased only once the task has checked it, since others may get to it first.
	if !shared {
		held.lease = e.takeLease(s.Task)
	}
	return held, nil
}

// fill builds the entry, and reports whether other tasks may have it too.
func (s *search) fill(e entry, build func(dir string) error) (shared bool, err error) {
	before, err := s.fingerprints()
	if err != nil {
		return false, err
	}
	if err := errors.Join(removeIfPresent(e.manifestFile()), os.Mkdir(string(e), dirMode)); err != nil {
		return false, unusable(err)
	}
	if err := build(string(e)); err != nil {
		return false, err
	}
	inputs, shared, err := s.steadyInputs(before)
	if err != nil {
		return false, err
	}
	if shared {
		files, err := scan(string(e))
		if err == nil {
			err = files.save(e.manifestFile())
		}
		if err != nil {
			return false, unusable(err)
		}
	}
	// A torn mark does not parse and so counts as none: it needs no temporary file.
	mark, _ := json.Marshal(record{version, s.Key, DiskUse(string(e)), time.Now().UnixNano(), s.SetupWords, inputs, !shared})
	if err := os.WriteFile(e.wholeFile(), mark, 0o664); err != nil {
		return false, unusable(err)
	}
	return shared, nil
}

// DiskUse returns the space that a folder takes on its disk.
func DiskUse(dir string) (total uint64) {
	_ = filepath.WalkDir(dir, func(_ string, file fs.DirEntry, err error) error {
		if err != nil {
			return nil
		}
		if info, err := file.Info(); err == nil {
			total += spaceTaken(info)
		}
		return nil
	})
	return total
}

// beat is the content of NAME.beat. Time changes even while a long set-up
// command leaves Fraction as it is.
type beat struct {
	Version  int     `json:"version"`
	Time     int64   `json:"time"`
	Fraction float64 `json:"fraction"`
}

func (e entry) startBeating(progress Progress) (stop func()) {
	file, err := os.Create(e.beatFile())
	if err != nil {
		return func() { _ = os.Remove(e.beatFile()) } // tasks that wait for this build lose patience, and build their own
	}
	stopWriting := background.Repeat(beatEvery, func() {
		// Padded and written in place: a torn read only costs a waiter one poll.
		data, _ := json.Marshal(beat{version, time.Now().UnixNano(), progress.Fraction()})
		_, _ = file.WriteAt(fmt.Appendf(nil, "%-99s\n", data), 0)
	})
	return func() {
		stopWriting()
		_ = file.Close()
		_ = os.Remove(e.beatFile())
	}
}
