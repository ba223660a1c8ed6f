package launch

import (
	"os"
	"runtime"
	"slices"
	"testing"

	"allot/internal/job"
	"allot/internal/testkit"
	"allot/scheduler"
)

// benchWithoutThreadVariables also keeps those of whoever runs the tests from being inherited.
func benchWithoutThreadVariables(t *testing.T) *bench {
	for _, name := range slices.Concat(defaultThreadVariables, bindingThreadVariables, cpuCountVariables, []string{"OMP_WAIT_POLICY"}) {
		t.Setenv(name, "") // restores it afterwards
		testkit.Check(t, os.Unsetenv(name))
	}
	b := newBench(t)
	b.step.NoThreadVariables = true
	return b
}

func TestWithoutThreadVariablesEveryRoleGetsOnlyDefaults(t *testing.T) {
	b := benchWithoutThreadVariables(t)
	b.step.Workers = &job.Workers{Command: []job.Text{"app"}}
	for kind, threads := range map[scheduler.RoleKind]string{scheduler.Main: "2", scheduler.Server: "1", scheduler.QueueUnit: "1"} {
		b.start(t, scheduler.Role{Kind: kind})
		b.expectEnv(t, "OMP_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS", "ROOT_MAX_THREADS", "TF_NUM_INTEROP_THREADS",
			"PYTHON_CPU_COUNT", "LOKY_MAX_CPU_COUNT", "MC_CORES",
			"OPENBLAS_NUM_THREADS="+threads, "GOMAXPROCS="+threads, "ALLOT_THREADS="+threads)
	}
	b.step.NoThreadVariables, b.Plan.CPUs = false, 0.5
	b.start(t, scheduler.Role{})
	b.expectEnv(t, "OMP_NUM_THREADS=2", "OMP_WAIT_POLICY")
}

func TestOpenMPWaitsPassivelyOnlyWhenHeldBelowTheHost(t *testing.T) {
	b, host := benchWithoutThreadVariables(t), float64(runtime.NumCPU())
	for _, c := range []struct {
		grant   float64
		noLimit bool
		want    string
	}{{host - 0.5, false, "OMP_WAIT_POLICY=passive"}, {host, false, "OMP_WAIT_POLICY"}, {host - 0.5, true, "OMP_WAIT_POLICY"}} {
		b.Plan.CPUs, b.Terms.NoCPULimit = c.grant, c.noLimit
		b.start(t, scheduler.Role{})
		b.expectEnv(t, c.want)
	}
}

func TestDefaultsOverrideNothingThatIsSet(t *testing.T) {
	b := benchWithoutThreadVariables(t)
	t.Setenv("RAYON_NUM_THREADS", "9")
	b.Plan.CPUs = 0.5
	b.step.Env = []job.Variable{{Name: "OMP_NUM_THREADS", Value: "1"}, {Name: "OMP_WAIT_POLICY", Value: "active"}}
	b.start(t, scheduler.Role{})
	b.expectEnv(t, "RAYON_NUM_THREADS=9", "OMP_NUM_THREADS=1", "OMP_WAIT_POLICY=active", "GOMAXPROCS=2",
		"OPENBLAS_NUM_THREADS", "NUMEXPR_NUM_THREADS")
}

func TestLimitCPUCountWorksWithoutThreadVariables(t *testing.T) {
	b := benchWithoutThreadVariables(t)
	b.step.LimitCPUCount = true
	b.start(t, scheduler.Role{})
	b.expectEnv(t, "PYTHON_CPU_COUNT=4", "OMP_NUM_THREADS")
}
