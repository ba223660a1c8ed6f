package cgroup

import (
	"cmp"
	"time"
)

const (
	slowestSample = time.Second
	fastestSample = 100 * time.Millisecond
	// How fast a task can plausibly fill memory, in bytes a second.
	fillRate = 4e9
	// Forks that were in flight when the task was suspended show within this time.
	suspendSettles    = 300 * time.Millisecond
	defaultLongestGap = 5 * time.Second
)

// Tick does what is due, and returns Wait. Call it at least ten times a second: it
// watches for runaway forking in between samples.
func (g *Group) Tick() time.Duration {
	if !g.active {
		return slowestSample
	}
	if g.Wait() <= g.slack || (g.limits.Processes > 0 && g.tree.Forks() > (g.limits.Processes-g.usage.Processes)/4) {
		g.sampleCheaply()
	}
	return g.Wait()
}

// Wait returns how long the next Tick can wait.
func (g *Group) Wait() time.Duration {
	if !g.active {
		return slowestSample
	}
	return time.Until(g.due)
}

func (g *Group) advanceClock() {
	if !g.active {
		return
	}
	now := time.Now()
	elapsed := now.Sub(g.clockAt)
	// A long gap is not counted as run time, or it would look like a stall. A little of it is counted,
	// so that deadlines still arrive on a starved host.
	if elapsed > cmp.Or(g.options.LongestGap, defaultLongestGap) {
		elapsed, g.missedTime = fastestSample, true
	}
	if !g.suspended {
		g.usage.Running += elapsed
		if g.throttled || g.rests.resting {
			g.usage.Held += elapsed
		}
		if g.rests.resting {
			g.usage.Cooling += elapsed
		}
	}
	g.clockAt = now
}

// Usage returns the last sample, with the clocks brought up to date.
func (g *Group) Usage() Usage {
	g.advanceClock()
	return g.usage
}

// Sample measures the task now, and enforces the limits.
func (g *Group) Sample() { g.sample(true) }

// Freshen takes a cheap sample, unless the last one is younger than age.
func (g *Group) Freshen(age time.Duration) {
	if g.suspended || g.Usage().Running-g.sampledAt >= age {
		g.sampleCheaply()
	}
}

// sampleCheaply is Sample at less cost. While the task is far from its memory limit, the figure for
// memory may be some seconds old.
func (g *Group) sampleCheaply() {
	// Filling memory takes CPU time, so the CPU time since the last full sample bounds how much it has grown.
	mayHaveFilled := fillRate * ((g.usage.CPU - g.cpuAtFullSample).Seconds() + g.limits.CPUs*(g.Usage().Running-g.sampledAt).Seconds())
	nearLimit := g.limits.Memory > 0 && !g.can.capsMemory && float64(g.usage.Memory)+mayHaveFilled > float64(g.limits.Memory)/2
	g.sample(nearLimit || g.suspended)
}

func (g *Group) sample(full bool) {
	if !g.active {
		return
	}
	began := g.Usage().Running
	g.holdIfCrowded()
	var active bool
	if full {
		active, g.cpuAtFullSample = g.tree.Refresh(), g.usage.CPU
	} else {
		active = g.tree.Glance()
	}
	now := g.backend.read()
	g.advanceClock()

	var threads int
	g.usage.Processes, threads = g.tree.Size()
	if g.limits.Processes > 0 && g.usage.Processes > g.limits.Processes {
		g.noteBreach(TooManyProcesses)
	}
	// On a slow host, watching memory full must not take the CPU from the task.
	leastWait := min(10*(g.usage.Running-began), slowestSample)
	wait := min(g.noteCPU(now, began, threads), max(g.noteMemory(now), leastWait))
	wait = min(wait, g.watchPins(), g.noteRests())
	g.keepACPUFree(threads) // while a crowd is still held
	// A process's state tells most after it has been free to run, but a crowd is never seen that way.
	ranFreely := !g.frozen && !g.suspended
	if ranFreely {
		g.oddities = g.tree.Review()
	}
	if g.applyFreeze(active); !ranFreely && !g.frozen && !g.suspended {
		g.oddities = g.tree.Review()
	}
	g.noteStarvation(slowestSample * 3 / 4)
	if g.suspended {
		wait = slowestSample
		if time.Since(g.suspendedAt) < suspendSettles {
			wait = fastestSample / 4
		}
	}
	g.last, g.sampledAt, g.due, g.slack = now, g.usage.Running, g.clockAt.Add(wait), 0
	if !g.throttle.engaged && g.rests.forgone == 0 {
		g.slack = min(wait*3/4, fastestSample)
	}
}
