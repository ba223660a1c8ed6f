package cgroup

import (
	"math"
	"time"
)

const (
	// With a grant of 1, one busy thread must run with no pause, and Allot's routine work would tip it
	// over. So from that grant up, Allot may use this many CPUs free of charge.
	freeOverhead = 0.02
	// Allot works in bursts, so it may save up its free CPU time for this many seconds.
	freeOverheadSavedFor = 10.0
)

// overhead counts the CPU time that Allot itself spends on a task, such as on passing its output on.
// That time comes out of the task's grant.
type overhead struct {
	charged  float64       // CPU seconds so far
	freeUsed float64       // CPU seconds of the free share that have not grown back
	own      time.Duration // Allot's CPU clock at the last call
}

// skipTo charges nothing for the time up to this reading of Allot's CPU clock.
func (o *overhead) skipTo(own time.Duration) { o.own = own }

// charge takes a reading of Allot's CPU clock. The task was paused, or not, for the elapsed seconds since the last.
func (o *overhead) charge(own time.Duration, elapsed, grant float64, paused bool) {
	spent := max(0, own-o.own).Seconds()
	o.own = own
	if grant >= 1 {
		o.freeUsed = max(0, o.freeUsed-freeOverhead*elapsed)
		free := min(spent, freeOverhead*freeOverheadSavedFor-o.freeUsed)
		o.freeUsed, spent = o.freeUsed+free, spent-free
	}
	if paused { // or a task whose grant is below Allot's routine work would never run again
		spent = min(spent, grant*elapsed/2)
	}
	o.charged += spent
}

const (
	// The kernel refills a quota each time that it is written, so it must change seldom.
	quotaWindowSeconds = 2.0
	smallestQuotaStep  = 0.03 // of the grant
	smallestQuota      = 0.1  // of the grant
)

// quotaShare decides how much of the grant a kernel quota may give the task, so that the rest pays for the overhead.
type quotaShare struct {
	withheld float64 // CPUs

	// The totals at the start of the present window, in seconds.
	at, task, overhead float64
}

// adjust takes the totals so far, and reports whether the quota must change.
func (q *quotaShare) adjust(grant, at, task, overhead float64) (changed bool) {
	span := at - q.at
	if span < quotaWindowSeconds {
		return false
	}
	taskRate, overheadRate := (task-q.task)/span, (overhead-q.overhead)/span
	q.at, q.task, q.overhead = at, task, overhead

	wanted := 0.0
	if taskRate > (grant-q.withheld)/2 { // a task far below its quota leaves room enough
		// Overhead that the task causes falls with the task's share, so an excess is split in proportion.
		wanted = min(overheadRate, grant*overheadRate/(taskRate+overheadRate), grant*(1-smallestQuota))
	}
	if changed = math.Abs(wanted-q.withheld) > grant*smallestQuotaStep; changed {
		q.withheld = wanted
	}
	return changed
}
