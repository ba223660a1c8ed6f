// Package admit decides whether a plan may run now. Decide holds the rules and is pure. A Gate gathers
// the facts for it and records the result in the host's ledger. Starts, retries and changed grants all
// pass through it.
package admit

import (
	"errors"
	"slices"
	"time"

	"allot/gpu"
	"allot/internal/boinc"
	"allot/internal/ending"
	"allot/internal/ledger"
	"allot/internal/report"
	"allot/internal/status"
	"allot/plan"
)

const (
	firstDelay, longestDelay = 10 * time.Second, 5 * time.Minute
	// A task that has waited this long for as much memory as earlier tasks used tries the job's own figures.
	learnedPatience = time.Hour
)

// Facts is all that a decision depends on.
type Facts struct {
	Task
	Cards   []gpu.Card // the host's
	HasWork bool       // the task has finished a step or saved a checkpoint
	Waits   Waits
	// Holding is set for a task that runs already, and asks because its grant has changed.
	Holding *Holding

	Supply
	WaitingSince, Now time.Time
}

// Holding is what a running task has claimed and uses.
type Holding struct {
	Claim, Used ledger.Amount
	Running     status.Activity
}

// Supply is what the host has to give right now.
type Supply struct {
	Others           []ledger.Entry
	FreeKnown        bool
	OnHost, InCgroup uint64 // free RAM
	DiskTrouble      error  // why the task could not save its work
}

// Verdict is the answer to a request.
type Verdict int

// The verdicts.
const (
	Run      Verdict = iota
	Wait             // ask again soon, in this process
	Postpone         // end this run, and be started again later
	Refuse           // the task can never run here
)

// Decision is a verdict with its plan and its reason.
type Decision struct {
	Verdict   Verdict
	Allotment Allotment      // with any verdict; after Run it fits what is free
	Ending    *ending.Ending // for Postpone and Refuse
	Shortage  Shortage       // for Wait and Postpone
}

// Shortage is why a task cannot start now.
type Shortage struct {
	Of      Resource
	Message string // for a volunteer, within the 254 bytes that the client shows
	Notice  string // the same for a wait that is long, with one setting and its value
	Lasting bool   // it will not pass unless somebody acts
	Blocked bool   // it would remain even if all other tasks ended
}

// Resource is what a task can be short of.
type Resource int

// The resources.
const (
	Nothing Resource = iota
	RAM
	GPUMemory
	Card // a larger or newer one
	DiskSpace
)

// Decide applies the rules in order. It does no I/O and reads no clock.
func Decide(f Facts) Decision {
	whole := Plan(f.Task)
	if err := neverFits(f.Task, whole.Grant); err != nil {
		if f.Holding != nil { // it is refused only when it asks before its next step
			return f.wait(whole, Shortage{Of: RAM, Lasting: true, Blocked: true, Message: err.Error()})
		}
		if f.Waits.mayPostpone() && f.HasWork && anotherCardFits(f, whole.Grant) {
			return f.wait(whole, f.wrongCard())
		}
		return Decision{Verdict: Refuse, Allotment: whole, Ending: &ending.Ending{Reason: report.DoesNotFit, Err: err, ClientCode: boinc.ExitOutOfMemory}}
	}
	if f.DiskTrouble != nil && f.Waits.mayPostponeForDisk() {
		end := f.Waits.postponeForDisk(f.DiskTrouble)
		return Decision{Postpone, whole, end, Shortage{Of: DiskSpace, Message: end.Message}}
	}
	free := f.freeMemory()
	short := f.memoryShortage(whole.least(), free)
	if f.shouldTryOwnFigures(short) {
		task := f.Task
		task.OwnFigures = true
		if declared := Plan(task); declared.least() != whole.least() {
			whole, short = declared, f.memoryShortage(declared.least(), free)
		}
	}
	if short.Of != Nothing {
		return f.wait(whole, short)
	}
	return Decision{Verdict: Run, Allotment: whole.fittedTo(free)}
}

// shouldTryOwnFigures keeps a profile from blocking a task for ever. Another workunit may need less,
// and a task that never runs could never correct the profile. A running task keeps the learned figures,
// since its grant may grow again before its next step.
func (f Facts) shouldTryOwnFigures(short Shortage) bool {
	if short.Of == Nothing || f.OwnFigures || f.Holding != nil {
		return false
	}
	return f.mustGiveUp(short) || (short.Blocked && (short.Lasting || short.Of == GPUMemory || f.Now.Sub(f.WaitingSince) > learnedPatience))
}

// wait postpones the task if it may, so that the client can run another. A program that is running is
// never stopped for a shortage: its task gets the smallest plan, and asks again before its next step.
func (f Facts) wait(whole Allotment, short Shortage) Decision {
	switch {
	case f.Holding != nil:
		return Decision{Verdict: Wait, Allotment: whole.fittedTo(freeMemory{}), Shortage: short}
	case f.mustGiveUp(short):
		return Decision{Verdict: Refuse, Allotment: whole, Ending: f.giveUp(short)}
	case !f.Waits.mayPostpone():
		return Decision{Verdict: Wait, Allotment: whole, Shortage: short}
	}
	return Decision{Postpone, whole, f.postponement(short), short}
}

// neverFits uses only the job's own figures, not learned ones, so that no task fails because of what other tasks used.
func neverFits(t Task, grant plan.Grant) error {
	bounds := t.Terms.Memory
	grant.Memory, grant.MemoryLimit, grant.MemorySource = bounds.Ceiling, bounds.Ceiling, bounds.CeilingSource
	for _, step := range plan.Make(t.Job, grant).Steps[t.Finished:] {
		if step.Misfit != "" {
			return errors.New("the task can never run here: " + step.Misfit)
		}
	}
	return nil
}

func anotherCardFits(f Facts, grant plan.Grant) bool {
	return slices.ContainsFunc(f.Cards, func(c gpu.Card) bool {
		grant.GPUMemory, grant.GPUCapability = c.TotalMemory, c.Capability
		return neverFits(f.Task, grant) == nil
	})
}
