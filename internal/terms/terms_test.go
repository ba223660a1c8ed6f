package terms

import (
	"path/filepath"
	"testing"
	"time"
)

func TestOnlyARelativePathIsTakenFromTheSlot(t *testing.T) {
	f, elsewhere := Folders{Slot: t.TempDir()}, t.TempDir()
	for path, want := range map[string]string{"": "", elsewhere: elsewhere, "out/../a": filepath.Join(f.Slot, "a")} {
		if got := f.Absolute(path); got != want {
			t.Errorf("%q: got %q, want %q", path, got, want)
		}
	}
}

func TestOnlyCPUsAndMemoryMakeAnotherGrant(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*Terms)
		same   bool
	}{
		"CPUs":              {func(t *Terms) { t.Grant.CPUs = 2 }, false},
		"the memory limit":  {func(t *Terms) { t.Grant.MemoryLimit = 1 }, false},
		"the shared limit":  {func(t *Terms) { t.Memory.SharedAlways = 1 }, false},
		"checkpoint period": {func(t *Terms) { t.CheckpointPeriod = time.Hour }, true},
		"CPU time":          {func(t *Terms) { t.Restarts.CPUTime = 9 }, true},
	} {
		var before, after Terms
		if c.change(&after); before.SameGrant(&after) != c.same {
			t.Errorf("after a change of %s, SameGrant is %v", name, !c.same)
		}
	}
}
