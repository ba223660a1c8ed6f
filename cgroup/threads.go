package cgroup

import "allot/internal/proc"

// To read more threads than this would keep the caller from enforcing the limits for too long.
const mostThreadsToRead = 1000

// ThreadReading is the task's threads, with its usage at the same moment.
type ThreadReading struct {
	Usage
	// Threads is nil if there were too many to read.
	Threads []proc.Thread
	// HeldThreadsWait says that the kernel holds the task to its grant. The time in Held then counts among a
	// thread's waits for a CPU. A thread that Allot has paused waits for none.
	HeldThreadsWait bool
}

// ThreadCount returns how many threads the last sample found. It reads nothing.
func (g *Group) ThreadCount() int {
	_, threads := g.tree.Size()
	return threads
}

// ReadThreads takes a sample and reads every thread, which costs two files for each.
func (g *Group) ReadThreads() ThreadReading {
	g.sampleCheaply()
	reading := ThreadReading{Usage: g.Usage(), HeldThreadsWait: g.can.capsCPU}
	if g.ThreadCount() <= mostThreadsToRead && !g.tree.Crowded() {
		reading.Threads = g.tree.Threads()
	}
	return reading
}
