//go:build guest

package counts

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"allot/internal/testkit"
	"allot/internal/testkit/solver"
	"allot/internal/topology"
)

// test/vm runs these tests in a guest that has 8 CPUs, and only BusyBox's programs.

const pinAndView = "echo $(" + ownCPUs + ") $(cat /sys/devices/system/cpu/online)"

// cpusIn returns the CPUs of the pin that pinAndView has written to a file. The view must show the same ones.
func (s slot) cpusIn(file string, want int) []int {
	s.t.Helper()
	s.Await(file)
	pin, view, _ := strings.Cut(strings.TrimSpace(s.Read(file)), " ")
	cpus := topology.ParseList(pin)
	if len(cpus) != want || view != pin {
		s.t.Errorf("%s: the pin has %q and the view %q, want %d CPUs in both", file, pin, view, want)
	}
	return cpus
}

func expectApart(t *testing.T, pins ...[]int) {
	t.Helper()
	all := slices.Sorted(slices.Values(slices.Concat(pins...)))
	if len(slices.Compact(slices.Clone(all))) != len(all) {
		t.Errorf("the pins %v overlap", pins)
	}
}

func TestOnEightCPUsAProgramCountsThree(t *testing.T) {
	for _, backend := range []testkit.Backend{testkit.Signals, testkit.Cgroup2} {
		t.Run(string(backend), func(t *testing.T) {
			s := newSlot(t, backend)
			s.Init.NCPUs = 3.5
			s.run(step(shell(pinAndView+" >cpus; nproc; grep -c ^processor /proc/cpuinfo; grep -c '^cpu[0-9]' /proc/stat; "+
				solver.Program(t)+" -n 1 | grep threads"), limited, "stdout = 'counts'"))
			s.cpusIn("cpus", 3)
			s.expect("counts", "3 3 3 threads 3")
		})
	}
}

func TestOnEightCPUsTasksShareNoCPUAndReplaceASuspendedOne(t *testing.T) {
	start := func(grant int) (*testkit.Task, []int) {
		s := newSlot(t, testkit.Signals)
		s.Init.NCPUs = float64(grant)
		s.Write("job.toml", step(shell(pinAndView+" >cpus; exec sleep 1000"), limited))
		return s.Start(), s.cpusIn("cpus", grant)
	}
	_, first := start(3)
	task, second := start(2)
	_, third := start(3)
	expectApart(t, first, second, third)

	task.Suspend()
	testkit.WaitFor(t, "a new task to get the suspended one's CPUs", func() bool {
		task, cpus := start(2)
		task.Quit()
		task.Wait()
		return slices.Equal(cpus, second)
	})
}

func TestOnEightCPUsEachWorkerHasTwoOfItsOwn(t *testing.T) {
	s := newSlot(t, testkit.Signals)
	s.Init.NCPUs = 6
	s.run("[[step]]\n" + limited + `
[step.workers]
units = 3
cpu = 2
command = ["sh", "-c", "` + pinAndView + ` >unit-${unit}; until [ -e unit-0 -a -e unit-1 -a -e unit-2 ]; do sleep 0.2; done"]`)
	var pins [][]int
	for unit := range 3 {
		pins = append(pins, s.cpusIn(fmt.Sprint("unit-", unit), 2))
	}
	expectApart(t, pins...)
}

func TestOnEightCPUsAProgramsOwnWorkersHaveACPUForEachThread(t *testing.T) {
	s := newSlot(t, testkit.Signals)
	s.Init.NCPUs = 6
	s.run(step(shell("echo ${workers} ${threads}; nproc; grep -c ^processor /proc/cpuinfo"), limited, "stdout = 'counts'", "workers = { max = 2 }"))
	s.expect("counts", "2 3 6 3")
}

func TestOnEightCPUsOnlyTheThreadsBeyondAPinOfTwoAreSetFree(t *testing.T) {
	s := newSlot(t, testkit.Signals)
	s.Init.NCPUs = 2
	s.Write("job.toml", step([]string{solver.Program(t), "-t", "4"}, limited))
	s.Start()
	testkit.WaitFor(t, "two threads to be free", func() bool { return slices.Equal(s.widths("solver"), []int{2, 2, 8, 8}) })
}

func TestOnEightCPUsAQueueThatGrowsKeepsItsWorkersApart(t *testing.T) {
	s := newSlot(t, testkit.Signals)
	s.Init.NCPUs = 2
	s.Write("job.toml", "[[step]]\n"+limited+`
[step.workers]
units = 3
cpu = 2
command = ["sh", "-c", "`+pinAndView+` >unit-${unit}; exec sleep 1000"]`)
	task := s.Start()
	first := s.cpusIn("unit-0", 2)
	s.Init.NCPUs = 6
	task.Reread()
	expectApart(t, first, s.cpusIn("unit-1", 2), s.cpusIn("unit-2", 2))
}
