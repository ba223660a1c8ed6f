package advice

import (
	"fmt"
	"slices"
	"strings"

	"allot/internal/console"
	"allot/internal/job"
	"allot/internal/plural"
	"allot/internal/profile"
)

// Declared returns what the job says of the work that a task in this step has still to do.
func Declared(j *job.Job, step int, steps []profile.Step, m Machine) profile.Declared {
	whole := JobNeed(j, m)
	return profile.Declared{LaterCPUs: unmeasuredNeed(j, step+1, steps, m).CPUs, Memory: whole.Memory, GPUMemory: whole.GPUMemory}
}

func isPartlyMeasured(p profile.Profile) bool {
	return slices.ContainsFunc(p.Steps, profile.Step.IsPartlyMeasured)
}

// allowForUnfinished mends a need that comes from unfinished steps. Their memory may not have peaked, and a
// task that is short of CPU leaves its card idle, which must not lead to sharing it.
func (n *Need) allowForUnfinished(steps []profile.Step) {
	var last *profile.Unfinished
	laterUnmeasured := false
	for _, step := range steps {
		if step.IsPartlyMeasured() {
			last, laterUnmeasured = step.Unfinished, false
		} else if len(step.Samples) == 0 {
			laterUnmeasured = true
		}
	}
	if last == nil {
		return
	}
	n.Unfinished, n.GPUUse = true, 0
	n.Memory, n.GPUMemory = max(n.Memory, last.Declared.Memory), max(n.GPUMemory, last.Declared.GPUMemory)
	if later := (Need{CPUs: last.Declared.LaterCPUs}); laterUnmeasured && later.wholeCPUs() > n.wholeCPUs() {
		n.CPUs, n.Measured = later.CPUs, false
	}
}

// describeSource says which tasks a profile's figures are from.
func describeSource(steps []profile.Step) string {
	var parts []string
	finished := 0
	for i, step := range steps {
		if finished = max(finished, len(step.Samples)); step.IsPartlyMeasured() {
			u := step.Unfinished
			parts = append(parts, fmt.Sprintf("%s of step %d (%s), which the task %s had not finished", console.Duration(u.Seconds), i+1, step.Name, u.Task))
		}
	}
	if finished > 0 {
		parts = slices.Insert(parts, 0, "the finished steps of "+plural.Of(finished, "task"))
	}
	return strings.Join(parts, ", and ")
}

func (a *Advice) nameSource() {
	if a.Need.Source != "" {
		a.say("the figures are from %s", a.Need.Source)
	}
	if a.Need.Unfinished {
		a.say("an unfinished task may still need more memory, so run tune again once a task has finished")
	}
}
