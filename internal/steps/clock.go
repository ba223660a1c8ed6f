package steps

import (
	"time"

	"allot/scheduler"
)

const (
	lookAtOutputEvery = 20 * time.Millisecond
	// The group reads the task's CPU time at least this often.
	cpuReadEvery = time.Second
)

// clock returns the scheduler's two clocks. The Work clock leaves out the time in which the task was held back, waited
// for a CPU, or could not write its output.
func (r *Runner) clock() scheduler.Clock {
	usage, b := r.group.Usage(), &r.blockage
	// An activity has no run while it is being prepared.
	if late := r.lateness.lostBy(usage.Running); late > 0 && r.current != nil && r.current.run != nil {
		r.current.run.Overslept(late)
	}
	blocked := b.blocked
	if usage.Running-b.lookedAt >= lookAtOutputEvery {
		b.blocked, b.lookedAt = r.launcher.Relays().HoldBack(), usage.Running
	}
	free := usage.Running - usage.Held - usage.Starved
	b.count(blocked || b.blocked, free, usage.CPU) // the change came at some time since the last look
	return scheduler.Clock{Running: usage.Running, Work: free - b.total}
}

// lateness notices that Allot itself was kept from running, as on a busy host.
type lateness struct{ lastCall time.Duration }

// lostBy returns for how long Allot itself was kept from running since the last call. It leaves out a small part of
// each delay, so that a wait still ends even if every turn of the loop is late.
func (l *lateness) lostBy(now time.Duration) time.Duration {
	// The group's clock shortens a gap of many seconds to 100 ms, so a gap of that length must be late.
	const late, counted = 100 * time.Millisecond, 25 * time.Millisecond
	gap := now - l.lastCall
	if l.lastCall = now; gap < late {
		return 0
	}
	return gap - counted
}

// blockage adds up the time in which the task's programs could not write their output.
type blockage struct {
	blocked   bool          // at the last look
	lookedAt  time.Duration // on the Running clock
	total     time.Duration
	mentioned bool // in the log

	free, cpu          time.Duration // at the last count
	waited, unhindered time.Duration // since the CPU time last moved
}

// count adds the time since its last call to the total, if the output was blocked. free is a clock of the time in
// which the task could have had a CPU. The total never grows faster than that clock, so the Work clock never runs
// backwards.
func (b *blockage) count(blocked bool, free, cpu time.Duration) {
	if passed := free - b.free; blocked {
		b.total, b.waited = b.total+passed, b.waited+passed
	} else {
		b.unhindered += passed
	}
	// Blocked output may hold up only some of the task's processes, so time in which the task used CPU does not count
	// as a wait.
	if cpu != b.cpu {
		b.total -= max(0, min(cpu-b.cpu-b.unhindered, b.waited, cpuReadEvery))
		b.waited, b.unhindered = 0, 0
	}
	b.free, b.cpu = free, cpu
}
