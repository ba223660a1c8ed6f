package advice

import (
	"cmp"
	"slices"

	"allot/internal/job"
	"allot/internal/profile"
)

const (
	// The grant lasts for the whole task, so steps that together take less than this share of its time do not set it.
	briefSteps = 0.05
	// The rate of a burst is measured over few seconds, and may be too high by this many CPUs.
	burstError = 0.25
)

// ProfileNeeds returns a need for each app and plan class that has been measured.
func ProfileNeeds(newestFirst []profile.Profile, m Machine) (needs []Need) {
	measured := slices.DeleteFunc(slices.Clone(newestFirst), func(p profile.Profile) bool { return !isMeasured(p.Steps) && !isPartlyMeasured(p) })
	for _, p := range measured {
		if !slices.ContainsFunc(needs, func(n Need) bool { return n.App == p.App && n.PlanClass == p.PlanClass }) {
			needs = append(needs, versionNeed(p, measured, m))
		}
	}
	slices.SortFunc(needs, func(a, b Need) int { return cmp.Or(cmp.Compare(a.App, b.App), cmp.Compare(a.PlanClass, b.PlanClass)) })
	return needs
}

// versionNeed returns the need in an app's newest profile. If each workunit has a job of its own, the newest profile
// is always unfinished. A finished profile of the same version is then used instead, unless it would give too few
// CPUs.
func versionNeed(newest profile.Profile, all []profile.Profile, m Machine) Need {
	need := storedNeed(newest, m)
	i := slices.IndexFunc(all, func(p profile.Profile) bool {
		return p.App == newest.App && p.PlanClass == newest.PlanClass && p.AppVersion == newest.AppVersion && !isPartlyMeasured(p)
	})
	if need.Unfinished && i >= 0 {
		if finished := storedNeed(all[i], m); finished.wholeCPUs() >= need.wholeCPUs() {
			return finished
		}
	}
	return need
}

func storedNeed(p profile.Profile, m Machine) Need {
	need := profileNeed(p, m)
	need.allowForUnfinished(p.Steps)
	need.Source = describeSource(p.Steps)
	return need
}

// TaskNeed is the need of a task that has finished some of its job's steps. steps is the profile with this
// task's own samples in it. A step that is still to be measured counts as the job declares it, so once all
// have run, the CPUs are those that ProfileNeeds gives.
func TaskNeed(j *job.Job, finished int, steps []profile.Step, m Machine) Need {
	need := JobNeed(j, m)
	if !isMeasured(steps) {
		return need
	}
	steps = slices.Clone(steps)
	for i := range steps {
		steps[i].Unfinished = nil // a task goes by its own run of the step
	}
	larger := profileNeed(profile.Profile{Steps: steps}, m)
	if declared := unmeasuredNeed(j, finished, steps, m); declared.wholeCPUs() > larger.wholeCPUs() {
		larger = declared
	}
	// A task claims the memory that it declares, even if it uses less.
	larger.Memory, larger.GPUMemory, larger.GPU = max(larger.Memory, need.Memory), max(larger.GPUMemory, need.GPUMemory), need.GPU
	larger.GPUs = need.GPUs
	return larger
}

// unmeasuredNeed is what the job declares for the steps from first on that have no sample. It is zero if there are none.
func unmeasuredNeed(j *job.Job, first int, steps []profile.Step, m Machine) Need {
	toCome := *j
	toCome.Steps = nil
	for i, step := range j.Steps {
		if step.Daemon || (i >= first && len(steps[i].Samples) == 0) {
			toCome.Steps = append(toCome.Steps, step)
		}
	}
	if toCome.TasksAmong(len(toCome.Steps)) == 0 {
		return Need{}
	}
	return JobNeed(&toCome, m)
}

func isMeasured(steps []profile.Step) bool {
	return slices.ContainsFunc(steps, func(s profile.Step) bool { return len(s.Samples) > 0 })
}

// profileNeed plans a job that declares what was measured, and so scales a narrow run to the full width.
func profileNeed(p profile.Profile, m Machine) Need {
	var gpuUse float64
	j := job.New(p.App, job.TOML)
	for i, used := range typicalUse(p.Steps) {
		gpuUse = max(gpuUse, used.GPUUtilization)
		j.Steps = append(j.Steps, measuredStep(p.Steps[i], used))
	}
	need := JobNeed(j, m)
	need.App, need.PlanClass, need.GPU = p.App, p.PlanClass, p.UsesGPU
	need.Measured, need.GPUUse = true, gpuUse
	return need
}

// typicalUse returns each step's typical sample. Those of the briefest steps have no CPU or GPU use. An
// unfinished step may last for any time, so it is never among them.
func typicalUse(steps []profile.Step) []profile.Sample {
	samples := make([]profile.Sample, len(steps))
	var shortestFirst []*profile.Sample
	var total, brief float64
	for i, history := range steps {
		if history.IsPartlyMeasured() {
			samples[i] = history.Unfinished.Sample
		} else {
			samples[i], shortestFirst = history.Typical(), append(shortestFirst, &samples[i])
		}
		total += samples[i].Seconds
	}
	slices.SortStableFunc(shortestFirst, func(a, b *profile.Sample) int { return cmp.Compare(a.Seconds, b.Seconds) })
	for _, s := range shortestFirst {
		if brief += s.Seconds; brief < briefSteps*total {
			s.MainCPU, s.WorkerCPU, s.BurstCPU, s.GPUUtilization = 0, 0, 0, 0
		}
	}
	return samples
}

func measuredStep(history profile.Step, used profile.Sample) job.Step {
	plausible := func(cpus float64) float64 { return min(max(cpus, 0), job.MaxThreads) }
	if n := used.UnseenWorkers; n > 0 && used.WorkerCPU == 0 && history.FullWorkers > 0 && !history.Packed {
		// Workers that are threads are taken to use what they declare, as far as the step used that much.
		used.Workers, used.WorkerCPU = n, min(history.DeclaredCPU, used.MainCPU/float64(n))
		used.MainCPU -= used.WorkerCPU * float64(n)
	}
	if used.WorkerCPU == 0 { // workers count by their average, as the job declares them
		used.MainCPU = max(used.MainCPU, used.BurstCPU-burstError)
	}
	step := job.Step{
		Name: history.Name, Command: []job.Text{"measured"},
		CPU: plausible(used.MainCPU), Memory: used.MainMemory, GPUMemory: used.GPUMemory,
	}
	if used.Workers > 0 {
		units := max(1, cmp.Or(history.FullWorkers, used.Workers)) // a step with no bound keeps its width
		step.Workers = &job.Workers{
			Units: units, Min: 1, Max: min(units, job.DefaultMaxProcesses), Packed: history.Packed && history.FullWorkers > 0,
			CPU: plausible(used.WorkerCPU), Memory: used.WorkerMemory,
		}
	}
	return step
}
