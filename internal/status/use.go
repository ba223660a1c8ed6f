package status

import (
	"time"

	"allot/cgroup"
	"allot/internal/job"
	"allot/internal/profile"
)

// CapEvensOut is the least time over which a rate of CPU use can be compared with the grant. A shorter
// one shows the bursts and pauses of the cap.
const CapEvensOut = 3 * time.Second

// Use is what the task has been measured to use, beyond the totals in its state.
type Use struct {
	UnderGrant cgroup.Usage // the CPU and the times since the grant last changed, or else of this run
	RecentCPUs *float64     // in the last seconds under this grant; nil until there are enough of them

	Profile     []profile.Step // for each of the job's steps, with the samples of those that this run has finished
	Step        *job.Step      // the one in progress, if any
	MostWorkers int            // that this run of it has had at once
	Sample      profile.Sample // of that step so far
	Settled     bool           // the sample covers more than the program's start-up
}

// Condition is the part of a running task's description that seldom changes. A file that describes the
// task is rewritten when this changes, and otherwise only as often as the volunteer allows.
type Condition struct {
	Grant                        float64
	Workers                      int
	RateKnown, HeldBack, TooWide bool
	Cooling                      bool
	MaxCelsius                   float64
}

// Condition returns the present one.
func (s Snapshot) Condition() Condition {
	return Condition{
		Grant: s.Plan.CPUs, Workers: s.Activity.Workers, RateKnown: s.Use.RecentCPUs != nil,
		HeldBack: s.Use.Settled && s.heldShare() > 0, TooWide: s.Use.Settled && s.Wide() != nil,
		Cooling: s.coolingShare() > 0, MaxCelsius: s.Terms.Temperature.Celsius,
	}
}
