package slot

import (
	"os"
	"path/filepath"
	"testing"

	"allot/internal/report"
)

func (s *testSlot) inspect(failed bool) Condition {
	for {
		if condition, done := s.Inspect(failed); done {
			return condition
		}
		<-s.woken
	}
}

func TestReserveIsASmallShareOfTheDiskBound(t *testing.T) {
	s := begun(t, underClient)
	for bound, want := range map[float64]int64{0: 128 << 10, 1e12: 128 << 10, 100_000: 5000} {
		must(t, s.Disk().Reserve(bound))
		info, err := os.Stat(reserveFile)
		if must(t, err); info.Size() != want {
			t.Errorf("with a bound of %g it has %d bytes", bound, info.Size())
		}
	}
}

func TestInspect(t *testing.T) {
	for _, c := range []struct {
		full                     string
		failed, hasRoom, trouble bool
	}{
		{"elsewhere", true, true, false},
		{".", false, false, true},
		{"project", false, true, false},
		{"project", true, true, true},
	} {
		s := begun(t, underClient)
		must(t, s.Disk().Reserve(0))
		obstruct(t, filepath.Join(c.full, "allot_probe_"+s.mark))
		if got := s.inspect(c.failed); got.SlotHasRoom != c.hasRoom || (got.Trouble != nil) != c.trouble || exists(reserveFile) {
			t.Errorf("%+v: got %+v, and the reserve is kept: %v", c, got, exists(reserveFile))
		}
		if err := s.Disk().Probe(); (err == nil) != (c.full == "elsewhere") {
			t.Errorf("%+v: Probe = %v", c, err)
		}
	}
}

// Otherwise a disk that is full when a task restarts would fail it, with all of its work.
func TestDiskIsInspectedWhenTheLockCannotBeMade(t *testing.T) {
	t.Chdir(t.TempDir())
	s := newTestSlot(t, underClient)
	write(t, reserveFile, "")
	obstruct(t, "boinc_lockfile")
	obstruct(t, "allot_probe_"+s.mark)
	if locked, end := s.Lock(); locked || !end.Is(report.Failed) {
		t.Fatalf("Lock = %v, %+v", locked, end)
	}
	if got := s.inspect(true); got.Trouble == nil || !exists(reserveFile) {
		t.Errorf("got %+v, and the reserve is kept: %v", got, exists(reserveFile))
	}
}
