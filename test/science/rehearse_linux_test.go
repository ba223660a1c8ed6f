package science

import (
	"path/filepath"
	"slices"
	"testing"

	"allot/internal/testkit"
)

// expectRehearsal fails the test unless "allot rehearse" exits with 0, fails no check and leaves the folder as it was.
// The checks that are named must pass. The others may go unchecked, as that depends on the host's speed.
func expectRehearsal(f folder, mustPass []string, flags ...string) {
	t, before := f.t, f.contents()
	var verdict struct {
		OK     bool
		Checks []struct {
			Name, Status, Detail string
			OK                   bool
		}
	}
	f.slots = 16 // a rehearsal watches the clock, so it must not wait for a CPU
	f.allot(&verdict, append([]string{"rehearse"}, flags...)...)
	statuses := map[string]string{}
	for _, check := range verdict.Checks {
		t.Logf("%s: %s: %s", check.Name, check.Status, check.Detail)
		if statuses[check.Name] = check.Status; check.Status == "fail" || !check.OK {
			t.Errorf("the check %q failed", check.Name)
		}
	}
	for _, name := range mustPass {
		if statuses[name] != "pass" {
			t.Errorf("the check %q gave %q, want a pass", name, statuses[name])
		}
	}
	if !verdict.OK {
		t.Error("it exited with 0, but ok is false")
	}
	if after := f.contents(); !slices.Equal(after, before) {
		t.Errorf("the folder has changed from\n%q\nto\n%q", before, after)
	}
}

var (
	selfContained         = []string{"files", "host"}
	finishes              = []string{"run", "outputs"}
	selfContainedFinishes = slices.Concat(selfContained, finishes)
)

// They take turns, so that each has a CPU, and the other tests share the rest.
func TestExamplesRehearse(t *testing.T) {
	t.Parallel()
	t.Run("cartpole", func(t *testing.T) {
		expectRehearsal(copyExample(t, "cartpole", packedGymnasium(t)), selfContainedFinishes, "--set", "steps=96000", "--time-limit", "0")
	})
	t.Run("sweep", func(t *testing.T) {
		expectRehearsal(copyExample(t, "sweep", packedGymnasium(t)), selfContainedFinishes, "--time-limit", "0")
	})
	t.Run("ppo", func(t *testing.T) {
		f := copyExample(t, "ppo", "")
		environment := filepath.Dir(filepath.Dir(testkit.CondaPython(t, "python")))
		expectRehearsal(f, finishes, "--set", "steps=12288", "--time-limit", "0", "--host-has", environment)
	})
	t.Run("gromacs", func(t *testing.T) {
		expectRehearsal(copyExample(t, "gromacs", packed(t, "gromacs")), selfContained, "--time-limit", "15s")
	})
	t.Run("vina", func(t *testing.T) {
		expectRehearsal(copyExample(t, "vina", packed(t, "vina")), selfContainedFinishes, "--time-limit", "0")
	})
}

// It is not parallel, since its ranks need a CPU each.
func TestLAMMPSRehearses(t *testing.T) {
	expectRehearsal(copyExample(t, "lammps", packed(t, "lammps")), selfContainedFinishes, "--set", "steps=6000", "--time-limit", "0")
}
