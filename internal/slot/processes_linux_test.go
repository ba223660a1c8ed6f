package slot

import (
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"allot/internal/ending"
	"allot/internal/ledger"
	"allot/internal/proc"
	"allot/internal/state"
	"allot/internal/testkit"
)

// startChild starts a process without the mark, which only the list can lead to.
func startChild(t *testing.T) proc.Info {
	child := exec.Command("sleep", "600")
	must(t, child.Start())
	t.Cleanup(func() { _ = testkit.SignalChild(child.Process, syscall.SIGKILL); _ = child.Wait() })
	id, _ := proc.Identify(child.Process.Pid)
	return proc.Info{Identity: id}
}

func TestNextRunEndsOnlyItsOwnFoldersLeftovers(t *testing.T) {
	for _, c := range []struct {
		name   string
		change func(*processFile)
		swept  bool
	}{
		{"this folder", func(*processFile) {}, true},
		{"a copy of another folder", func(f *processFile) { f.Mark = "other" }, false},
		{"an earlier boot", func(f *processFile) { f.Boot = "other" }, false},
	} {
		killed, child := begun(t, underClient), startChild(t)
		killed.RecordProcesses([]proc.Info{child}, time.Minute)
		killed.settle()
		if killed.RecordProcesses([]proc.Info{child}, time.Minute); killed.Busy() {
			t.Error("the list is written again with no news")
		}
		file, _ := readProcessFile(killed.mark)
		file.Owner.Start++ // as if the owner had died, and its pid were used again
		c.change(&file)
		must(t, file.write())

		next := newTestSlot(t, underClient)
		if next.mustLock(); c.swept { // Lock waits only a second for it
			testkit.WaitFor(t, "the leftover to die", func() bool { return !child.Alive() })
		}
		if child.Alive() == c.swept || strings.Contains(next.logged.String(), "killed sleep (pid ") != c.swept {
			t.Errorf("with the list of %s: the process lives: %v; logged %s", c.name, child.Alive(), &next.logged)
		}
	}
}

func TestSurvivorsAreLeftOnRecord(t *testing.T) {
	for _, survives := range []bool{false, true} {
		t.Chdir(t.TempDir())
		s, stuck := newTestSlot(t, underClient), proc.Identity{PID: 1 << 30, Start: 1}
		s.folders.Reused, s.folders.Data = true, t.TempDir()
		if s.mustLock(); survives {
			s.RecordSurvivors([]proc.Info{{Identity: stuck}})
		}
		s.finish(ending.Done(), state.State{})
		file, _ := readProcessFile(s.mark)
		if inUse, _ := ledger.MarkSlot(s.folders.Data, s.folders.Slot); inUse != survives || slices.Contains(file.Processes, stuck) != survives {
			t.Errorf("with survivors: %v, the slot is in use: %v, and the list is %v", survives, inUse, file.Processes)
		}
	}
}

func TestProcessesThatComeAndGoDoNotKeepTheDiskBusy(t *testing.T) {
	s, writes := begun(t, underClient), 0
	for pid := range 3 * listWritesInARow {
		if s.RecordProcesses([]proc.Info{{Identity: proc.Identity{PID: 1<<30 + pid}}}, time.Hour); s.Busy() {
			writes++
		}
		s.settle()
	}
	s.processes.paidUntil = s.processes.paidUntil.Add(-time.Hour)
	if s.RecordProcesses([]proc.Info{{Identity: proc.Identity{PID: 1 << 29}}}, time.Hour); writes != listWritesInARow || !s.Busy() {
		t.Errorf("%d writes in a row; one more after a period: %v", writes, s.Busy())
	}
}
