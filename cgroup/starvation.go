package cgroup

import (
	"runtime"
	"time"

	"allot/internal/proc"
)

// WatchStarvation says whether to measure Usage.Starved, which costs two files a second for each thread.
func (g *Group) WatchStarvation(on bool) {
	if !on {
		g.starvation = nil
	} else if g.starvation == nil && g.active {
		g.starvation = &starvation{}
		g.MeasureStarvation()
	}
}

// MeasureStarvation brings Usage.Starved up to date. Samples do so only about once a second.
func (g *Group) MeasureStarvation() {
	if g.starvation != nil {
		g.sampleCheaply()
		g.noteStarvation(0)
	}
}

// noteStarvation measures, unless the last measurement is younger than age.
func (g *Group) noteStarvation(age time.Duration) {
	s, used := g.starvation, g.usage.WithoutCooling()
	if s == nil || (s.threads != nil && used.Running-s.last.Running <= age) {
		return
	}
	g.usage.Starved += s.measure(used, g.tree.Threads(), runtime.NumCPU(), g.can.capsCPU)
}

// starvation works out how much time a task has lost to other programs that held the host's CPUs.
type starvation struct {
	threads map[int]threadTimes // by id; nil before the first measurement
	last    Usage
}

type threadTimes struct {
	ran     time.Duration
	counted time.Duration // of its waits; this runs ahead of the system's total during a long wait
}

// measure returns the time lost since the last call. A kernel quota makes threads wait too, and that
// time is in Usage.Held already.
func (s *starvation) measure(now Usage, threads []proc.Thread, hostCPUs int, underQuota bool) time.Duration {
	span, held, used := now.Running-s.last.Running, now.Held-s.last.Held, now.CPU-s.last.CPU
	s.last = now
	if !underQuota {
		span, held = span-held, 0
	}
	waited, alwaysInLine := s.waitsWithin(span, threads)
	// Threads that wait for one another, with every CPU in the task's hands, lose nothing to others.
	wanted := min(used+waited, span*time.Duration(hostCPUs))
	if alwaysInLine {
		wanted = max(wanted, span)
	}
	if wanted <= used {
		return 0
	}
	// Several threads that wait at once lose that time only once.
	width := max(1, wanted.Seconds()/span.Seconds())
	return max(0, time.Duration(float64(wanted-used)/width)-held)
}

// waitsWithin adds up how long the threads have waited for a CPU in the span since the last call.
// alwaysInLine says that some thread or other seems to have wanted one for the whole span.
func (s *starvation) waitsWithin(span time.Duration, threads []proc.Thread) (total time.Duration, alwaysInLine bool) {
	before := s.threads
	s.threads = make(map[int]threadTimes, len(threads))
	for _, thread := range threads {
		if before == nil {
			s.threads[thread.ID] = threadTimes{thread.Ran, thread.Waited}
			continue
		}
		last, known := before[thread.ID]
		offCPU := max(0, span-(thread.Ran-last.ran))
		waited := min(max(0, thread.Waited-last.counted), offCPU) // the rest of a longer wait counts next time
		total += waited
		switch {
		case thread.Runnable && !known: // it stands for short-lived ones before it, whose totals ended with them
			alwaysInLine = true
		case thread.Runnable && thread.Ran == last.ran: // its wait has not ended, so its total does not show it yet
			alwaysInLine, waited = true, span
		}
		s.threads[thread.ID] = threadTimes{thread.Ran, last.counted + waited}
	}
	return total, alwaysInLine
}
