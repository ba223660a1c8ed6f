package launch

import (
	"math"

	"allot/internal/job"
	"allot/internal/proc"
	"allot/scheduler"
)

// LimitsAllCounts reports whether a step's programs are to count only their own CPUs, however they count.
func (s Setting) LimitsAllCounts(step *job.Step) bool {
	return step.LimitAllCPUCounts || s.Terms.LimitCPUCount
}

// cpuCount is how many CPUs a program is told that there are.
func (s Setting) cpuCount(step *job.Step, role scheduler.Role, values *job.Values) int {
	switch {
	case role.Kind != scheduler.Main, step.Workers == nil && s.LimitsAllCounts(step):
		return values.Threads
	case step.Workers != nil && !step.HasPool(): // it may start a worker for each, and memory may not hold that many
		return max(1, min(s.wholeCPUs(), values.Workers))
	}
	return s.wholeCPUs()
}

// cpuShare gives each of a step's workers CPUs of its own, as far as the grant goes.
func (s Setting) cpuShare(index int, role scheduler.Role, values *job.Values) proc.CPUShare {
	step := &s.Job.Steps[index]
	share := proc.CPUShare{Step: index, Count: s.cpuCount(step, role, values)}
	if role.Kind != scheduler.Main {
		share.First = role.Worker * share.Count
	}
	if step.Workers != nil && !step.HasPool() {
		// The workers that it starts inherit its pin, which must hold all their threads, and its view. OpenBLAS starts no
		// more threads than the view lists, but some programs start a worker for each CPU there, so it lists as few as it can.
		listed := max(share.Count, min(s.wholeCPUs(), values.Threads))
		share.Count = max(listed, min(s.wholeCPUs(), values.Workers*values.Threads))
		share.Unlisted = share.Count - listed
	}
	share.Of = share.Count
	if step.HasPool() {
		planned := s.Plan.Steps[index]
		share.Of = max(share.Of, min(int(math.Ceil(s.Plan.CPUs)), planned.Workers*planned.WorkerThreads))
		if !step.IsQueue() {
			share.Of = max(share.Of, s.wholeCPUs()) // which the main program has
		}
	}
	return share
}

// place returns the spec that starts a program on its share of the CPUs, and those that it is to find online.
func (l *Launcher) place(spec proc.Spec) (placed proc.Spec, online []int) {
	if spec.Share.Count == 0 {
		return spec, nil
	}
	cpus, pinned := l.starter.Place(spec.Share)
	if pinned {
		spec.PinTo = cpus
	}
	return spec, cpus[:min(len(cpus), spec.Share.Count-spec.Share.Unlisted)]
}

// A CountGap says what a step with limit_cpu_count = "all" still sees of this host, with the remedy.
type CountGap struct{ What, Remedy string }
