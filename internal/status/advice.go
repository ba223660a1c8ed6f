package status

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"allot/internal/advice"
	"allot/internal/plural"
	"allot/internal/profile"
)

// Machine is the task's host, as advice sees it.
func (s Snapshot) Machine() advice.Machine {
	t := s.Terms
	return advice.Machine{
		CPUs: t.Host.CPUs, Memory: t.Host.Memory, GPUs: s.Cards,
		CPUPercent: t.Preferences.CPUPercent, BusyMemory: t.Preferences.BusyMemory, IdleMemory: t.Preferences.IdleMemory,
	}
}

// Need is what all advice about this task is made from: in the log, the report, the ledger and the page.
// It goes by the samples that 'allot tune' finds once the task has ended.
func (s Snapshot) Need() advice.Need {
	steps := s.Use.Profile
	for i := range steps {
		if s.Use.Step == &s.Job.Steps[i] && (s.Use.Settled || s.Ending != nil) {
			steps = slices.Clone(steps)
			steps[i] = steps[i].With(s.Use.Sample)
		}
	}
	need := advice.TaskNeed(cmp.Or(s.Sized, s.Job), len(s.State.Shares), steps, s.Machine())
	need.App, need.PlanClass, need.GPU = s.Terms.Name.App, s.Terms.Name.PlanClass, s.Terms.IsGPUApp(need.GPU)
	need.Memory = max(need.Memory, profile.WithMargin(s.State.PeakMemory))
	return need
}

// heldShare is the share of the time under the present grant that the cap took away, or 0 if that is little.
func (s Snapshot) heldShare() float64 {
	used := s.Use.UnderGrant.WithoutCooling()
	return notableShare(used.Held, used.Running)
}

// notableShare returns the share that a part has of a time, or 0 if that is too little to speak of.
func notableShare(part, whole time.Duration) float64 {
	if part < time.Second/2 || part < whole/20 {
		return 0
	}
	return part.Seconds() / whole.Seconds()
}

// WantedCPUs returns the CPU grant to advise for a task that is held back by its present grant. It returns 0 if the
// task is not held back, if its need is not known yet, or if the advice would be no more than it has. It also returns
// 0 for a task that is slowed for its heat, which would gain nothing from more CPUs.
func (s Snapshot) WantedCPUs() float64 {
	if s.heldShare() == 0 || s.SlowedByHeat() {
		return 0
	}
	need := s.Need()
	if wanted := advice.CPUGrant(need, s.Machine()); wanted > s.Plan.CPUs && (need.CPUs > 0 || s.Ending != nil) {
		return wanted
	}
	return 0
}

// Remedy says what to set for a task that is held back, or is empty. If a step keeps more threads busy than planned,
// the first remedy is fewer threads, which costs no CPU. A larger grant helps too, and is the only thing that a
// volunteer can change.
func (s Snapshot) Remedy() string {
	var remedies []string
	if wide := s.Wide(); wide != nil {
		remedies = append(remedies, wide.Advice())
	}
	if wanted := s.WantedCPUs(); wanted > 0 {
		remedies = append(remedies, s.raiseTo(wanted))
	}
	return strings.Join(remedies, ", or ")
}

func (s Snapshot) raiseTo(cpus float64) string {
	return fmt.Sprintf("raise %s to %g", s.Terms.Wording.CPUSetting, cpus)
}

// HeldBack says how much the temperature limit and the present grant have slowed the task, and what to set. It may be empty.
func (s Snapshot) HeldBack() string {
	text := s.describeHolds()
	if wide := s.Wide(); wide != nil { // on a full host, a wide step waits for CPUs and never reaches its cap
		text = cmp.Or(text, "held back") + ", with " + wide.Finding()
	}
	if text == "" {
		return ""
	}
	if remedy := s.Remedy(); remedy != "" {
		text += "; " + remedy
	}
	return text
}

// describeHolds gives both causes as shares of the whole time, so that they add up to the report's held_seconds.
func (s Snapshot) describeHolds() string {
	var causes []string
	byGrant := s.heldShare()
	if used := s.Use.UnderGrant; s.coolingShare() > 0 {
		causes, byGrant = []string{s.describeCooling()}, notableShare(used.Held-used.Cooling, used.Running)
	}
	if byGrant > 0 {
		causes = append(causes, fmt.Sprintf("held back %.0f%% of the time by its grant of %s", 100*byGrant, plural.Of(s.Plan.CPUs, "CPU")))
	}
	return strings.Join(causes, ", and ")
}
