package slot

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rs/zerolog"

	"allot/internal/boinc"
	"allot/internal/job"
	"allot/internal/report"
	"allot/internal/state"
	"allot/internal/terms"
)

// The ways in which a task can be run.
var (
	byHand      = terms.Restarts{KeepsState: true}
	asWrapper   = terms.Restarts{KeepsState: true, StockFiles: true}
	underClient = terms.Restarts{KeepsState: true, StockFiles: true, Automatic: true}
	oneProgram  = terms.Restarts{}
)

// testSlot drives a slot as the loop does.
type testSlot struct {
	*Slot
	t      *testing.T
	logged strings.Builder
	woken  chan struct{}
}

// newTestSlot begins a run in the current folder, of a job with a daemon and two steps.
func newTestSlot(t *testing.T, restarts terms.Restarts) *testSlot {
	j := &job.Job{Digest: "this", Steps: []job.Step{{Daemon: true}, {Weight: 1}, {Weight: 1}}}
	given := &terms.Terms{Restarts: restarts, Folders: terms.Folders{Slot: ".", Project: "project"}, Wording: terms.Wording{FlagPrefix: "--"}}
	s := &testSlot{t: t, woken: make(chan struct{}, 100)}
	s.Slot = New(j, given, Mark(restarts.KeepsState), zerolog.New(&s.logged), func() { s.woken <- struct{}{} })
	t.Cleanup(func() { s.settle(); s.Close() })
	return s
}

// begun returns a slot in a new folder, as it is when the first step starts.
func begun(t *testing.T, restarts terms.Restarts) *testSlot {
	t.Chdir(t.TempDir())
	s := newTestSlot(t, restarts)
	s.mustLock()
	s.mustRestore()
	must(t, s.MakeScratch())
	return s
}

func (s *testSlot) mustLock() {
	s.t.Helper()
	if locked, end := s.Lock(); !locked || end != nil {
		s.t.Fatalf("Lock = %v, %+v", locked, end)
	}
}

func (s *testSlot) mustRestore() state.State {
	s.t.Helper()
	saved, end := s.Restore(func() []string { return nil })
	if end != nil {
		s.t.Fatal(end.Err)
	}
	return saved
}

func (s *testSlot) settle() {
	for s.Busy() {
		<-s.woken
		s.Collect()
	}
}

func (s *testSlot) save(now state.State) {
	s.SaveTo(&now)
	s.Save(now)
	s.settle()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t *testing.T, path, text string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o777))
	must(t, os.WriteFile(path, []byte(text), 0o666))
}

// obstruct makes writes to path fail, even for root, by putting a folder there that is not empty.
func obstruct(t *testing.T, path string) (undo func()) {
	write(t, filepath.Join(path, "file"), "")
	return func() { must(t, os.RemoveAll(path)) }
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func TestMarkBelongsToTheFolder(t *testing.T) {
	t.Chdir(t.TempDir())
	first, again := Mark(true), Mark(true)
	t.Chdir(t.TempDir())
	if other := Mark(true); first != again || first == other {
		t.Errorf("one folder has %s and %s, and another has %s", first, again, other)
	}
}

func TestLockClearsAnEarlierEnding(t *testing.T) {
	t.Chdir(t.TempDir())
	must(t, boinc.TemporaryExit(time.Minute, "later", false))
	s := newTestSlot(t, underClient)
	if s.mustLock(); exists("boinc_temporary_exit") || !s.Owned() {
		t.Error("the client would take the earlier ending for this run's")
	}
}

// One process is given the same lock twice on Linux, so this is also how a folder without locks behaves.
func TestSecondRunIsKeptOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		first := begun(t, underClient)
		write(t, reserveFile, "")
		if locked, end := newTestSlot(t, byHand).Lock(); locked || !end.Is(report.BadInput) {
			t.Errorf("by hand: Lock = %v, %+v", locked, end)
		}

		second := newTestSlot(t, underClient)
		for range 2 {
			if locked, end := second.Lock(); locked || end != nil {
				t.Fatalf("while the first may still save: Lock = %v, %+v", locked, end)
			}
			time.Sleep(job.MaxGrace)
		}
		locked, end := second.Lock()
		if locked || !end.Is(report.Waiting) || second.Owned() {
			t.Fatalf("after that: Lock = %v, %+v", locked, end)
		}
		second.inspect(false)
		second.finish(end, state.State{})
		if exists(state.File) || !exists(processFileName) || !exists(reserveFile) {
			t.Error("the second run changed the first one's files")
		}

		first.finish(end, state.State{})
		newTestSlot(t, underClient).mustLock()
	})
}

func TestTaskWithoutStateLeavesItsFolderAlone(t *testing.T) {
	s := begun(t, oneProgram)
	must(t, s.Disk().Reserve(0))
	s.save(state.State{CPU: 3})
	if files, _ := os.ReadDir("."); len(files) > 0 || s.Saved().CPU != 3 || !exists(s.Scratch()) {
		t.Errorf("the folder holds %v, the state is %+v, and the scratch folder %s", files, s.Saved(), s.Scratch())
	}
	if s.Close(); exists(s.Scratch()) {
		t.Error("the scratch folder is left")
	}
}
