package steps

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"allot/internal/diskfull"
	"allot/internal/launch"
	"allot/internal/output"
	"allot/internal/plural"
	"allot/internal/proc"
	"allot/internal/state"
	"allot/scheduler"
)

// givenUp describes the units that this run of a queue has given up.
type givenUp struct {
	sinceLastLook bool         // a unit has been given up since Observe was last called
	tooMany       bool         // more have failed than max_failed allows
	hung          []proc.Scope // each is the units that were killed at one stall
	stalled       bool         // the next Kill is for such units
}

// giveUp records a unit that has no retries left, and reports whether the step goes on without it.
func (a *activity) giveUp(f scheduler.Failure) (goesOn bool) {
	if !a.mayBeUnitsFault(f) {
		return false
	}
	r := a.runner
	lastErrors := f.Program.(*launch.Process).Errors(f.Err == nil) // a worker that has answered lives on
	if diskfull.Mentioned(strings.Join(lastErrors, "\n")) {
		return false
	}
	lastWords := ""
	if n := len(lastErrors); n > 0 && a.step.Workers.Streams.Stderr.DependsOnUnit() { // otherwise they may be another unit's
		lastWords = fmt.Sprintf(" after %.150q", strings.TrimSpace(lastErrors[n-1]))
	}
	failed, err := a.follower.units.Fail(f.Role.Unit, a.howItFailed(f)+lastWords)
	if err != nil {
		r.log.Warn().Msg(err.Error())
		return false
	}
	if failed > a.step.Workers.MaxFailed {
		a.givenUp.tooMany = true
		return false
	}
	a.givenUp.sinceLastLook = true
	if r.repeats.givenUp.Within(30) {
		r.log.Warn().Msgf("%s%s; the step goes on without it (%d of the %d that may fail)", a.describe(f), lastWords, failed, a.step.Workers.MaxFailed)
	}
	a.hintAtDenial(lastErrors)
	if dropped := a.dropOutputOf(f); dropped != "" {
		r.warnOfLoss(dropped)
	}
	return true
}

// mayBeUnitsFault is false for a program that cannot start, and for output that Allot could not write.
func (a *activity) mayBeUnitsFault(f scheduler.Failure) bool {
	const cannotExecute, notFound = 126, 127 // from a shell, or from the loader if a library is missing
	switch {
	case f.Program == nil:
		return false
	case f.Err != nil:
		return errors.Is(f.Err, output.ErrAnsweredFailed)
	case a.crew != nil && a.crew.Unread(f.Program):
		return false
	}
	return f.Exit.Code != cannotExecute && f.Exit.Code != notFound
}

func (g *givenUp) hasHung(family proc.Family) bool {
	return slices.ContainsFunc(g.hung, func(scope proc.Scope) bool { return scope(family) })
}

// listFailed writes the list of the units that have failed for good. Call it when a queue's run ends.
func (a *activity) listFailed(result Result) {
	r, units := a.runner, a.follower.units
	if a.step.Workers.MaxFailed == 0 {
		return
	}
	if err := units.ListFailed(); err != nil {
		r.log.Warn().Msg(err.Error())
	}
	switch failed := units.Total() - units.Count(); {
	case result == Failed:
		units.RetryFailed()
	case result == Finished && failed > 0:
		r.log.Warn().Msgf("%d of the %s of %s failed and earned no credit; %s lists them", failed, plural.Of(units.Total(), "unit"), a.name, state.FailedFile)
	}
}
