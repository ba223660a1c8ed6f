//go:build linux

package stock

import (
	"fmt"
	"os"
	"runtime"
	"strings"
	"testing"

	"allot/internal/testkit"
	"allot/internal/testkit/gromacs"
)

// These real programs choose their own threads, and die if a variable disagrees with them.

// atEachGrant runs a task at grants of 1 and 2, as a job.xml and as its converted job.toml.
func atEachGrant(t *testing.T, task string, files map[string]string, check func(*testing.T, *slot)) {
	testkit.Need(t, runtime.NumCPU() >= 2, "run the tests on two CPUs or more")
	for _, grant := range []float64{1, 2} {
		for _, file := range []string{"job.xml", "job.toml"} {
			t.Run(fmt.Sprintf("%s at %g", file, grant), func(t *testing.T) {
				c := caseOf(task, nil)
				c.CPUs, c.Slot = grant, files
				s := c.forAllot(t)
				if file == "job.toml" {
					converted, err := s.allot("convert", "job.xml")
					testkit.Check(t, err)
					s.Write("job.toml", converted)
					testkit.Check(t, os.Remove(s.Path("job.xml")))
				}
				s.expectExit(s.Start(), 0)
				check(t, s)
			})
		}
	}
}

func TestGromacsChoosesItsOwnThreads(t *testing.T) {
	testkit.Heavy(t, "it needs GROMACS")
	t.Parallel()
	files := map[string]string{"topol.tpr": gromacs.Input(t, 8, 20)}
	for flags, threads := range map[string]string{"-nt 1": "Using 1 OpenMP thread", "-ntomp 2": "Using 2 OpenMP threads"} {
		t.Run(flags, func(t *testing.T) {
			// On a large host GROMACS would start more ranks than this small box can be split into.
			if flags != "-nt 1" && runtime.NumCPU() > 2 {
				flags += " -ntmpi 1"
			}
			atEachGrant(t, task(gromacs.Program, "<command_line>mdrun "+flags+"</command_line>"), files, func(t *testing.T, s *slot) {
				if log := s.Read("md.log"); !strings.Contains(log, threads) || !strings.Contains(log, "Finished mdrun") || !s.Exists("confout.gro") {
					t.Errorf("want %q and a finished run; the log is:\n%s", threads, log)
				}
			})
		})
	}
}

func TestPythonChoosesItsOwnWidth(t *testing.T) {
	testkit.Heavy(t, "it needs Python 3.13 with Numba")
	t.Parallel()
	python := testkit.CondaPython(t, "numba")
	for name, program := range map[string]string{
		"pool": `
import multiprocessing, os, sys
assert sys.version_info >= (3, 13)
with multiprocessing.get_context("fork").Pool(os.cpu_count() - 1) as pool:
    print(sum(pool.map(abs, [-40, -2])))
`,
		"numba": `
import numba
numba.set_num_threads(2)
print(40 + numba.get_num_threads())
`,
	} {
		t.Run(name, func(t *testing.T) {
			job := task(python, "<command_line>run.py</command_line><stdout_filename>answer</stdout_filename>")
			atEachGrant(t, job, map[string]string{"run.py": program}, func(t *testing.T, s *slot) {
				if got := s.Read("answer"); got != "42\n" {
					t.Errorf("the answer is %q", got)
				}
			})
		})
	}
}
