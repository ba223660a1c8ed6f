package wrapper

import (
	"errors"
	"slices"

	"allot/internal/admit"
	"allot/internal/boinc"
	"allot/internal/ending"
	"allot/internal/isolation"
	"allot/internal/plural"
	"allot/internal/state"
	"allot/internal/version"
	"allot/plan"
)

// lock is the work of the phase locking.
func (t *Task) lock() {
	locked, end := t.slot.Lock()
	if locked {
		end = t.fate.badInput
	}
	if locked && end == nil && t.notices.Awaited() != nil { // without the volunteer's flags the job may seem to have changed, so the state is left alone
		t.gate.Restore(state.State{Waits: t.slot.PeekWaits()})
		t.phase = waiting
		return
	}
	if locked && end == nil {
		end = t.isolation.CheckSeal(t.front.Terms())
	}
	if end != nil {
		t.end(end)
	}
	if !locked || end != nil {
		return
	}
	saved, end := t.slot.Restore(t.setting().FixedCheckpoints)
	if end != nil {
		t.end(end)
		return
	}
	if t.restore(saved); t.slot.OwesFreshStart() {
		t.save()
	}
	t.publisher.Open(t.snapshot())
	t.phase = probing
}

// probe is the work of the phase probing.
func (t *Task) probe() {
	if !t.gpus.Probe() {
		return
	}
	if err := t.gpus.Assign(t.job); err != nil {
		t.failOrAwaitCorrection("gpu", ending.BadInput(err, boinc.ExitInitFailure))
		return
	}
	learned, problem := t.usage.LoadHistory(t.front.Terms(), t.gpus.Assignment())
	t.gate.UseLearned(admit.Learned{Steps: learned, Problem: problem})
	t.log.Info().Msgf("Allot %s runs %s", version.String(), t.job.File)
	t.ask()
}

// ask requests admission for the next step, and enters the phase admitting.
func (t *Task) ask() {
	t.gate.Ask(t.snapshot())
	t.phase = admitting
}

// takeDecision acts on the answer to ask, and so leaves the phase admitting.
func (t *Task) takeDecision(d admit.Decision) {
	first := t.group.Backend() == ""
	if first && (d.Verdict == admit.Run || d.Verdict == admit.Refuse) {
		t.logPlan(d.Allotment.Plan)
	}
	t.publisher.NoteAdmission(t.snapshot())
	switch {
	case d.Verdict == admit.Wait:
		t.phase = waiting
	case d.Verdict != admit.Run:
		t.end(d.Ending)
	case first:
		t.confine()
	default:
		step, _ := t.progress.NextStep()
		t.log.Info().Msgf("%s now has %s", t.job.StepLabel(step), plural.Of(d.Allotment.Plan.Steps[step].Workers, "worker"))
		t.applyPlan()
		t.phase = between
	}
}

func (t *Task) logPlan(p plan.Plan) {
	for _, reason := range p.Reasons {
		t.log.Info().Msg(reason)
	}
	for _, warning := range slices.Concat(p.Warnings, t.job.Warnings) {
		t.log.Warn().Msg(warning)
	}
}

// confine sets up the folder, the isolation and the limits before the first program starts.
func (t *Task) confine() {
	err := t.slot.MakeScratch()
	if err == nil {
		err = t.front.Begin()
	}
	if err == nil {
		err = t.isolation.Begin(t.setting(), t.state())
	}
	if err != nil {
		t.end(ending.CannotStart(err))
		return
	}
	if err := t.runner.Confine(t.setting(), t.gate.Allotment().Grant.MemorySource); err != nil {
		t.failOrAwaitCorrection("confine", ending.CannotStart(err))
		return
	}
	t.gpus.Watch()
	t.due.begin()
	t.phase = between
}

// isolate reports whether programs can start in the sandbox and images that the task asks for. If not, it ends the run.
func (t *Task) isolate() (ready bool) {
	err := t.isolation.Open()
	if unfit, ok := errors.AsType[*isolation.Unfit](err); ok {
		t.end(t.gate.WaitForHost(t.snapshot(), err, unfit.Notice))
	} else if err != nil {
		t.end(ending.CannotStart(err))
	}
	return err == nil
}

// wait is the work of the phase waiting.
func (t *Task) wait() {
	switch {
	case t.notices.Awaited() != nil:
		t.awaitCorrection()
	case t.suspended():
		t.gate.StepAside()
	case t.gate.MayAskAgain() && (!t.gate.NeedsCard() || t.gpus.Probe()):
		t.ask()
	}
}
