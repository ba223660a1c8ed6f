package status

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"allot/internal/console"
	"allot/internal/plural"
	"allot/internal/size"
)

// Summary is the one line about an ended run that the volunteer sees in the event log.
func (s Snapshot) Summary() string {
	if err := s.Ending.Err; err != nil {
		return err.Error()
	}
	if s.Confinement == "" {
		return s.Ending.Message
	}
	parts := []string{s.describeUse()}
	if s.Plan.Credit > 0 || s.Terms.PaysCredit {
		parts = slices.Insert(parts, 0, "credit estimate "+console.Credit(s.Credit()))
	}
	if held := s.HeldBack(); held != "" {
		parts = append(parts, held)
	}
	return strings.Join(parts, "; ")
}

// describeUse compares the use with the grant only where the two can be compared.
func (s Snapshot) describeUse() string {
	now, grant := s.State, plural.Of(s.Plan.CPUs, "CPU")
	rate, ran, memory := now.CPU/max(now.Wall, 0.001), console.Duration(now.Wall), size.Format(now.PeakMemory)
	switch mean := s.meanGrant(); {
	case s.Terms.NoCPULimit:
		return fmt.Sprintf("used %.2f CPUs with no cap for %s, and %s of memory", rate, ran, memory)
	case now.Wall < CapEvensOut.Seconds() && rate > s.Plan.CPUs:
		return fmt.Sprintf("used %s of CPU time and %s of memory in %s, too short a run to average out to %s",
			console.Duration(now.CPU), memory, ran, grant)
	case mean > 0:
		grant = plural.Of(mean, "CPU") + " (the average of a grant that changed)"
	}
	return fmt.Sprintf("used %.2f of %s for %s, and %s of memory", rate, grant, ran, memory)
}

// meanGrant returns the average grant over the task's runs, or 0 if that is the present one.
func (s Snapshot) meanGrant() float64 {
	if math.Abs(s.State.MeanGrant-s.Plan.CPUs) < 0.01 {
		return 0
	}
	return math.Round(100*s.State.MeanGrant) / 100
}
