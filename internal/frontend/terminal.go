package frontend

import (
	"fmt"

	"allot/internal/console"
	"allot/internal/ending"
	"allot/internal/plural"
	"allot/internal/report"
	"allot/internal/size"
	"allot/internal/status"
)

// terminal is a person, or a script, that reads Allot's output and its exit status.
type terminal struct{ common }

func (t *terminal) Show(now status.Snapshot) {
	if t.showGraphics(now, false); now.Ending != nil || now.Suspended {
		return
	}
	used := "granted"
	if rate := now.Use.RecentCPUs; rate != nil {
		used = fmt.Sprintf("%.2f of", *rate)
	}
	details := fmt.Sprintf("%s: %s %s, %s", now.Activity.Name, used, plural.Of(now.Plan.CPUs, "CPU"), size.Format(now.Usage.Memory))
	if now.Plan.Credit > 0 {
		details += ", credit " + console.Credit(now.Credit())
	}
	if now.SecondsLeft != nil {
		details += ", " + console.Duration(*now.SecondsLeft) + " left"
	}
	if line := t.screen.Show(now.FractionDone(), details); line != "" {
		t.log.Info().Msg(line)
	}
}

func (t *terminal) Conclude(last status.Snapshot, measured string) {
	ifStopped := ""
	if t.terms.Restarts.KeepsState {
		ifStopped = "; run it again to continue"
	}
	t.logEnding(last, ifStopped)
	// After a mistake in the input, the report would bury the one line that a person needs.
	t.printResults(last, measured, !last.Ending.Is(report.BadInput) || t.order.options.JSON)
}

func (t *terminal) Tell(last status.Snapshot) Telling {
	if done, _ := t.writeLast(last, false, func() error { return nil }); done {
		return Told
	}
	return Writing
}

func (t *terminal) Exit(end *ending.Ending) int {
	t.screen.Close(end.Final())
	switch {
	case end.Signal != 0:
		return 128 + int(end.Signal)
	case end.Is(report.BadInput):
		return 2
	case t.terms.OneProgram && end.ProgramStatus != 0:
		return end.ProgramStatus
	case end.Err != nil:
		return 1
	}
	return 0
}
