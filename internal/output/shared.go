package output

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"allot/internal/plural"
	"allot/internal/taskfiles"
)

const (
	// heldFolder has a file for each run of a unit whose output is held back, and the note of an append.
	heldFolder = "allot_unit_output"
	// Advance copies this much at a time, so that a large output does not hold up the loop.
	copyAtOnce = 4 << 20
	// A signal can take a unit back for 250 ms after its end, and must then find its output. Persistent
	// workers finish a few thousand units in that time.
	appendsRemembered = 1 << 14
	quotedBytes       = 400
)

// UnitLog is a queue's record of finished units.
type UnitLog interface {
	Done(unit int) bool
	Set(unit int, done bool) error
}

// SharedFiles keeps the files to which all units of a queue write. Each unit writes to a file of its own,
// which is appended when the unit has finished. So a shared file holds the whole output of each finished
// unit once, and no half row. It stands in front of the queue's UnitLog.
type SharedFiles struct {
	units  UnitLog
	folder string
	notes  notepad
	step   int
	warn   func(message string)

	runs     int // so far; they number the files
	held     map[int]heldOutput
	finished []heldOutput // not appended yet
	current  *copying
	appended []appendNote // the latest
	failure  error
}

// heldOutput is what one run of a unit has written.
type heldOutput struct {
	unit         int
	path, shared string
	spool        *Spool // nil if the unit writes to path by itself
	unfinished   bool   // and yet it is to be appended
}

// OpenSharedFiles begins a run of a queue. It takes back an append that the last run was killed in.
func OpenSharedFiles(scratch string, step int, units UnitLog, total int, warn func(message string)) *SharedFiles {
	s := &SharedFiles{units: units, folder: filepath.Join(scratch, heldFolder), step: step, warn: warn, held: map[int]heldOutput{}}
	s.notes.folder = s.folder
	if note, ok := readNote(s.folder); ok && note.Step == step && note.Unit >= 0 && note.Unit < total && !units.Done(note.Unit) {
		s.takeBack(note)
	}
	var left int64
	entries, _ := os.ReadDir(s.folder)
	for _, entry := range entries {
		if entry.Name() != noteFile {
			left += sizeOf(filepath.Join(s.folder, entry.Name()))
		}
	}
	if left > 0 {
		warn(fmt.Sprintf("dropped %s of output from units that were running when the last run was killed", plural.Of(int(left), "byte")))
	}
	_ = taskfiles.RemoveAll(s.folder)
	return s
}

// Hold returns the name of a new file, to which a run of a unit must write in place of shared.
func (s *SharedFiles) Hold(unit int, shared string) (path string, err error) {
	s.held[unit] = s.newRun(unit, shared)
	return s.held[unit].path, taskfiles.MkdirAll(s.folder, 0o777)
}

// Spool is Hold for a unit whose output passes through Allot. The caller closes it before the unit ends.
func (s *SharedFiles) Spool(unit int, shared string) *Spool {
	h := s.newRun(unit, shared)
	h.spool = &Spool{path: h.path}
	s.held[unit] = h
	return h.spool
}

func (s *SharedFiles) newRun(unit int, shared string) heldOutput {
	if earlier, ok := s.held[unit]; ok {
		s.drop(earlier)
	}
	s.runs++
	return heldOutput{unit: unit, path: filepath.Join(s.folder, strconv.Itoa(s.runs)), shared: shared}
}

func (s *SharedFiles) drop(h heldOutput) {
	h.spool.toDisk()
	if size := sizeOf(h.path); size > 0 {
		s.warnOfDrop(h.unit, size, h.shared)
	}
	_ = taskfiles.Remove(h.path)
}

func (s *SharedFiles) warnOfDrop(unit int, bytes int64, shared string) {
	s.warn(fmt.Sprintf("dropped %s that unit %d wrote for %s, since that run of it does not count as finished",
		plural.Of(int(bytes), "byte"), unit, filepath.Base(shared)))
}

// DropFailed drops what a unit wrote before it failed. It returns a message that quotes the end, where
// the cause may be, or "" if the unit wrote nothing.
func (s *SharedFiles) DropFailed(unit int) (message string) {
	h := s.held[unit]
	h.spool.toDisk()
	if size := sizeOf(h.path); size > 0 {
		end, _ := TailOfFile(h.path, max(0, size-quotedBytes), quotedBytes)
		message = fmt.Sprintf("dropped %s that unit %d wrote for %s before it failed, ending with %q",
			plural.Of(int(size), "byte"), unit, filepath.Base(h.shared), end)
	}
	_ = taskfiles.Remove(h.path)
	delete(s.held, unit)
	return message
}

// KeepWholeLines has Advance append what the units that were stopped have written, up to its last line
// break. Those units stay unfinished, so the step must never run again.
func (s *SharedFiles) KeepWholeLines() {
	for _, unit := range slices.Sorted(maps.Keys(s.held)) {
		h := s.held[unit]
		h.spool.toDisk()
		end, err := TailOfFile(h.path, 0, copyAtOnce)
		half := int64(len(end) - 1 - strings.LastIndexByte(end, '\n'))
		if err != nil || taskfiles.Truncate(h.path, sizeOf(h.path)-half) != nil {
			continue // Close drops it
		}
		if half > 0 {
			s.warnOfDrop(unit, half, h.shared)
		}
		h.unfinished = true
		s.finished = append(s.finished, h)
		delete(s.held, unit)
	}
}

