package cgroup

import (
	"runtime"
	"time"

	"allot/internal/proc"
)

// noteCPU records a reading, throttles if the kernel does not, and says when to look again.
func (g *Group) noteCPU(now reading, began time.Duration, threads int) time.Duration {
	g.usage.CPU = max(g.usage.CPU, now.cpu)
	g.noteOverhead()
	spent := g.usage.CPU.Seconds() + g.overhead.charged
	if g.missedTime {
		g.missedTime = false
		g.throttle.skipUnwatched(spent)
	}
	if g.can.capsCPU {
		// The kernel sums throttled time over CPUs, as it does CPU time, so their ratio is the share
		// of the interval that was lost.
		used, throttled := (now.cpu - g.last.cpu).Seconds(), (now.throttled - g.last.throttled).Seconds()
		if throttled > 0 && !g.rests.resting {
			g.usage.Held += time.Duration(float64(g.usage.Running-g.sampledAt) * throttled / (used + throttled))
		}
		if g.quota.adjust(g.limits.CPUs, g.usage.Running.Seconds(), g.usage.CPU.Seconds(), g.overhead.charged) {
			_ = g.applyLimits() // if this fails, the old quota stays
		}
		return slowestSample
	}
	if g.limits.CPUs == 0 || g.suspended {
		return slowestSample
	}
	fastest := float64(min(runtime.NumCPU(), threads+1))
	// The throttle's clock stands still in a rest. Otherwise the task would save up CPU time, and rest for nothing.
	at := g.usage.WithoutCooling().Running
	from := at - (g.usage.Running - began)
	hold, wait := g.throttle.decide(sample{from.Seconds(), at.Seconds(), spent}, fastest)
	g.throttled = hold
	return min(time.Duration(wait*float64(time.Second)), slowestSample)
}

// noteOverhead charges Allot's own CPU time since the last sample. A task that is suspended or resting earns no CPU time, so it pays none.
func (g *Group) noteOverhead() {
	switch {
	case !g.limits.WithOverhead || g.limits.CPUs == 0:
	case g.suspended || g.rests.resting:
		g.overhead.skipTo(proc.OwnCPU())
	default:
		g.overhead.charge(proc.OwnCPU(), (g.usage.Running - g.sampledAt).Seconds(), g.limits.CPUs, g.throttled)
	}
}

// quota returns a CPU limit as the kernel takes it, in microseconds. It refuses a quota under 1 ms.
func quota(cpus float64) (quota int64, period uint64) {
	period = 100_000
	if cpus < 0.01 {
		period = 1_000_000
	}
	return max(1000, int64(cpus*float64(period)+0.5)), period
}
