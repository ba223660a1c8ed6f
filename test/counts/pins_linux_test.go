package counts

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"allot/internal/testkit"
	"allot/internal/testkit/solver"
)

const ownCPUs = "sed -n 's/^Cpus_allowed_list://p' /proc/self/status"

// widths returns, for each thread of a program that runs in the slot, how many CPUs it may use. The fewest come first.
func (s slot) widths(program string) (widths []int) {
	for _, p := range s.Processes() {
		threads, _ := os.ReadDir(fmt.Sprintf("/proc/%d/task", p.PID))
		for _, thread := range threads {
			var set unix.CPUSet
			if id, _ := strconv.Atoi(thread.Name()); filepath.Base(p.Args[0]) == program && unix.SchedGetaffinity(id, &set) == nil {
				widths = append(widths, set.Count())
			}
		}
	}
	return slices.Sorted(slices.Values(widths))
}

func TestTwoTasksOfDifferentClientsTakeDifferentCPUs(t *testing.T) {
	// Another suite's pinned task can leave only one CPU free for a moment.
	testkit.WaitFor(t, "two tasks to be apart", func() bool {
		var cpus []string
		for range 2 {
			s := newSlot(t, testkit.Signals)
			s.Write("job.toml", step(shell(ownCPUs+" >cpus; exec sleep 1000"), limited))
			task := s.Start()
			defer func() { task.Quit(); task.Wait() }()
			s.Await("cpus")
			cpus = append(cpus, s.Read("cpus"))
		}
		return cpus[0] != cpus[1]
	})
}

func TestWorkersTakeDifferentCPUs(t *testing.T) {
	s := newSlot(t, testkit.Signals)
	s.Init.NCPUs = 2
	s.run("[[step]]\n" + limited + `
[step.workers]
units = 2
command = ["sh", "-c", "` + ownCPUs + `; ` + bothCounts + `; touch began-${unit}; until [ -e began-0 -a -e began-1 ]; do sleep 0.05; done"]
stdout = "unit-${unit}"`)
	first, second := strings.Fields(s.Read("unit-0")), strings.Fields(s.Read("unit-1"))
	if first[0] == second[0] || !slices.Equal(first[1:], []string{"1", "1"}) || !slices.Equal(first[1:], second[1:]) {
		t.Errorf("the units had the CPUs and counts %v and %v", first, second)
	}
}

func TestSurplusThreadsAreSetFreeAndTheirParentStillCountsOne(t *testing.T) {
	for _, backend := range []testkit.Backend{testkit.Signals, testkit.Cgroup1} {
		t.Run(string(backend), func(t *testing.T) {
			testkit.Need(t, backend.Available(), "run as root on a host with cgroup v1")
			s := newSlot(t, backend)
			s.Write("job.toml", step(shell(solver.Program(t)+" -t 2; nproc >count"), limited))
			task := s.Start()
			s.awaitLog("the surplus may now use every CPU")
			all := runtime.NumCPU()
			testkit.WaitFor(t, "the second thread to be free", func() bool {
				widths := s.widths("solver")
				return len(widths) == 2 && widths[1] == all
			})
			for _, p := range s.Processes() {
				if filepath.Base(p.Args[0]) == "solver" {
					p.Signal(unix.SIGTERM)
				}
			}
			s.expectSuccess(task)
			s.expect("count", "1")
		})
	}
}

func TestAStepWhoseNewProgramsKeepCrowdingIsUnpinned(t *testing.T) {
	s := newSlot(t, testkit.Signals)
	again := `while [ "$(nproc)" = 1 ]; do ` + solver.Program(t) + " -t 2 -s 0.3 >/dev/null; done; getconf _NPROCESSORS_ONLN"
	s.run(step(shell(again), limited, "stdout = 'online'") + step([]string{"nproc"}, limited, "stdout = 'next'"))
	s.awaitLog("no longer pinned")
	s.expect("online", "1")
	s.expect("next", "1")
}

func TestAProgramInTheViewDiesWithAllot(t *testing.T) {
	s := newSlot(t, testkit.Signals)
	s.Write("job.toml", step(shell("echo >began; exec sleep 1000"), limited))
	task := s.Start()
	s.Await("began")
	inner := task.Inner()
	task.Outer().Signal(unix.SIGSTOP) // or it would clear up
	inner.Kill()
	testkit.WaitFor(t, "the program to die", func() bool { return len(s.widths("sleep")) == 0 })
}
