package plan

import (
	"cmp"
	"fmt"
	"math"
	"strings"

	"allot/internal/job"
	"allot/internal/plural"
	"allot/internal/size"
)

// load is what some processes use.
type load struct {
	cpu               exact
	memory, gpuMemory uint64
}

// planner holds a plan while it is made.
type planner struct {
	Plan
	grant   Grant
	daemons load
}

// Make decides what the job starts under the grant. A memory grant of 0 is unknown, and limits nothing.
func Make(j *job.Job, g Grant) Plan {
	p := planner{daemons: load{cpu: whole(0)}}
	p.Plan = Plan{Fits: true, Credit: credit(j, g), Warnings: []string{}, Steps: []Step{}}
	p.accept(g)
	for _, s := range j.Steps {
		if s.Daemon {
			p.daemons = load{p.daemons.cpu.plus(decimal(s.CPU)), p.daemons.memory + s.Memory, p.daemons.gpuMemory + s.GPUMemory}
		}
	}
	hasWorkers, sizings := false, make([]sizing, len(j.Steps))
	for i := range j.Steps {
		sizings[i] = p.addStep(j.StepLabel(i), &j.Steps[i])
		hasWorkers = hasWorkers || j.Steps[i].Workers != nil
	}
	hasTime := p.isWellWithinTimeLimit(j)
	for i, step := range p.Steps {
		if step.Misfit == "" {
			p.warnOfStep(j.StepLabel(i), &sizings[i], hasTime)
		}
	}
	if g.Workers > 0 && !hasWorkers {
		p.warn("%s requested, but no step has workers", plural.Of(g.Workers, "worker"))
	}
	return p.Plan
}

// accept fills the gaps in a grant and says what it is.
func (p *planner) accept(g Grant) {
	if !(g.CPUs > 0) || math.IsInf(g.CPUs, 1) {
		p.warn("the CPU grant is unknown, so the task is held to 1 CPU; set %s in app_config.xml", cmp.Or(g.CPUSetting, "it"))
		g.CPUs, g.CPUsSource = 1, "the default for an unknown grant"
	}
	g.Memory = cmp.Or(g.Memory, g.MemoryLimit)
	g.MemoryLimit = max(g.Memory, g.MemoryLimit)
	p.grant = g
	p.CPUs, p.CPUsSource = g.CPUs, g.CPUsSource
	p.Memory, p.MemoryLimit, p.MemorySource = g.Memory, g.MemoryLimit, g.MemorySource
	p.Reasons = []string{describeGrant(g)}
}

func (p *planner) warn(format string, args ...any) {
	p.Warnings = append(p.Warnings, fmt.Sprintf(format, args...))
}

func (p *planner) addStep(label string, s *job.Step) sizing {
	beside := p.daemons
	if s.Daemon {
		beside = load{beside.cpu.minus(decimal(s.CPU)), beside.memory - s.Memory, beside.gpuMemory - s.GPUMemory}
	}
	z := sizing{step: s, grant: p.grant, beside: beside}
	z.decide()

	step := Step{
		Name: s.Name, Workers: z.workers, LimitedBy: z.limitedBy,
		Memory: z.memoryOf(z.workers) - beside.memory, CPUNeed: z.need().float(),
		Misfit: cmp.Or(z.memoryMisfit(), z.gpuMisfit(), z.capabilityMisfit()),
	}
	step.Threads, step.WorkerThreads = z.threads()
	if step.Misfit != "" {
		p.Fits = false
		step.Misfit = label + " does not fit: " + step.Misfit
	}
	p.Memory = max(p.Memory, z.room)
	p.Steps = append(p.Steps, step)
	p.Reasons = append(p.Reasons, cmp.Or(step.Misfit, label+": "+z.describe(step)))
	return z
}

func (p *planner) warnOfStep(label string, z *sizing, hasTime bool) {
	g := p.grant
	if need := z.need(); !hasTime && decimal(g.CPUs).times(whole(2)).below(need) {
		harm := "run past the client's time limit"
		if g.Standalone {
			harm = "take over twice as long"
		}
		// The figure to set depends on the host and on what is measured, so it is left to the package advice.
		p.warn("%s can use %s and has %s, so it may %s; raise %s", label, plural.Of(need.float(), "CPU"), number(g.CPUs), harm,
			cmp.Or(g.CPUSetting, "the CPU grant"))
	}
	if z.room > g.Memory {
		p.warn("%s needs more than the %s allowed at all times, so it is planned for %s; the client may suspend it while the smaller limit applies",
			label, size.Format(g.Memory), size.Format(z.room))
	}
	if g.Workers > 0 && z.step.Workers != nil && z.workers != g.Workers {
		p.warn("%s gets %s, not the %d requested: %s", label, plural.Of(z.workers, "worker"), g.Workers, z.why())
	}
	p.warnOfCard(label, z.step)
}

// warnOfCard names the needs that the grant says too little to check.
func (p *planner) warnOfCard(label string, s *job.Step) {
	g := p.grant
	var needs []string
	if s.GPUMemory > 0 && g.GPUMemory == 0 {
		needs = append(needs, size.Format(s.GPUMemory)+" of GPU memory")
	}
	if s.GPUCapability > 0 && g.GPUVendor != "" && g.GPUVendor != "nvidia" { // one job may serve the cards of several makers
		p.warn("%s needs compute capability %s, which only NVIDIA's cards have, so it is not checked on this %s card",
			label, capability(s.GPUCapability), g.GPUVendor)
	} else if s.GPUCapability > 0 && g.GPUCapability == 0 {
		needs = append(needs, "compute capability "+capability(s.GPUCapability))
	}
	why := "and the task has no GPU"
	switch {
	case len(needs) == 0:
		return
	case g.GPU != "":
		why = "which is not checked: the figure for " + g.GPU + " is unknown"
	case g.GPUAssigned:
		why = "which is not checked: the task's card cannot be seen"
	}
	p.warn("%s needs %s, %s", label, strings.Join(needs, " and "), why)
}
