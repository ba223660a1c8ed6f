package slot

import (
	"os"
	"syscall"
	"testing"

	"allot/internal/state"
)

// A named pipe stands for a disk that is stuck: the sync of the units cannot open it until it has a reader.
func TestStuckDiskDelaysNoCallerAndOnlyTheNewestStateFollows(t *testing.T) {
	s := begun(t, byHand)
	units, err := s.OpenUnits(1, 5)
	must(t, err)
	defer units.Close()
	must(t, units.Set(0, true))
	must(t, os.Remove(state.UnitsFile))
	must(t, syscall.Mkfifo(state.UnitsFile, 0o666))

	for cpu := range 3 {
		s.Save(state.State{CPU: float64(cpu + 1)})
	}
	if s.Collect(); !s.Saving() || s.Saved().CPU != 0 {
		t.Errorf("while the disk is stuck: saving %v, with %+v saved", s.Saving(), s.Saved())
	}

	reader, err := os.OpenFile(state.UnitsFile, os.O_RDWR, 0)
	must(t, err)
	defer reader.Close()
	<-s.woken // a pipe cannot be synced, so the first save has failed
	s.Collect()
	if s.settle(); s.SaveFailure() == nil || exists(state.File) {
		t.Fatal("a state was saved before the units that it counts")
	}

	must(t, os.Remove(state.UnitsFile))
	for cpu := range 3 {
		s.Save(state.State{CPU: float64(cpu + 4)})
	}
	s.settle()
	if onDisk, _ := state.Load(); onDisk.CPU != 6 || s.Saved().CPU != 6 {
		t.Errorf("the disk has %+v, and Saved is %+v", onDisk, s.Saved())
	}
}
