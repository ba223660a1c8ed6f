package cgroup

import "math"

// All times here are seconds on a clock that stands still while the task is suspended or resting.
const (
	// A task is left alone until it has surely been over its grant in some stretch of this length.
	burstWindow = 1.0
	history     = 10.0
	historyStep = 1.0 / 32 // the least time between two samples that are kept
	// CPU clocks of running threads lag by up to a scheduler tick.
	clockSlack = 0.015
	// Once throttled, a task is stopped and continued about once a cycle. Each pause costs a signal to every
	// process, and the task's warm caches. A pause must earn less than mostSaved, so a task that is far over
	// its grant has shorter cycles.
	cycle                       = 1.0 / 4
	shortestPause, longestPause = 1.0 / 35, 1.0 / 8
	// What a throttled task may save up, and overspend between two looks, in seconds of its grant.
	// Together they keep its worst second under 1.3 times the grant.
	mostSaved, mostOverspent = 0.15, 0.06
	// A task that needed no stop for this long gets its burst window back.
	disengageAfter = 60.0
)

// sample is a CPU total that was read somewhere between began and at.
type sample struct{ began, at, cpu float64 }

// throttle decides when to stop a task so that it averages its grant. It is a token bucket. Its
// balance starts below zero by what the task has already overspent, so that the first burst is paid back too.
type throttle struct {
	grant  float64
	recent []sample

	engaged, holding bool
	balance          float64 // CPU seconds
	rate             float64 // CPUs that the task takes while it runs
	last             sample
	heldAt           float64
}

func (t *throttle) regrant(cpus float64) { *t = throttle{grant: cpus} }

// skipUnwatched ignores the CPU time that was used while Allot itself was stopped. To pay back a minute
// of that would stop the task for several.
func (t *throttle) skipUnwatched(cpu float64) { t.last.cpu, t.recent = cpu, nil }

// decide says whether to hold the task, and when to look again. fastest is how many CPUs it could take.
func (t *throttle) decide(now sample, fastest float64) (hold bool, wait float64) {
	elapsed, used := now.at-t.last.at, now.cpu-t.last.cpu
	if !t.holding && elapsed > 0.002 {
		t.rate = min((t.rate+used/elapsed)/2, max(fastest, t.grant))
	}
	t.last = now
	if t.engaged {
		t.balance = min(t.balance+t.grant*elapsed-used, t.grant*mostSaved)
	} else if headroom := t.checkWindow(now); !t.engaged {
		if fastest <= t.grant {
			return false, burstWindow
		}
		if headroom > t.grant*burstWindow/2 { // a light task is sampled less often, since any burst is paid back later
			headroom += t.grant * burstWindow
		}
		return false, max(headroom/fastest, fastestSample.Seconds())
	} else {
		t.rate = max(t.rate, min(used/elapsed, fastest))
	}
	return t.spend(now.at, fastest)
}

// checkWindow engages the throttle once the task has certainly passed its grant. It returns the CPU time
// that the task may still use in the current burst window.
func (t *throttle) checkWindow(now sample) (headroom float64) {
	for len(t.recent) > 1 && t.recent[1].at < now.at-history {
		t.recent = t.recent[1:]
	}
	headroom = t.grant * burstWindow
	debt := 0.0
	for _, then := range t.recent {
		used, span := now.cpu-then.cpu, now.at-then.began
		left := t.grant*burstWindow*max(1, math.Ceil(span/burstWindow)) - used
		headroom = min(headroom, left)
		t.engaged = t.engaged || left < -clockSlack
		debt = max(debt, used-t.grant*span)
	}
	if t.engaged {
		t.balance, t.recent = -debt, nil
	} else if n := len(t.recent); n == 0 || now.at-t.recent[n-1].at > historyStep {
		t.recent = append(t.recent, now)
	}
	return headroom
}

// spend holds the task until it has earned the CPU time for one cycle, and lets it run until that is used.
func (t *throttle) spend(now, fastest float64) (hold bool, wait float64) {
	pause := cycle * (1 - t.grant/max(t.rate, t.grant))
	portion := t.grant * min(max(pause, shortestPause), longestPause)
	if t.holding {
		t.holding = t.balance < 0.9*portion
	} else {
		t.holding = t.balance < 0 || (t.rate > t.grant && t.balance < 0.2*portion)
	}
	if t.holding {
		t.heldAt = now
		return true, (portion - t.balance) / t.grant
	}
	t.engaged = now-t.heldAt < disengageAfter
	wait = burstWindow / 4
	if fastest > t.grant { // it may speed up at any moment
		wait = min(wait, max((t.balance+t.grant*mostOverspent)/(fastest-t.grant), 0.01))
	}
	if t.rate > t.grant {
		wait = min(wait, max(t.balance/(t.rate-t.grant), 0.001))
	}
	return false, wait
}
