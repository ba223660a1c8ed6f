package scheduler

import (
	"maps"

	"allot/internal/proc"
)

// pendingFailure returns the failure of a queue that only waits for its running units, or nil.
func (r *Run) pendingFailure() *Failure {
	if q, isQueue := r.shape.(interface{ failedFor() *Failure }); isQueue {
		return q.failedFor()
	}
	return nil
}

func (q *queue) failedFor() *Failure { return q.failure }

// blamesUnitsForStall is true for a queue that can do without some units. With wait_for_children, a unit
// whose children are killed would pass for finished.
func (r *Run) blamesUnitsForStall() bool {
	return r.GiveUp != nil && !r.Step.WaitForChildren && len(r.running) > 0 && r.pendingFailure() == nil
}

// killHungUnits kills the running units, since none of them has shown a sign of life. Each then fails as any other does.
func (r *Run) killHungUnits(now Clock) {
	hung := maps.Clone(r.running)
	r.processes.Stalled()
	r.processes.Kill(func(family proc.Family) bool { return hung[family] != nil })
	r.Progressed(now)
}
