package science

import (
	"fmt"
	"testing"
)

// saving starts two ranks, quits, and returns what each has saved.
func saving(t *testing.T, launcher, compiler, keys string) (saved [2]string) {
	s := newSlot(t)
	s.Init.NCPUs = 2
	rank := compile(t, compiler, "libopenmpi-dev and libmpich-dev", "rank.c")
	s.Write("job.toml", fmt.Sprintf("[[step]]\ncommand = [%s, '-np', '2', '%s']\n%s", launcher, rank, keys))
	task := s.Start()
	s.Await("ready_0", "ready_1")
	task.Quit()
	if exit := task.Wait(); exit.Code != 0 || s.Report().EndReason != "quit" {
		t.Errorf("the exit is %+v, and the report %+v", exit, s.Report())
	}
	s.AssertClean()
	return [2]string{s.Read("saved_0"), s.Read("saved_1")}
}

const openMPI = `'mpirun.openmpi', '--bind-to', 'none', '--oversubscribe', '--mca', 'btl', 'self,vader'`

func TestRanksGetTheWholeGrace(t *testing.T) {
	for name, mpi := range map[string]struct{ launcher, compiler string }{
		"Open MPI": {openMPI, "mpicc.openmpi"},
		"MPICH":    {"'mpirun.mpich'", "mpicc.mpich"},
	} {
		for signal, want := range map[string]string{"TERM": "TERM 1 USR1 0\n", "USR1": "TERM 0 USR1 1\n"} {
			t.Run(name+" "+signal, func(t *testing.T) {
				t.Parallel()
				if got := saving(t, mpi.launcher, mpi.compiler, "launcher = true\nstop_signal = '"+signal+"'"); got != [2]string{want, want} {
					t.Errorf("the ranks have saved %q, want %q from each", got, want)
				}
			})
		}
	}
}

// This shows that the test above can fail.
func TestWithoutTheKeyMpirunKillsItsRanks(t *testing.T) {
	t.Parallel()
	if got := saving(t, openMPI, "mpicc.openmpi", ""); got != [2]string{} {
		t.Errorf("the ranks have saved %q", got)
	}
}
