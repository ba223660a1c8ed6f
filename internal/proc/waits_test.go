package proc

import (
	"slices"
	"testing"
	"time"
)

func TestWaitsAreEstimatedFromSuccessiveLooks(t *testing.T) {
	const ms = time.Millisecond
	var estimator waitEstimator
	now := time.Unix(0, 0)
	estimator.estimate(nil, now)
	for _, look := range []struct {
		what        string
		runnable    bool
		ran, waited time.Duration
	}{
		{"a new thread that is runnable", true, 30 * ms, 70 * ms},
		{"one that stays runnable", true, 80 * ms, 120 * ms},
		{"one that is charged more ticks than have passed", true, 190 * ms, 120 * ms},
		{"one that has gone to sleep", false, 200 * ms, 120 * ms},
		{"one that has woken", true, 200 * ms, 120 * ms},
		{"one that gets no CPU at all", true, 200 * ms, 220 * ms},
	} {
		now = now.Add(100 * ms)
		threads := []PinnedThread{{Thread: Thread{ID: 4, Runnable: look.runnable, Ran: look.ran}}}
		if estimator.estimate(threads, now); threads[0].Waited != look.waited {
			t.Fatalf("%s has waited for %v in all, want %v", look.what, threads[0].Waited, look.waited)
		}
	}
}

func TestRunnableIsInferredFromRecentCPUTime(t *testing.T) {
	var estimator waitEstimator
	for _, look := range []struct {
		ran  []time.Duration
		want []bool
	}{
		{[]time.Duration{900, 300, 10}, []bool{true, true, false}},
		{[]time.Duration{910, 400, 110}, []bool{false, true, true}},
		{[]time.Duration{910, 400, 110}, []bool{false, false, false}},
	} {
		var threads []PinnedThread
		for id, ran := range look.ran {
			threads = append(threads, PinnedThread{Thread: Thread{ID: id, Ran: ran * time.Millisecond}})
		}
		estimator.inferRunnable(threads)
		estimator.estimate(threads, time.Time{})
		if !slices.EqualFunc(threads, look.want, func(t PinnedThread, want bool) bool { return t.Runnable == want }) {
			t.Errorf("the threads are %+v, want these runnable: %v", threads, look.want)
		}
	}
}
