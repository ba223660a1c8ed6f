package pin

import (
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"allot/internal/proc"
	"allot/internal/testkit"
	"allot/internal/topology"
)

// newHost returns a function that makes the pins of one more task on a host of plain CPUs.
func newHost(t *testing.T, cpus int) func() *Pins {
	file := filepath.Join(t.TempDir(), "seats")
	testkit.Check(t, os.WriteFile(file, nil, 0o444))
	return func() *Pins {
		p := &Pins{seats: seats{patience: testkit.Patience, locks: openSeatLocks(file)}}
		for id := range cpus {
			p.allowed, p.seats.host = append(p.allowed, id), append(p.seats.host, topology.CPU{ID: id, Core: id})
		}
		t.Cleanup(func() { p.seats.locks.file.Close() })
		return p
	}
}

func place(p *Pins, count int) []int {
	cpus, _ := p.Place(proc.CPUShare{Count: count, Of: count})
	return cpus
}

func expectCPUs(t *testing.T, got []int, want ...int) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("got the CPUs %v, want %v", got, want)
	}
}

func TestTasksShareACPUOnlyWhenNoneIsFree(t *testing.T) {
	newTask := newHost(t, 4)
	expectCPUs(t, place(newTask(), 2), 0, 1)
	ends := newTask()
	expectCPUs(t, place(ends, 1), 2)
	expectCPUs(t, place(newTask(), 2), 3, 0)
	ends.seats.locks.file.Close()
	expectCPUs(t, place(newTask(), 2), 2, 1)
}

func TestASuspendedTaskGivesUpItsCPUs(t *testing.T) {
	newTask := newHost(t, 3)
	suspended := newTask()
	expectCPUs(t, place(suspended, 1), 0)
	suspended.SetSuspended(true)
	standIn := newTask()
	expectCPUs(t, place(standIn, 1), 0)
	standIn.seats.locks.file.Close()
	suspended.SetSuspended(false)
	expectCPUs(t, place(newTask(), 1), 1)
}

func TestATaskKeepsItsCPUsFromStepToStep(t *testing.T) {
	newTask := newHost(t, 4)
	other, task := newTask(), newTask()
	place(other, 1)
	expectCPUs(t, place(task, 1), 1)
	other.seats.locks.file.Close()
	expectCPUs(t, place(task, 3), 1, 0, 2)
	expectCPUs(t, place(task, 1), 1)
	expectCPUs(t, place(newTask(), 3), 0, 2, 3)
}

func TestWorkersGoRoundTheTasksCPUs(t *testing.T) {
	task := newHost(t, 8)()
	for worker, want := range [][]int{{0, 1}, {2, 3}, {4, 0}} {
		cpus, pinned := task.Place(proc.CPUShare{First: 2 * worker, Count: 2, Of: 5})
		if expectCPUs(t, cpus, want...); !pinned {
			t.Error("it is not pinned")
		}
	}
	if cpus, pinned := task.Place(proc.CPUShare{Count: 9, Of: 9}); len(cpus) != 8 || pinned {
		t.Errorf("a grant above the host gives %v, pinned = %v", cpus, pinned)
	}
}

func TestTasksThatStartTogetherSpreadOut(t *testing.T) {
	const tasks = 4
	for range 200 {
		newTask, chosen := newHost(t, tasks), make([]int, tasks)
		var all sync.WaitGroup
		for i := range tasks {
			task := newTask()
			all.Go(func() { chosen[i] = place(task, 1)[0] })
		}
		all.Wait()
		slices.Sort(chosen)
		expectCPUs(t, chosen, 0, 1, 2, 3)
	}
}

func TestATaskThatStopsInItsTurnHoldsNobodyUp(t *testing.T) {
	newTask := newHost(t, 2)
	stopped, task := newTask(), newTask()
	stopped.seats.locks.takeTurn()
	task.seats.patience = 0
	expectCPUs(t, place(task, 1), 0)
}
