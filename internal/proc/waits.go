package proc

import "time"

// waitEstimator supplies the waits of threads on a system that records none, from what each look shows.
type waitEstimator struct {
	last   map[int]Thread
	lastAt time.Time
}

// estimate sets Waited. A thread that is runnable now, and was at the last look, is taken to have waited
// whenever it did not run in between. So is a new one, since most programs start their threads at once.
func (e *waitEstimator) estimate(threads []PinnedThread, now time.Time) {
	// The first look has none before it, and the last may be from an earlier program.
	const longestSpan = time.Minute
	span, seen := min(now.Sub(e.lastAt), longestSpan), make(map[int]Thread, len(threads))
	for i := range threads {
		thread := &threads[i].Thread
		before, known := e.last[thread.ID]
		if thread.Waited = before.Waited; thread.Runnable && (before.Runnable || !known) {
			thread.Waited += max(0, span-(thread.Ran-before.Ran))
		}
		seen[thread.ID] = *thread
	}
	e.last, e.lastAt = seen, now
}

// inferRunnable is for Wine, which gives no thread's state. Threads that spin on the same CPUs get about
// equal time, so those count as runnable that have run at least a quarter as much as the busiest.
func (e *waitEstimator) inferRunnable(threads []PinnedThread) {
	ran := func(t PinnedThread) time.Duration { return t.Ran - e.last[t.ID].Ran }
	var most time.Duration
	for _, thread := range threads {
		most = max(most, ran(thread))
	}
	for i, thread := range threads {
		threads[i].Runnable = most > 0 && ran(thread) >= most/4
	}
}
