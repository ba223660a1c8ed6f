package cache

import (
	"fmt"
	"path/filepath"

	"allot/internal/fspath"
)

// search is one task's look for an entry.
type search struct {
	Want
	cache      *Cache
	reading    reading
	takesLease bool            // on the entry that it finds
	rejected   map[entry]int64 // the Built of each entry that is of no use to this task
	mustRead   bool            // an input has no memo, so only a search that reads files can judge an entry
}

func (c *Cache) newSearch(want Want, r reading) *search {
	return &search{Want: want, cache: c, reading: r, rejected: map[entry]int64{}}
}

// Find holds an entry that is as it was built, or the one that the task has begun with. It returns
// nil if there is none, or if it would have to read a large input to know. It waits for no other task,
// but it looks at every file of the entry. The task gets a lease on the entry.
func (c *Cache) Find(want Want) *Held {
	s := c.newSearch(want, memosOnly)
	s.takesLease = true
	return s.find()
}

func (s *search) find() *Held {
	entries := s.cache.entries()
	for _, e := range entries {
		if fspath.Exists(e.leaseFile(s.Task)) {
			if held := s.hold(e, s.acceptOwn); held != nil || s.mustRead {
				return held
			}
			e.endLease(s.Task)
		}
	}
	for _, e := range entries {
		if held := s.hold(e, s.accept); held != nil {
			return held
		}
	}
	return nil
}

// verdict is what a search makes of an entry that has the right key.
type verdict int

const (
	unfit verdict = iota
	fit
	fitOnceCleaned // files have been added to it
	untrusted      // the first release built it, and it may have been changed since
)

// hold locks an entry that has the right key, and keeps the lock if the entry is judged fit.
func (s *search) hold(e entry, judge func(entry, record) verdict) *Held {
	for cleaned := false; ; cleaned = true {
		if r, whole := e.record(); !whole || r.Key != s.Key || s.hasRejected(e, r) {
			return nil
		}
		unlock, _ := e.tryUse()
		if unlock == nil {
			return nil
		}
		r, whole := e.record()
		if !whole || r.Key != s.Key { // it was evicted before we had the lock
			unlock()
			return nil
		}
		v := judge(e, r)
		if v == fit {
			e.touch()
			held := &Held{Dir: string(e), unlock: unlock}
			if s.takesLease {
				held.lease = e.takeLease(s.Task)
			}
			return held
		}
		unlock()
		if v == untrusted && !e.leased() && e.evict(true) {
			return nil
		}
		if v != fitOnceCleaned || cleaned || !e.removeAdded() {
			s.rejected[e] = r.Built
			return nil
		}
	}
}

func (s *search) hasRejected(e entry, r record) bool {
	built, rejected := s.rejected[e]
	return rejected && built == r.Built
}

// accept judges an entry for a task that has no lease on it.
func (s *search) accept(e entry, r record) verdict {
	if r.Built == 0 {
		return s.acceptFirstRelease(e, r)
	}
	if e.retired(r) || !s.hasSameInputs(r, false) {
		return unfit
	}
	stopped := e.leasesOfStoppedTasks()
	d := s.check(e)
	if change := d.describe(); change != "" {
		advice := "; keep steps from writing to a cached folder"
		if change == folderReplaced {
			advice = ""
		}
		s.warnf("its entry in the cache was changed: %s. This task gets the original%s", change, advice)
		if d.damage == "" {
			return fitOnceCleaned
		}
		e.retire()
		return unfit
	}
	// Those tasks have left nothing here. Without a lease they get a checked entry at their restart.
	for _, lease := range stopped {
		removeUnlessLocked(lease)
	}
	return fit
}

// acceptOwn judges the entry that the task has a lease on.
func (s *search) acceptOwn(e entry, r record) verdict {
	switch {
	case r.Built == 0:
		return s.acceptFirstRelease(e, r)
	case !s.hasSameInputs(r, true):
		return unfit
	case s.Task.OnlyReads && !r.Unshared:
		if e.retired(r) {
			s.warnf("its entry in the cache can no longer be trusted. This task gets the original")
			return unfit
		}
		// Files that others have added harm nothing, and the task may have stored this entry's path.
		if d := s.check(e); d.damage != "" {
			s.warnf("its entry in the cache was changed: %s. This task gets the original", d.describe())
			e.retire()
			return unfit
		}
	case e.retired(r):
		if s.Task.Resumed {
			s.warnf("its entry in the cache serves no other task. %s", keptForTheTask)
		}
	default:
		if change := s.check(e).describe(); change != "" {
			s.warnf("its entry in the cache was changed: %s. %s", change, keptForTheTask)
		}
	}
	return fit
}

const keptForTheTask = "This task began with that entry and may have written to it, so it keeps it"

// check compares an entry with its manifest, and deletes its litter.
func (s *search) check(e entry) differences {
	d := e.compare()
	if d.damage != "" || len(d.litter) == 0 {
		return d
	}
	s.log(Note{Routine: true, Text: fmt.Sprintf("deleting files that tasks left in its entry in the cache, such as %.200q", d.litter[0])})
	for _, path := range d.litter {
		if RemoveTree(filepath.Join(string(e), path)) != nil {
			d.added = append(d.added, path)
		}
	}
	return d
}

// removeAdded deletes the files that tasks have added, unless a task may still need them.
func (e entry) removeAdded() (removed bool) {
	unlock, _ := e.tryEvict()
	if unlock == nil {
		return false
	}
	defer unlock()
	if e.leased() {
		return false
	}
	for _, path := range e.compare().added {
		if RemoveTree(filepath.Join(string(e), path)) != nil {
			e.retire()
			return false
		}
	}
	return true
}

func (s *search) warnf(format string, args ...any) { s.log(Note{Text: fmt.Sprintf(format, args...)}) }

func (s *search) log(note Note) {
	if s.Log != nil {
		s.Log(note)
	}
}
