package launch

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"allot/gpu"
	"allot/internal/job"
	"allot/internal/terms"
	"allot/internal/testkit"
	"allot/internal/testkit/seeded"
	"allot/plan"
)

func touch(t *testing.T, paths ...string) {
	t.Helper()
	for _, path := range paths {
		testkit.Check(t, os.MkdirAll(filepath.Dir(path), 0o777))
		testkit.Check(t, os.WriteFile(path, nil, 0o777))
	}
}

func withCheckpoints(names ...job.Text) Setting {
	s := Setting{Job: &job.Job{Params: map[string]string{"run": "a+b"}}, Terms: &terms.Terms{}}
	for _, name := range names {
		s.Job.Steps = append(s.Job.Steps, job.Step{CheckpointFile: name})
	}
	return s
}

func TestCheckpointsFindsTheFileOfAnyGrantAndCardAndNoOther(t *testing.T) {
	t.Chdir(t.TempDir())
	pieces := rapid.SampledFrom([]string{
		"${workers}", "${threads}", "${cpus}", "${gpu}", "${boinc_gpu}", "${param:run}", ".", "_", "[a]", "-", "7", "d/f",
	})
	seeded.Check(t, func(r *rapid.T) {
		name := job.Text("top/c" + strings.Join(rapid.SliceOfN(pieces, 0, 5).Draw(r, "name"), "") + "z")
		unplanned := withCheckpoints(name)
		s, card := unplanned, rapid.IntRange(-1, 12)
		s.Card = gpu.Assignment{AppNumber: card.Draw(r, "gpu"), ClientNumber: card.Draw(r, "boinc_gpu")}
		s.Plan = plan.Plan{CPUs: rapid.Float64Range(0.01, 300).Draw(r, "cpus"), Steps: []plan.Step{{
			Workers: rapid.IntRange(0, 300).Draw(r, "workers"), Threads: rapid.IntRange(1, 300).Draw(r, "threads"),
		}}}
		path := name.Expand(s.Values(0))
		touch(t, path, path+".old", strings.Replace(path, "top/c", "top/xc", 1), strings.Replace(path, "top/c", "top/cx", 1))
		got := unplanned.Checkpoints()
		testkit.Check(t, os.RemoveAll("top"))
		if !slices.Equal(got, []string{filepath.Clean(path)}) {
			r.Fatalf("%s finds %q, want %s", name, got, path)
		}
	})
}

func TestCheckpointsLeavesANumberThatNoMacroWrites(t *testing.T) {
	t.Chdir(t.TempDir())
	touch(t, "state2", "state16", "state0.5", "state007", "state1.10", "state", "plain")
	got := withCheckpoints("state${cpus}", "", "plain", "./plain", "missing").Checkpoints()
	if want := []string{"plain", "state0.5", "state16", "state2"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
