package cgroup

import (
	"time"

	"allot/internal/pin"
	"allot/internal/proc"
)

// Place returns the CPUs that a program is to count, and whether to start it pinned to them.
func (g *Group) Place(share proc.CPUShare) (cpus []int, pinned bool) {
	if g.pins == nil {
		g.pins = pin.New(g.tree)
	}
	cpus, pinned = g.pins.Place(share)
	return cpus, pinned && proc.CheckPinning() == nil
}

// heldEstimator is a back end whose kernel does not say how long its cap held the task back. Without an
// estimate, threads that wait for the cap would seem to wait for another program.
type heldEstimator interface {
	estimateHeld(cpu time.Duration) time.Duration
}

func (g *Group) pinClocks() pin.Clocks {
	used := g.usage.WithoutCooling()
	if g.can.capsCPU {
		held := used.Held
		if b, ok := g.backend.(heldEstimator); ok {
			held = b.estimateHeld(used.CPU)
		}
		return pin.Clocks{CPU: used.CPU, Runnable: used.Running, Held: held}
	}
	return pin.Clocks{CPU: used.CPU, Runnable: used.Running - used.Held}
}

// watchPins says when to look again.
func (g *Group) watchPins() time.Duration {
	if g.pins == nil || g.frozen || g.suspended {
		return slowestSample
	}
	return g.pins.Watch(g.pinClocks(), g.limits.CPUs)
}

// pinLapses says why programs may count more CPUs than they were told.
func (g *Group) pinLapses() (lapses []Gap) {
	if g.pins == nil {
		return nil
	}
	const ownThreads = "if the program sets its own number of threads, have it take the planned one"
	for _, event := range g.pins.Events() {
		lapses = append(lapses, map[pin.Event]Gap{
			pin.Crowded: {"more threads stay busy than a program has CPUs, so the surplus may now use every CPU", ownThreads},
			pin.Collided: {"a thread kept waiting for its CPU while others were idle, so it may now use every CPU",
				"nothing needs to be done"},
			pin.GaveUp: {"new threads keep crowding a step's CPUs, so its programs are no longer pinned, and those that count by " +
				"affinity see every CPU", ownThreads},
		}[event])
	}
	return lapses
}
