package pin

import (
	"slices"
	"time"

	"allot/internal/proc"
)

const (
	enoughOfGrant = 0.8
	// A freed thread is never pinned again, so a short spell of other load must not free it.
	longestShortfall = 30 * time.Second
)

// shortfall times how long a task has been getting clearly less than its grant.
type shortfall struct {
	last   Clocks
	length time.Duration
}

// lasts takes a reading of the clocks, and reports whether the task has used too little of its grant for too long.
func (s *shortfall) lasts(now Clocks, grant float64) bool {
	span := now.Runnable - s.last.Runnable
	if s.length += span; (now.CPU - s.last.CPU).Seconds() >= enoughOfGrant*grant*span.Seconds() {
		s.length = 0
	}
	s.last = now
	return s.length > longestShortfall
}

// withoutWiderThan leaves out the processes that have more runnable threads than the host has CPUs, if their
// pin can hold the grant. Their threads must share CPUs anywhere. Set free, they would be paused and spread
// unevenly, and get less done.
func withoutWiderThan(hostCPUs int, grant float64, threads []proc.PinnedThread) []proc.PinnedThread {
	runnable := map[int]float64{}
	for _, thread := range threads {
		runnable[thread.PID] += runnableNow(thread)
	}
	return slices.DeleteFunc(threads, func(t proc.PinnedThread) bool {
		return runnable[t.PID] > float64(hostCPUs) && float64(len(t.CPUs)) >= grant
	})
}
