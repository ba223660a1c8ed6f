package launch

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"allot/gpu"
	"allot/internal/checkpoint"
	"allot/internal/job"
	"allot/internal/terms"
	"allot/internal/testkit"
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

func TestEachCheckpointIsEitherFixedOrVarying(t *testing.T) {
	s := withCheckpoints("done_${cpus}", "plain_${param:run}", "", "$${gpu}", "ck_${gpu}", "${slot}/w${workers}/t${threads}", "${dir:env}/${cpus}")
	if got, want := s.FixedCheckpoints(), []string{"plain_a+b", "${gpu}"}; !slices.Equal(got, want) {
		t.Errorf("the fixed ones are %q, want %q", got, want)
	}
	s.Card, s.Unpacked = gpu.Assignment{AppNumber: 3}, map[string]string{"env": "/cache/entry"}
	s.Plan = plan.Plan{CPUs: 1.5, Steps: slices.Repeat([]plan.Step{{Workers: 4, Threads: 2}}, len(s.Job.Steps))}
	for _, s.Terms.Folders.Slot = range []string{"/slots/0", "/moved/slots/0"} {
		if got, want := checkpoint.Paths(s.VaryingCheckpoints(1)), []string{"ck_3", "w4/t2", "env/1.5"}; !slices.Equal(got, want) {
			t.Errorf("the varying ones are %q, want %q", got, want)
		}
	}
}
