package usage

import (
	"time"

	"allot/cgroup"
	"allot/internal/proc"
)

// stepReading is a step's threads at one moment.
type stepReading struct {
	cgroup.Usage
	daemonCPU       time.Duration
	processes       map[proc.Identity]proc.Info
	threads         map[int]proc.Thread // by id; nil if they were not read
	heldThreadsWait bool
}

func readStep(source ThreadSource, ofStep proc.Scope) *stepReading {
	all := source.ReadThreads()
	r := &stepReading{Usage: all.Usage, daemonCPU: cpuOutside(ofStep, source.Processes()), heldThreadsWait: all.HeldThreadsWait}
	r.processes = map[proc.Identity]proc.Info{}
	for _, p := range source.Processes() {
		if ofStep(p.Family) {
			r.processes[p.Identity] = p
		}
	}
	if all.Threads != nil {
		r.threads = map[int]proc.Thread{}
	}
	for _, thread := range all.Threads {
		if ofStep(thread.Family) {
			r.threads[thread.ID] = thread
		}
	}
	return r
}

func cpuOutside(scope proc.Scope, processes []proc.Info) (cpu time.Duration) {
	for _, p := range processes {
		if !scope(p.Family) {
			cpu += p.CPU
		}
	}
	return cpu
}

// busyBetween returns how many of a step's threads wanted a CPU at once, on average, and how many CPUs they got.
func busyBetween(from, to *stepReading) (busy, cpus float64) {
	used := usedBetween(from.Usage, to.Usage)
	stepCPU := stepCPUBetween(from, to).Seconds()
	span := used.Running
	if !to.heldThreadsWait {
		span -= used.Held
	}
	// The CPU time alone gives a lower bound, which also covers the threads that have ended.
	busy = max(stepCPU/span.Seconds(), inLineBetween(from.threads, to.threads, span))
	return busy, stepCPU / used.Running.Seconds()
}

// busiestProgramsShare returns the part of a step's CPU time that went to the processes of one name. Those
// that have ended count among them.
func busiestProgramsShare(from, to *stepReading) float64 {
	byName := map[string]time.Duration{}
	var seen, most time.Duration
	for id, p := range to.processes {
		used := p.CPU - from.processes[id].CPU
		byName[p.Name] += used
		seen, most = seen+used, max(most, byName[p.Name])
	}
	if seen == most {
		return 1
	}
	return 1 - (seen-most).Seconds()/max(seen, stepCPUBetween(from, to)).Seconds()
}

func stepCPUBetween(from, to *stepReading) time.Duration {
	return to.CPU - from.CPU - max(0, to.daemonCPU-from.daemonCPU)
}

// inLineBetween adds up the shares of the span for which each thread was on a CPU or in line for one.
func inLineBetween(from, to map[int]proc.Thread, span time.Duration) (threads float64) {
	if from == nil {
		return 0
	}
	var longestRun time.Duration
	for id, thread := range to {
		longestRun = max(longestRun, thread.Ran-from[id].Ran)
	}
	for id, thread := range to {
		if ran, waited := thread.Ran-from[id].Ran, thread.Waited-from[id].Waited; ran > 0 {
			// A helper that wakes often can wait for long, above all under a quota. But threads that always
			// want a CPU get about equal turns, so one that ran far less than another is not among them.
			threads += min(1, float64(ran+max(0, waited))/float64(span), 2*float64(ran)/float64(longestRun))
		}
	}
	return threads
}
