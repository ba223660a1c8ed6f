package admit

import (
	"fmt"
	"slices"

	"allot/gpu"
	"allot/internal/job"
	"allot/internal/ledger"
	"allot/internal/profile"
	"allot/internal/size"
	"allot/internal/state"
	"allot/internal/status"
	"allot/internal/terms"
	"allot/plan"
)

// Task is what a plan is made from.
type Task struct {
	Job     *job.Job
	Terms   *terms.Terms
	Card    gpu.Assignment
	Learned Learned

	Finished int            // steps
	Outgrown state.Outgrown // of the next step
	// OwnFigures says that the learned figures cannot be had on this host, so the job's own count.
	OwnFigures bool
}

// Learned is what earlier tasks of the same kind used on this host.
type Learned struct {
	Steps   []profile.Step
	Problem string // why there is nothing, if the profile cannot be read
}

// Allotment is a grant and the plan for it. It is never changed: a new grant makes a new one.
type Allotment struct {
	Grant plan.Grant
	Plan  plan.Plan
	Sized *job.Job // the job with the memory figures that the plan was made from

	task    Task
	reduced bool // it was planned for less than the grant, since no more was free
}

// Plan plans for the whole grant, as if no other program used memory.
func Plan(t Task) Allotment { return planWithin(t, nil) }

// planWithin plans for the grant, or for the part of it that is free.
func planWithin(t Task, free *freeMemory) Allotment {
	a := Allotment{Grant: t.Terms.Grant, task: t, reduced: free != nil}
	a.Grant.GPU, a.Grant.GPUMemory, a.Grant.GPUVendor = t.Card.Name, t.Card.TotalMemory, t.Card.Vendor
	a.Grant.GPUAssigned, a.Grant.GPUCapability = t.Card.Given, t.Card.Capability
	var raised []string
	a.Sized, raised = t.sizedJob()

	grant := a.Grant
	if most := t.Outgrown.MostWorkers; most > 0 {
		grant.Workers = min(grant.Workers, most)
	}
	// Without this, a step whose fewest workers pass the commit limit would get as many as RAM holds.
	if commit := t.Terms.Host.CommitRoom; commit > 0 {
		grant.MemoryLimit = min(grant.MemoryLimit, commit)
	}
	if free != nil { // at least 1, since 0 would mean no limit
		grant.Memory, grant.MemoryLimit = min(grant.Memory, max(free.always, 1)), min(grant.MemoryLimit, max(free.atMost, 1))
		grant.MemorySource = "what other programs and tasks leave free"
	}
	a.Plan = plan.Make(a.Sized, grant)
	a.Plan.MemoryLimit = a.Grant.MemoryLimit
	a.Plan.Reasons = slices.Concat(a.Plan.Reasons, raised, []string{t.Card.Reason})
	a.Plan.Warnings = slices.Concat(a.Plan.Warnings, t.Terms.Notes, t.Card.Warnings)
	if t.Learned.Problem != "" {
		a.Plan.Warnings = append(a.Plan.Warnings, t.Learned.Problem)
	}
	return a
}

// fittedTo returns this allotment if the memory that it claims is free at all times, or else an allotment with fewer
// workers.
func (a Allotment) fittedTo(free freeMemory) Allotment {
	if a.claim(a.task.Finished).RAM <= free.always {
		return a
	}
	return planWithin(a.task, &free)
}

// claim returns the most memory that the plan still needs at any one time, once this many steps have finished.
func (a Allotment) claim(finished int) ledger.Amount {
	return a.need(finished, func(step int) int { return a.Plan.Steps[step].Workers })
}

// claimBeside is claim while something runs. A program keeps the workers that it started with, and a queue
// keeps its own until their units end. So their memory stays claimed even if the plan now has fewer.
func (a Allotment) claimBeside(running status.Activity, finished int) ledger.Amount {
	return a.need(finished, func(step int) int {
		if running.Step != nil && running.Index == step {
			return max(running.Workers, a.Plan.Steps[step].Workers)
		}
		return a.Plan.Steps[step].Workers
	})
}

