package steps

import (
	"fmt"

	"allot/cgroup"
	"allot/internal/boinc"
	"allot/internal/ending"
	"allot/internal/launch"
	"allot/internal/plural"
	"allot/internal/report"
	"allot/internal/size"
)

// Confine sets the group up under a first plan. memorySource says where the memory limit comes from.
func (r *Runner) Confine(setting launch.Setting, memorySource string) error {
	r.setting, r.memorySource = setting, memorySource
	if err := r.group.Confine(); err != nil {
		return err
	}
	if err := r.applyLimits(); err != nil {
		return err
	}
	methods := r.group.Methods()
	cpu := "CPU is capped by " + methods.CPU
	if setting.Terms.NoCPULimit {
		cpu = "CPU is not capped (" + setting.Terms.Wording.Flag("no-cpu-limit") + ")"
	}
	r.log.Info().Msgf("confinement: %s; %s, memory by %s", r.group.Backend(), cpu, methods.Memory)
	r.lapses.begin(&r.log, methods)
	r.tellOfCounts()
	return nil
}

// Replan puts a new plan in force. A running queue changes its number of workers; a running program keeps its own.
func (r *Runner) Replan(setting launch.Setting, memorySource string) {
	if r.group.Backend() == "" {
		return
	}
	cpus, memory := r.setting.Plan.CPUs, r.memoryLimit()
	r.setting, r.memorySource = setting, memorySource
	if r.resizeQueue(memory); setting.Plan.CPUs != cpus || r.memoryLimit() != memory {
		r.changeLimits()
	}
}

func (r *Runner) changeLimits() {
	if err := r.applyLimits(); err != nil {
		r.log.Warn().Msg(err.Error())
	}
}

func (r *Runner) applyLimits() error {
	limits := cgroup.Limits{
		CPUs: r.setting.Plan.CPUs, WithOverhead: true, Memory: r.memoryLimit(), Processes: r.setting.Job.MaxProcesses,
	}
	if r.capLifted {
		limits.CPUs = max(limits.CPUs, 1)
	}
	if r.setting.Terms.NoCPULimit {
		limits.CPUs = 0
	}
	return r.group.SetLimits(limits)
}

// Enforce acts on a limit that the group has found broken, whether or not a step is running. A step
// that passes the memory limit is killed alone, and may be tried again. For anything else Enforce
// returns the ending with which the whole task must be killed.
func (r *Runner) Enforce() *ending.Ending {
	r.lapses.warn(&r.log, r.group.Lapses())
	r.followShrinking()
	a := r.current
	// On a fraction of a CPU a save may not finish in time, and hours of work would be lost.
	if a != nil && !r.capLifted && r.setting.Plan.CPUs < 1 && a.run.Overdue(r.clock()) {
		r.capLifted = true
		_ = r.applyLimits() // if this fails, the old limit stays
	}
	switch outOfMemory := r.group.Breach() == cgroup.TooMuchMemory && !r.interrupted; {
	case r.killed:
		return nil
	case outOfMemory && a == nil:
		r.makeRoom()
		return nil
	case outOfMemory && a.step != nil:
		if !a.outgrew {
			a.outgrew = true
			a.run.Kill(r.clock())
		}
		r.group.Resume() // or cgroup v1 would keep the frozen processes, and their memory
		return nil
	}
	end := r.breach()
	if end != nil && a != nil && !r.interrupted {
		a.brokeLimit = true
	}
	return end
}

// makeRoom kills daemons that pass the memory limit while no step runs. They start again before the next one.
func (r *Runner) makeRoom() {
	if r.daemons.anyWanted() && r.repeats.daemons.Within(5) {
		r.log.Warn().Msgf("the daemons have passed the memory limit of %s, so they are killed until the task can go on",
			size.Format(r.setting.Plan.MemoryLimit))
	}
	r.killDaemons()
	r.group.ClearBreach()
}

func (r *Runner) breach() *ending.Ending {
	name := "a daemon"
	if r.current != nil {
		name = r.current.name
	}
	switch r.group.Breach() {
	case cgroup.TooMuchMemory:
		return r.outOfMemory(name)
	case cgroup.TooManyProcesses:
		return &ending.Ending{Reason: report.ProcessLimit, ClientCode: boinc.ExitChildFailed, Err: fmt.Errorf(
			"%s passed the limit of %s; if that is no runaway, raise max_processes in the job",
			name, plural.Of(r.setting.Job.MaxProcesses, "process"))}
	}
	if err := r.group.Err(); err != nil {
		return ending.Failed(fmt.Errorf("cannot pause or continue the task: %w", err))
	}
	return nil
}

func (r *Runner) outOfMemory(name string) *ending.Ending {
	return &ending.Ending{Reason: report.MemoryLimit, ClientCode: boinc.ExitMemoryLimit, Err: fmt.Errorf(
		"%s ran out of memory: the task's memory limit is %s (from %s), and %s was last seen in use; "+
			"it needs a larger grant, or a host with more memory",
		name, size.Format(r.memoryLimit()), r.memorySource, size.Format(r.group.Usage().PeakMemory))}
}
