package slot

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"allot/internal/atomicfile"
	"allot/internal/boinc"
	"allot/internal/state"
)

func TestFailedSaveDoesNotCount(t *testing.T) {
	s := begun(t, underClient)
	must(t, s.Prepare())
	check := func(cpu float64, tasks int, failed bool) {
		t.Helper()
		onDisk, _ := state.Load()
		stock, _ := boinc.ReadWrapperCheckpoint()
		if s.Saved().CheckpointCPU != cpu || onDisk.CheckpointCPU != cpu || stock.CPU != cpu || stock.Tasks != tasks || (s.SaveFailure() != nil) != failed {
			t.Errorf("Saved is %+v, the disk has %+v and %+v, and the failure is %v", s.Saved(), onDisk, stock, s.SaveFailure())
		}
	}
	s.save(state.State{CheckpointCPU: 1})
	check(1, 0, false)

	undo, later := obstruct(t, atomicfile.Draft(state.File)), state.State{CheckpointCPU: 2, Shares: []float64{1, 1}}
	s.save(later)
	s.save(later)
	check(1, 0, true)
	if strings.Count(s.logged.String(), "a restart would repeat work") != 1 {
		t.Errorf("want one warning, got %s", &s.logged)
	}

	undo()
	s.save(later)
	check(2, 1, false)
}

func TestSaveIsDueAPeriodAfterTheLast(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := begun(t, byHand)
		s.save(state.State{})
		for _, want := range []bool{false, true} {
			if time.Sleep(30 * time.Second); s.SaveDue(time.Minute) != want {
				t.Errorf("SaveDue = %v", !want)
			}
		}
	})
}

func TestPaidCreditOutlastsTheState(t *testing.T) {
	for name, text := range map[string]string{"damaged": "{", "of another job": `{"version":1,"job":"other"}`} {
		s := begun(t, underClient)
		s.save(state.State{Sent: state.Sent{Queued: 1, Credit: 10, CreditRunTime: 60, Uploads: []string{"model"}}})
		obstruct(t, atomicfile.Draft(state.File))
		s.save(state.State{Sent: state.Sent{Queued: 2, Credit: 20}}) // it fails, so this trickle never goes
		write(t, state.File, text)
		if got := newTestSlot(t, underClient).mustRestore(); got.Sent.Queued != 1 || got.Sent.Credit != 10 || got.Wall != 60 || got.Sent.Uploads != nil {
			t.Errorf("with a state that is %s: got %+v", name, got)
		}
	}
}

func TestUnitThatCannotBeLoggedGetsTheReserve(t *testing.T) {
	s := begun(t, underClient)
	must(t, s.Disk().Reserve(0))
	units, err := s.OpenUnits(1, 5)
	must(t, err)
	must(t, units.Set(0, true))
	units.Close() // so that the next write fails
	if err := units.Set(3, true); err == nil || exists(reserveFile) {
		t.Errorf("Set = %v, and the reserve is kept: %v", err, exists(reserveFile))
	}
	units.Close()

	units, err = s.OpenUnits(1, 5)
	must(t, err)
	defer units.Close()
	if units.Count() != 2 || !units.Done(3) {
		t.Errorf("a restart finds %d units finished", units.Count())
	}
}