// Done reports whether a unit is finished, with its output in place.
func (s *SharedFiles) Done(unit int) bool { return s.units.Done(unit) }

// Set takes the end of a unit, or takes that back. The unit is recorded once its output is appended.
func (s *SharedFiles) Set(unit int, done bool) error {
	if !done {
		return s.revoke(unit)
	}
	h, ok := s.held[unit]
	if !ok {
		return s.units.Set(unit, true)
	}
	delete(s.held, unit)
	s.finished = append(s.finished, h)
	if h.spool == nil { // a persistent worker gets its next unit first, and works on that while we append
		s.Advance(false)
	}
	return s.failure
}

// revoke can cut a file only at its end, so the units that were appended later must run again too.
func (s *SharedFiles) revoke(unit int) error {
	if s.current != nil {
		s.finished = append(s.finished, s.current.heldOutput)
		s.abandonCopy()
	}
	if i := slices.IndexFunc(s.finished, func(h heldOutput) bool { return h.unit == unit }); i >= 0 {
		s.held[unit] = s.finished[i]
		s.finished = slices.Delete(s.finished, i, i+1)
	}
	for first := slices.IndexFunc(s.appended, func(n appendNote) bool { return n.Unit == unit }); first >= 0 && len(s.appended) > first; {
		last := s.appended[len(s.appended)-1]
		if err := cmp.Or(s.notes.write(last), s.units.Set(last.Unit, false)); s.units.Done(last.Unit) {
			return err
		}
		s.takeBack(last)
		s.appended = s.appended[:len(s.appended)-1]
	}
	if !s.units.Done(unit) {
		return nil
	}
	return s.units.Set(unit, false)
}

func (s *SharedFiles) takeBack(note appendNote) {
	if cut, err := note.undo(); err != nil {
		s.warn(fmt.Sprintf("%s keeps output of unit %d, which is not finished: %v", filepath.Base(note.File), note.Unit, err))
	} else if cut > 0 {
		s.warnOfDrop(note.Unit, cut, note.File)
	}
}

// Advance appends some of the finished units' output, and reports whether more is ready. It waits for
// a unit's children that still have the file open, unless the step has ended.
func (s *SharedFiles) Advance(ended bool) (more bool) {
	for budget := int64(copyAtOnce); s.failure == nil; {
		if s.current == nil {
			i := slices.IndexFunc(s.finished, func(h heldOutput) bool { return ended || h.spool != nil || !hasWriter(h.path) })
			if i < 0 {
				return false
			}
			s.current = &copying{heldOutput: s.finished[i]}
			s.finished = slices.Delete(s.finished, i, i+1)
		}
		if budget <= 0 {
			return true
		}
		copied, whole, err := s.current.advance(&s.notes, s.step, budget)
		if budget -= copied; err != nil {
			s.failure = fmt.Errorf("cannot append the output of unit %d to %s: %w", s.current.unit, s.current.shared, err)
		} else if whole {
			s.record()
		}
	}
	if s.current != nil {
		s.held[s.current.unit] = s.current.heldOutput
		s.abandonCopy()
	}
	return false
}

func (s *SharedFiles) record() {
	c := s.current
	if !c.unfinished {
		if s.failure = s.units.Set(c.unit, true); !s.units.Done(c.unit) { // on a full disk it may be recorded in spite of an error
			return
		}
	}
	if s.current = nil; c.note.End > c.note.Start {
		s.appended = append(s.appended[max(0, len(s.appended)-appendsRemembered):], c.note)
		s.notes.erase()
	}
	if _, inMemory := c.spool.inMemory(); !inMemory {
		_ = taskfiles.Remove(c.path)
	}
}

// abandonCopy takes what was copied so far out of the shared file.
func (s *SharedFiles) abandonCopy() {
	if _, err := s.current.note.undo(); err != nil {
		s.failure = errors.Join(s.failure, err)
	}
	s.current = nil
}

// Interrupt notes that the step is being stopped before its end. A unit whose output still waits for its
// children is then not finished. A spool is whole once its unit has answered, so it is still appended.
func (s *SharedFiles) Interrupt() {
	s.holdAgain(func(h heldOutput) bool { return h.spool == nil })
}

// holdAgain takes the chosen units out of the line for appending.
func (s *SharedFiles) holdAgain(chosen func(heldOutput) bool) {
	for _, h := range s.finished {
		if chosen(h) {
			s.held[h.unit] = h
		}
	}
	s.finished = slices.DeleteFunc(s.finished, chosen)
}

// Appending reports whether a large output is partly appended.
func (s *SharedFiles) Appending() bool { return s.current != nil }

// Failure returns the error that has kept a finished unit's output from its file, if any.
func (s *SharedFiles) Failure() error { return s.failure }

// Close drops the output of units that have not finished.
func (s *SharedFiles) Close() {
	s.holdAgain(func(heldOutput) bool { return true })
	for _, unit := range slices.Sorted(maps.Keys(s.held)) {
		s.drop(s.held[unit])
	}
	s.notes.remove()
	_ = taskfiles.RemoveAll(s.folder)
}

func sizeOf(path string) int64 {
	info, err := os.Stat(path)
	if err != nil {
		return 0
	}
	return info.Size()
}
