package status

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"allot/internal/console"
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
	parts := []string{fmt.Sprintf("used %.2f of %g CPUs for %s, and %s of memory",
		s.State.CPU/max(s.State.Wall, 0.001), s.Plan.CPUs, console.Duration(s.State.Wall), size.Format(s.State.PeakMemory))}
	if s.Plan.Credit > 0 || s.Terms.PaysCredit {
		parts = slices.Insert(parts, 0, "credit estimate "+console.Credit(s.Credit()))
	}
	if held := s.HeldBack(); held != "" {
		parts = append(parts, held)
	}
	return strings.Join(parts, "; ")
}

// WantedCPUs returns the grant that would not hold the task back, or 0 if this one hardly does.
func (s Snapshot) WantedCPUs() float64 {
	held, running := s.Usage.Held.Seconds(), s.Usage.Running.Seconds()
	if held < 0.5 || held < running/20 || held >= running {
		return 0
	}
	// This is the rate while the task may run, rounded up to a tenth. The 0.2 keeps one busy thread,
	// measured as 1.01, from asking for 1.1.
	wanted := math.Ceil(s.Usage.CPU.Seconds()/(running-held)*10-0.2) / 10
	wanted = min(wanted, math.Ceil(s.Terms.Host.CPUs))
	if wanted <= s.Plan.CPUs {
		return 0
	}
	return wanted
}

// HeldBack says how much the CPU limit has slowed this run, or nothing.
func (s Snapshot) HeldBack() string {
	wanted := s.WantedCPUs()
	if wanted == 0 {
		return ""
	}
	return fmt.Sprintf("held back %.0f%% of the time by its grant of %g; %s %g would free it",
		100*s.Usage.Held.Seconds()/s.Usage.Running.Seconds(), s.Plan.CPUs, s.Terms.Wording.CPUSetting, wanted)
}

// DeadlineWarning says that the running step's pace will miss the task's deadline, or nothing.
func (s Snapshot) DeadlineWarning(now time.Time) string {
	available := s.Terms.Deadline.Sub(now).Seconds()
	if s.Terms.Deadline.IsZero() || s.SecondsLeft == nil || *s.SecondsLeft <= available {
		return ""
	}
	left := *s.SecondsLeft
	if available <= 0 {
		return fmt.Sprintf("the task's deadline has passed, with %s of work left", console.Duration(left))
	}
	needed := math.Ceil(s.Plan.CPUs*left/available*10) / 10
	canUse := s.Terms.Host.CPUs
	if !s.Activity.Step.IsQueue() { // a queue starts more workers for any larger grant
		canUse = min(canUse, max(s.WantedCPUs(), s.Plan.Steps[s.Activity.Index].CPUNeed))
	}
	remedy := fmt.Sprintf("a cpu_usage of %g would meet it", needed)
	if needed > canUse {
		remedy = fmt.Sprintf("that would take a cpu_usage of %g, more than the task can use on this host", needed)
	}
	return fmt.Sprintf("at this pace the task will miss its deadline: it needs %s more and has %s; %s",
		console.Duration(left), console.Duration(available), remedy)
}
