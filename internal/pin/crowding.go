package pin

import (
	"cmp"
	"slices"
	"time"

	"allot/internal/proc"
)

// A look is the task's pinned threads at one moment, the oldest first, with the task's clocks.
type look struct {
	threads []proc.PinnedThread
	cpu     time.Duration
	// runnable is the time in which the task was neither suspended nor paused. held is the part of it in
	// which a kernel quota kept the threads waiting.
	runnable, held time.Duration
}

// window is what the threads did between two looks.
type window struct {
	look   // the later one
	before map[int]proc.Thread
	span   time.Duration
}

func between(earlier, later look) window {
	w := window{look: later, before: map[int]proc.Thread{}, span: later.runnable - earlier.runnable}
	for _, thread := range earlier.threads {
		w.before[thread.ID] = thread.Thread
	}
	return w
}

func (w window) isNew(t proc.PinnedThread) bool {
	_, known := w.before[t.ID]
	return !known
}

// shares returns the parts of the window in which a thread ran, and in which it waited for a CPU.
func (w window) shares(t proc.PinnedThread) (ran, waited float64) {
	before, known := w.before[t.ID]
	ran = min(1, (t.Ran-before.Ran).Seconds()/w.span.Seconds())
	if known && t.Runnable && before.Runnable && t.Ran == before.Ran { // a wait is counted only when it ends
		return 0, 1
	}
	return ran, min(1-ran, (t.Waited-before.Waited).Seconds()/w.span.Seconds())
}

const (
	// A window is judged only once the task has used this much CPU in it. On a busy host, threads that
	// have little to do also wait in line together.
	leastWindowCPU = 40 * time.Millisecond
	// A thread that wants less of a CPU than this is left pinned, so that the programs it starts count rightly.
	lightDemand = 0.25
	// Pinning ends for a step that has spent both this much CPU time, and this share of it, while crowded.
	mostCrowdedCPU   = 2 * time.Second
	mostCrowdedShare = 0.1
	// That also takes this many waves of new threads. One wave can cost as much before all of it is set free.
	leastWaves = 3
)

// crowding finds the threads that do not fit on the CPUs that they are pinned to. Threads that spin
// while they wait for one another nearly stop when they share a CPU.
type crowding struct {
	last    look
	demands map[int]float64 // how much of a CPU each thread wanted in the last window

	watchedCPU, crowdedCPU time.Duration
	waves                  int // windows in which a thread without room was new
}

// surplus returns the threads to set free. Those that stay are the oldest, which are the likeliest to count CPUs again.
func (c *crowding) surplus(now look) (threads []proc.PinnedThread) {
	used := now.cpu - c.last.cpu
	if used < leastWindowCPU || now.runnable <= c.last.runnable {
		return nil
	}
	w, earlier := between(c.last, now), c.demands
	c.last, c.demands = now, map[int]float64{}
	for _, thread := range now.threads {
		ran, waited := w.shares(thread)
		c.demands[thread.ID] = ran + waited
	}
	withoutRoom := overflow(now.threads, runnableNow)
	if c.watchedCPU += used; len(withoutRoom) > 0 {
		c.crowdedCPU += used
	}
	if slices.ContainsFunc(withoutRoom, w.isNew) {
		c.waves++
	}
	// A parent that has just handed over to its child was busy too, but not in two windows.
	return overflow(now.threads, func(t proc.PinnedThread) float64 { return min(earlier[t.ID], c.demands[t.ID]) })
}

// recurs reports whether new threads crowd again and again, so that to free each comes too late.
func (c *crowding) recurs() bool {
	return c.waves >= leastWaves && c.crowdedCPU > mostCrowdedCPU && c.crowdedCPU.Seconds() > mostCrowdedShare*c.watchedCPU.Seconds()
}

func runnableNow(t proc.PinnedThread) float64 {
	if t.Runnable {
		return 1
	}
	return 0
}

// overflow gives each thread in turn its demand on its CPUs, and returns those for which they have no room left.
func overflow(threads []proc.PinnedThread, demand func(proc.PinnedThread) float64) (left []proc.PinnedThread) {
	// A thread with a choice of CPUs can make way for one without, so it comes later.
	threads = slices.SortedStableFunc(slices.Values(threads), func(a, b proc.PinnedThread) int {
		return cmp.Compare(len(a.CPUs), len(b.CPUs))
	})
	load := map[int]float64{}
	for _, thread := range threads {
		wanted, room := demand(thread), 0.0
		if wanted < lightDemand {
			continue
		}
		for _, cpu := range thread.CPUs {
			room += 1 - load[cpu]
		}
		if wanted > room+lightDemand {
			left = append(left, thread)
			continue
		}
		for _, cpu := range thread.CPUs {
			taken := min(wanted, 1-load[cpu])
			load[cpu], wanted = load[cpu]+taken, wanted-taken
		}
	}
	return left
}
