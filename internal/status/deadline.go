package status

import (
	"cmp"
	"fmt"
	"math"
	"time"

	"allot/internal/advice"
	"allot/internal/console"
	"allot/internal/plural"
	"allot/internal/terms"
)

// Lateness says why a task will miss its deadline. It is empty for a task that will meet it.
type Lateness struct {
	Problem string
	Raise   string // such as "raise cpu_usage to 1"; empty if no setting would help
	OfCPUs  bool   // that setting is the CPU grant, and not the temperature limit
	WhyNot  string // why no setting would help, if there is still time
}

// Lateness predicts from the running step's pace whether the task will miss its deadline.
func (s Snapshot) Lateness(now time.Time) Lateness {
	available := s.Terms.Deadline.Sub(now).Seconds()
	if s.Terms.Deadline.IsZero() || s.SecondsLeft == nil || *s.SecondsLeft <= available {
		return Lateness{}
	}
	left := *s.SecondsLeft
	if available <= 0 {
		return Lateness{Problem: fmt.Sprintf("the task's deadline has passed, with %s of work left", console.Duration(left))}
	}
	late := Lateness{Problem: fmt.Sprintf("at this pace the task will miss its deadline: it needs %s more and has %s",
		console.Duration(left), console.Duration(available))}
	leftIfCool := left * (1 - s.coolingShare())
	least := math.Ceil(s.Plan.CPUs*leftIfCool/available*10) / 10
	wanted, canUse := s.grantOfAtLeast(least)
	// While the task is at its temperature limit, more CPUs would only make its pauses longer.
	heatIsToBlame := (s.coolingShare() > 0 && leftIfCool <= available) || (canUse && s.SlowedByHeat())
	switch {
	case heatIsToBlame && s.Terms.Temperature.Celsius >= terms.HighestTemperatureLimit:
		late.WhyNot = s.raiseTemperatureLimit()
	case heatIsToBlame:
		late.Raise = s.raiseTemperatureLimit()
	case canUse:
		late.Raise, late.OfCPUs = s.raiseTo(wanted), true
	default:
		late.WhyNot = "that would take " + plural.Of(least, "CPU") + ", more than the task can use on this host"
	}
	return late
}

// DeadlineWarning is Lateness as a line for the log, or "".
func (s Snapshot) DeadlineWarning(now time.Time) string {
	switch late := s.Lateness(now); {
	case late.OfCPUs:
		return late.Problem + "; " + late.Raise + " to meet it"
	case late.Raise != "" || late.WhyNot != "":
		return late.Problem + "; " + cmp.Or(late.Raise, late.WhyNot)
	default:
		return late.Problem
	}
}

// grantOfAtLeast returns the grant to advise for a task that must have so many CPUs, and whether it can use them.
func (s Snapshot) grantOfAtLeast(least float64) (wanted float64, canUse bool) {
	s.Use.Settled = true // the pace was measured over the same seconds
	need, machine := s.Need(), s.Machine()
	most := float64(machine.UsableCPUs())
	if !s.Activity.Step.IsQueue() { // a queue starts more workers for any larger grant
		most = min(most, max(need.CPUs, s.Plan.Steps[s.Activity.Index].CPUNeed))
	}
	return max(advice.CPUGrant(need, machine), advice.CPUGrant(advice.Need{CPUs: least}, machine)), least <= most
}
