package output

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"allot/internal/testkit/seeded"
)

// mortalLog stands in for a kill of Allot: when it is armed, it panics just before or after a change.
type mortalLog struct {
	done         map[int]bool
	armed, after bool
}

type killed struct{}

func (l *mortalLog) Done(unit int) bool { return l.done[unit] }

func (l *mortalLog) Set(unit int, done bool) error {
	if !l.armed || l.after {
		l.done[unit] = done
	}
	if l.armed {
		panic(killed{})
	}
	return nil
}

func hold(t interface{ Fatal(...any) }, s *SharedFiles, unit int, shared, text string) {
	path, err := s.Hold(unit, shared)
	if err == nil {
		err = os.WriteFile(path, []byte(text), 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
}

func TestASharedFileHoldsEachFinishedUnitOnce(t *testing.T) {
	const units = 6
	seeded.Check(t, func(rt *rapid.T) {
		dir := t.TempDir()
		fileOf := func(unit int) string { return filepath.Join(dir, fmt.Sprint("shared", unit%2)) }
		log := &mortalLog{done: map[int]bool{}}
		var s *SharedFiles
		var thisRun []int
		start := func() { log.armed, thisRun = false, nil; s = OpenSharedFiles(dir, 0, log, units, func(string) {}) }
		set := func(rt *rapid.T, unit int, done bool) {
			defer func() {
				if cause := recover(); cause == (killed{}) {
					start()
				} else if log.armed = false; cause != nil {
					panic(cause)
				}
			}()
			log.armed, log.after = rapid.Bool().Draw(rt, "killed"), rapid.Bool().Draw(rt, "after")
			if err := s.Set(unit, done); err != nil || log.done[unit] != done {
				rt.Fatalf("unit %d is done: %v; %v", unit, log.done[unit], err)
			}
		}
		start()
		rt.Repeat(map[string]func(*rapid.T){
			"run": func(rt *rapid.T) {
				unit := rapid.IntRange(0, units-1).Draw(rt, "unit")
				if log.done[unit] {
					return
				} else if rapid.Bool().Draw(rt, "fails") {
					hold(rt, s, unit, fileOf(unit), "half")
					return
				}
				hold(rt, s, unit, fileOf(unit), fmt.Sprintln(unit))
				thisRun = append(thisRun, unit)
				set(rt, unit, true)
			},
			"take back": func(rt *rapid.T) {
				if len(thisRun) > 0 {
					set(rt, rapid.SampledFrom(thisRun).Draw(rt, "unit"), false)
				}
			},
			"quit": func(*rapid.T) { s.Close(); start() },
			"": func(rt *rapid.T) {
				var want []string
				for unit := range units {
					if log.done[unit] {
						want = append(want, fmt.Sprintln(unit))
					}
				}
				even, _ := os.ReadFile(fileOf(0))
				odd, _ := os.ReadFile(fileOf(1))
				if got := slices.Sorted(strings.Lines(string(even) + string(odd))); !slices.Equal(got, want) {
					rt.Fatalf("the files hold %q, want %q", got, want)
				}
			},
		})
	})
}

func TestALargeOutputIsAppendedInParts(t *testing.T) {
	dir, text := t.TempDir(), strings.Repeat("a row\n", copyAtOnce/4)
	shared, log, warnings := filepath.Join(dir, "shared"), &mortalLog{done: map[int]bool{}}, ""
	begin := func() *SharedFiles {
		s := OpenSharedFiles(dir, 0, log, 1, func(message string) { warnings += message })
		if sizeOf(shared) != 0 {
			t.Fatalf("%d bytes of a killed run are left", sizeOf(shared))
		}
		hold(t, s, 0, shared, text)
		if err := s.Set(0, true); err != nil || !s.Appending() || log.done[0] || sizeOf(shared) != copyAtOnce {
			t.Fatalf("the first part has %d bytes; %v", sizeOf(shared), err)
		}
		return s
	}
	begin() // and is killed
	more := begin().Advance(false)
	if got, _ := os.ReadFile(shared); more || string(got) != text || !log.done[0] || !strings.Contains(warnings, "dropped") {
		t.Errorf("%d bytes of %d; the warnings are %q", len(got), len(text), warnings)
	}
}

func TestAnAnsweredUnitIsKeptIfTheStepStopsBeforeItsAppend(t *testing.T) {
	dir, log := t.TempDir(), &mortalLog{done: map[int]bool{}}
	shared := filepath.Join(dir, "shared")
	s := OpenSharedFiles(dir, 0, log, 1, func(message string) { t.Error(message) })
	spool := s.Spool(0, shared)
	fmt.Fprintln(spool, "row")
	spool.Close()
	if err := s.Set(0, true); err != nil {
		t.Fatal(err)
	}
	s.Interrupt()
	s.Advance(true)
	s.Close()
	if text, _ := os.ReadFile(shared); string(text) != "row\n" || !log.Done(0) {
		t.Errorf("the file holds %q; finished: %v", text, log.Done(0))
	}
}

func TestWhatAnotherHasAppendedIsNeverCutOff(t *testing.T) {
	dir, warnings := t.TempDir(), ""
	shared := filepath.Join(dir, "shared")
	s := OpenSharedFiles(dir, 0, &mortalLog{done: map[int]bool{}}, 1, func(message string) { warnings += message })
	hold(t, s, 0, shared, "row\n")
	if s.Set(0, true) != nil || os.WriteFile(shared, []byte("row\na daemon's\n"), 0o600) != nil || s.Set(0, false) != nil {
		t.Fatal("cannot write")
	}
	if sizeOf(shared) != 15 || !strings.Contains(warnings, "shared keeps output of unit 0") {
		t.Errorf("%d bytes are left; the warnings are %q", sizeOf(shared), warnings)
	}
}

func TestAUnitWhoseOutputCannotBeAppendedIsNotFinished(t *testing.T) {
	dir, log := t.TempDir(), &mortalLog{done: map[int]bool{}}
	s := OpenSharedFiles(dir, 0, log, 1, func(string) {})
	hold(t, s, 0, filepath.Join(dir, "gone", "shared"), "row\n")
	if err := s.Set(0, true); err == nil || s.Failure() == nil || log.done[0] {
		t.Errorf("got %v, and the unit is done: %v", err, log.done[0])
	}
}

func TestAUnitCanBeTakenBackAfterThousandsOfShortOnes(t *testing.T) {
	const units = 6000
	dir, log := t.TempDir(), &mortalLog{done: map[int]bool{}}
	shared := filepath.Join(dir, "shared")
	s := OpenSharedFiles(dir, 0, log, units, func(string) {})
	defer s.Close()
	for unit := range units {
		fmt.Fprintln(s.Spool(unit, shared), unit)
		if err := s.Set(unit, true); err != nil {
			t.Fatal(err)
		}
	}
	if err := s.Set(0, false); err != nil || sizeOf(shared) > 0 {
		t.Errorf("%d bytes are left; %v", sizeOf(shared), err)
	}
}
