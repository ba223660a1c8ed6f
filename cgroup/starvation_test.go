package cgroup

import (
	"math"
	"testing"

	"pgregory.net/rapid"

	"allot/internal/proc"
	"allot/internal/testkit/seeded"
)

// second is what each of a task's threads does in one second on a host with 4 CPUs.
type second struct {
	threads     int
	ran, waited float64 // by each
	runnable    bool    // at its end
	held        float64
	underQuota  bool
}

func (c second) lostIn(count int) (lost float64) {
	var s starvation
	for i := range count + 1 {
		n := float64(i)
		threads := make([]proc.Thread, c.threads)
		for id := range threads {
			threads[id] = proc.Thread{ID: id, Runnable: c.runnable, Ran: seconds(n * c.ran), Waited: seconds(n * c.waited)}
		}
		usage := Usage{Running: seconds(n), Held: seconds(n * c.held), CPU: seconds(n * c.ran * float64(c.threads))}
		lost += s.measure(usage, threads, 4, c.underQuota).Seconds()
	}
	return lost
}

func TestOnlyWaitsForOtherProgramsAreStarvation(t *testing.T) {
	for name, c := range map[string]struct {
		second
		lost float64 // of each second
	}{
		"a sleeper":                         {second{threads: 3}, 0},
		"a thread with a CPU of its own":    {second{threads: 1, ran: 1, runnable: true}, 0},
		"a thread that gets a tenth":        {second{threads: 1, ran: 0.1, waited: 0.9, runnable: true}, 0.9},
		"a thread that gets nothing":        {second{threads: 1, runnable: true}, 1},
		"three threads that get a tenth":    {second{threads: 3, ran: 0.1, waited: 0.9, runnable: true}, 0.9},
		"threads that wait for one another": {second{threads: 16, ran: 0.25, waited: 0.75, runnable: true}, 0},
		"a poller that is kept waiting":     {second{threads: 1, ran: 0.01, waited: 0.2}, 0.2},
		"a paused thread":                   {second{threads: 1, ran: 0.3, held: 0.7}, 0},
		"a thread that a quota holds":       {second{threads: 1, ran: 0.3, waited: 0.7, runnable: true, held: 0.7, underQuota: true}, 0},
	} {
		if lost := c.lostIn(10); math.Abs(lost-10*c.lost) > 0.01 {
			t.Errorf("%s: %.2f s of 10 were lost, want %.2f", name, lost, 10*c.lost)
		}
	}
}

// The kernel adds a wait to a thread's total only when the wait ends.
func TestALongWaitCountsOnce(t *testing.T) {
	var s starvation
	var lost float64
	for i := range 11 {
		thread := proc.Thread{ID: 1, Runnable: i < 5}
		if i >= 5 {
			thread.Ran, thread.Waited = 1, seconds(4.5)
		}
		lost += s.measure(Usage{Running: seconds(float64(i))}, []proc.Thread{thread}, 4, false).Seconds()
	}
	if math.Abs(lost-4.5) > 0.01 {
		t.Errorf("%.2f s were lost in a wait of 4.5 s", lost)
	}
}

// Otherwise the clock of a time limit would run backwards.
func TestNoMoreIsLostThanHasPassed(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		c := second{
			threads: rapid.IntRange(0, 40).Draw(t, "threads"), held: rapid.Float64Range(0, 1).Draw(t, "held"),
			runnable: rapid.Bool().Draw(t, "runnable"), underQuota: rapid.Bool().Draw(t, "quota"),
			waited: rapid.Float64Range(0, 3).Draw(t, "waited"),
		}
		c.ran = rapid.Float64Range(0, (1-c.held)*min(1, 4/float64(c.threads))).Draw(t, "ran")
		if lost := c.lostIn(5); lost < 0 || lost > 5*(1-c.held)+0.001 {
			t.Errorf("%.3f s of 5 were lost", lost)
		}
	})
}
