package science

import (
	"encoding/json"
	"fmt"
	"os"
	"testing"

	"allot/internal/report"
	"allot/internal/testkit"
)

// expectSumInSandbox runs a command whose processes must work together to print 41.
func expectSumInSandbox(t *testing.T, s *testkit.Slot, program, command string) {
	text, err := os.ReadFile(program)
	testkit.Check(t, err)
	s.Write("program", string(text))
	s.Init.NCPUs = 2
	s.Write("job.toml", fmt.Sprintf("[sandbox]\n[[step]]\ncommand = [%s]\nstdout = 'sum'", command))
	if exit := s.Start().Wait(); exit.Code != 0 || s.Read("sum") != "41\n" {
		t.Fatalf("the exit is %+v, and the output %q", exit, s.Read("sum"))
	}
	var r report.Report
	testkit.Check(t, json.Unmarshal([]byte(s.Read("allot_report.json")), &r))
	if r.Sandbox == nil || r.Sandbox.Files != "enforced" || r.Sandbox.Network != "enforced" {
		t.Errorf("the report gives the sandbox as %+v", r.Sandbox)
	}
	s.AssertClean()
}

func TestRanksReachEachOtherInTheSandbox(t *testing.T) {
	t.Parallel()
	const over = `'mpirun.openmpi', '--bind-to', 'none', '--oversubscribe', '--mca', 'pml', 'ob1', '--mca', 'btl', `
	for name, mpi := range map[string]struct{ launcher, compiler string }{
		"Open MPI, shared memory": {over + `'self,vader'`, "mpicc.openmpi"},
		// Open MPI leaves loopback out unless it is named.
		"Open MPI, TCP": {over + `'self,tcp', '--mca', 'btl_tcp_if_include', 'lo'`, "mpicc.openmpi"},
		"MPICH":         {"'mpirun.mpich'", "mpicc.mpich"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSlot(t)
			expectSumInSandbox(t, s, compile(t, mpi.compiler, "libopenmpi-dev and libmpich-dev", "sum.c"), mpi.launcher+", '-np', '2', './program'")
		})
	}
}

func TestMultiprocessingWorksInTheSandbox(t *testing.T) {
	t.Parallel()
	for _, method := range []string{"fork", "spawn", "forkserver"} {
		t.Run(method, func(t *testing.T) {
			expectSumInSandbox(t, newSlot(t), "testdata/processes.py", "'/usr/bin/python3', 'program', '"+method+"'")
		})
	}
}
