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

// clock leaves out of Work the time that the task lost to the cap, to other programs, and to backed-up output.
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

// lostBy returns the time that Allot has lost between the last call and now. A little of a late turn
// still counts, so that a wait ends even if every turn is late.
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

// count takes in the time since its last call. free is a clock of the time in which the task could have
// had a CPU. The total never grows faster than that, so it never turns the Work clock back.
func (b *blockage) count(blocked bool, free, cpu time.Duration) {
	if passed := free - b.free; blocked {
		b.total, b.waited = b.total+passed, b.waited+passed
	} else {
		b.unhindered += passed
	}
	// Backed-up output need not block the whole task, so time in which it computed was no wait.
	if cpu != b.cpu {
		b.total -= max(0, min(cpu-b.cpu-b.unhindered, b.waited, cpuReadEvery))
		b.waited, b.unhindered = 0, 0
	}
	b.free, b.cpu = free, cpu
}
