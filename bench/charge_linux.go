package main

import (
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"allot/internal/testkit"
)

// A cost is what some tasks took, each from its start to its exit. It includes their wrappers.
type cost struct {
	seconds, cpu float64   // added up over the tasks
	ended        time.Time // when the last one exited
}

// charge returns the CPU seconds that the tasks' work is counted against: what a grant gave them in their
// time, or what they used if that is more. So a burst that a task had not paid back by its end gains it nothing.
func (c cost) charge(grant float64) float64 { return max(grant*c.seconds, c.cpu) }

// runWhole runs the slots' tasks side by side until all have succeeded. No other trial may run meanwhile.
func runWhole(t *trial, slots ...*testkit.Slot) (c cost) {
	cpuBefore := childrenCPU(t)
	tasks := make([]*testkit.Task, len(slots))
	var adding sync.Mutex
	var running sync.WaitGroup
	for i, s := range slots {
		began := time.Now()
		tasks[i] = s.Start()
		running.Go(func() {
			exit := tasks[i].Wait()
			adding.Lock()
			defer adding.Unlock()
			c.ended = time.Now()
			c.seconds += c.ended.Sub(began).Seconds()
			if exit.Code != 0 {
				t.Errorf("the task ended with %+v", exit)
			}
		})
	}
	for _, task := range tasks {
		for !task.Exited() {
			t.sleep(100 * time.Millisecond) // only to notice an interruption
		}
	}
	if running.Wait(); t.Failed() {
		t.Fatal("a task has failed")
	}
	c.cpu = childrenCPU(t) - cpuBefore
	return c
}

// childrenCPU returns the CPU time of our children that have ended, with all that they waited for.
func childrenCPU(t *trial) float64 {
	var usage unix.Rusage
	testkit.Check(t, unix.Getrusage(unix.RUSAGE_CHILDREN, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano()).Seconds()
}