// least is the claim of the smallest plan that could be made.
func (a Allotment) least() ledger.Amount {
	return a.need(a.task.Finished, func(step int) int { return a.Sized.Steps[step].Workers.Fewest() })
}

// need adds the daemons to the largest of the steps that are left, each with the given number of workers.
func (a Allotment) need(finished int, workers func(step int) int) ledger.Amount {
	var daemons, peak ledger.Amount
	for i, step := range a.Sized.Steps {
		ram := step.Memory
		if step.Workers != nil {
			ram += uint64(workers(i)) * step.Workers.Memory
		}
		if step.Daemon {
			daemons = ledger.Amount{RAM: daemons.RAM + ram, GPU: daemons.GPU + step.GPUMemory}
		} else if i >= finished {
			peak = ledger.Amount{RAM: max(peak.RAM, ram), GPU: max(peak.GPU, step.GPUMemory)}
		}
	}
	total := ledger.Amount{RAM: daemons.RAM + peak.RAM, GPU: daemons.GPU + peak.GPU}
	if finished == a.task.Finished {
		total.RAM = max(total.RAM, a.task.Outgrown.LeastMemory)
	}
	return total
}

// sizedJob returns the job with its memory figures raised to what earlier tasks, and this one, really
// used. It also says what it raised.
func (t Task) sizedJob() (sized *job.Job, reasons []string) {
	sized = new(*t.Job)
	sized.Steps = slices.Clone(t.Job.Steps)
	for i := range sized.Steps {
		step := &sized.Steps[i]
		if step.Workers != nil {
			step.Workers = new(*step.Workers)
		}
		if i < len(t.Learned.Steps) {
			reasons = append(reasons, t.raiseToLearned(i, step)...)
		}
		if o := t.Outgrown; i == t.Finished && o.MostWorkers > 0 && step.Workers != nil {
			step.Workers.Max = max(min(step.Workers.Max, o.MostWorkers), step.Workers.Fewest())
			step.Workers.Memory = max(step.Workers.Memory, o.WorkerMemory)
			reasons = append(reasons, fmt.Sprintf("%s: max lowered to %d, as it ran out of memory with more", t.Job.StepLabel(i), step.Workers.Max))
		}
	}
	return sized, reasons
}

// A smaller difference comes from a program's start-up, and is not worth a line in the plan.
const noticeable = 4_000_000

func (t Task) raiseToLearned(index int, step *job.Step) (reasons []string) {
	used, declared, label := t.Learned.Steps[index].Typical(), t.Job.Steps[index], t.Job.StepLabel(index)
	raise := func(what string, figure *uint64, measured uint64) {
		if measured > *figure+noticeable {
			reasons = append(reasons, fmt.Sprintf("%s: %s raised from %s to %s, learned from earlier tasks on this host",
				label, what, size.Format(*figure), size.Format(profile.WithMargin(measured))))
			*figure = profile.WithMargin(measured)
		}
	}
	raise("memory", &step.Memory, used.MainMemory)
	least := step.Memory
	if w := step.Workers; w != nil {
		raise("a worker's memory", &w.Memory, used.WorkerMemory)
		least += uint64(w.Fewest()) * w.Memory
	}
	// Another workunit may need less, so what was learned never keeps a task from trying.
	if (least > t.Terms.Grant.MemoryLimit || t.OwnFigures) && len(reasons) > 0 {
		step.Memory = declared.Memory
		if w := step.Workers; w != nil {
			w.Memory, w.Max = declared.Workers.Memory, max(1, w.Fewest())
		}
		reasons = []string{fmt.Sprintf("%s: earlier tasks on this host needed %s, more than can be had, so it runs as small as it can",
			label, size.Format(least))}
	}
	if !t.OwnFigures && profile.WithMargin(used.GPUMemory) <= t.Card.TotalMemory*9/10 { // some of a card is never free
		raise("GPU memory", &step.GPUMemory, used.GPUMemory)
	}
	return reasons
}
