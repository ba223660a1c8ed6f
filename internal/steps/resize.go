package steps

import (
	"allot/cgroup"
	"allot/internal/plural"
)

// shrinking describes a queue that still has more workers than its new plan. It is zero at all other times.
type shrinking struct {
	workers     int
	memoryLimit uint64 // the one that they were started under
}

// resizeQueue gives a running queue the workers of the plan. memoryLimit is the one that has held until now.
func (r *Runner) resizeQueue(memoryLimit uint64) {
	a := r.current
	if a == nil || a.follower.units == nil {
		return
	}
	before := a.run.Workers
	if a.run.Resize(r.setting.Plan.Steps[a.launchAs.Index].Workers); a.run.Workers != before && r.repeats.resizes.Within(20) {
		r.log.Info().Msgf("%s goes from %d to %s at a time", a.name, before, plural.Of(a.run.Workers, "unit"))
	}
	if occupied := a.run.Occupied(); occupied > a.run.Workers {
		r.shrinking = shrinking{occupied, memoryLimit}
	}
}

// followShrinking counts the workers that are left in a shrinking queue. Once there are no more than the plan has, it
// puts the plan's memory limit in force.
func (r *Runner) followShrinking() {
	// A step that is killed for its memory must be judged by the workers that it had then.
	if r.shrinking.workers == 0 || r.group.Breach() != cgroup.NoBreach {
		return
	}
	if a := r.current; a != nil && a.run.Occupied() > a.run.Workers {
		r.shrinking.workers = a.run.Occupied()
		return
	}
	before := r.memoryLimit()
	if r.shrinking = (shrinking{}); r.memoryLimit() != before {
		r.group.ClearBreach() // this drops the last measurement of memory, which still counts the workers that have ended
		r.changeLimits()
	}
}

// memoryLimit returns the limit in force. A lower one would kill a shrinking queue, and lose its running units.
func (r *Runner) memoryLimit() uint64 {
	return max(r.setting.Plan.MemoryLimit, r.shrinking.memoryLimit)
}
