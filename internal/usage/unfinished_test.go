package usage

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"allot/internal/ending"
	"allot/internal/profile"
	"allot/internal/report"
	"allot/internal/status"
	"allot/internal/terms"
	"allot/internal/testkit"
)

// inFirstStep is a task whose first step has been measured for some seconds.
func inFirstStep(given *terms.Terms, seconds float64, end *ending.Ending) status.Snapshot {
	now := status.Snapshot{Job: twoSteps, Terms: given, Ending: end}
	now.State.Step.Seen.Averages.Seconds = seconds
	now.Use = status.Use{Step: &twoSteps.Steps[0], Sample: profile.Sample{MainCPU: 1, MainMemory: 7e6, Seconds: seconds}}
	return now
}

// storedSeconds is the length of the first step's unfinished measurement on the disk, or 0.
func storedSeconds(given *terms.Terms) float64 {
	if u := loaded(given, zerolog.Nop()).Steps()[0].Unfinished; u != nil {
		return u.Seconds
	}
	return 0
}

func TestAStepOfADayIsWrittenSevenTimes(t *testing.T) {
	given := projectTerms(t)
	given.CheckpointPeriod = time.Minute
	h := loaded(given, zerolog.Nop())
	var writes []float64
	for second := range 86400 {
		h.NoteUnfinished(inFirstStep(given, float64(second), nil))
		if h.Flush(); h.Busy() {
			store(t, h)
			writes = append(writes, storedSeconds(given))
			h = loaded(given, zerolog.Nop()) // a restart does not begin the series again
		}
	}
	if want := []float64{10, 70, 280, 1120, 4480, 17920, 71680}; !slices.Equal(writes, want) {
		t.Errorf("wrote after %v s, want %v", writes, want)
	}
}

func TestOnlyTheLongestUnfinishedRunIsKeptAndOnlyUntilTheStepEnds(t *testing.T) {
	given, aborted := projectTerms(t), &ending.Ending{Reason: report.Aborted}
	var tasks []*History // all begin before any has written
	for range 7 {
		tasks = append(tasks, loaded(given, zerolog.Nop()))
	}
	stop := func(task int, seconds float64, end *ending.Ending, want float64) {
		t.Helper()
		tasks[task].NoteLastUnfinished(inFirstStep(given, seconds, end))
		if store(t, tasks[task]); storedSeconds(given) != want {
			t.Errorf("after a run of %g s, one of %g s is stored, want %g", seconds, storedSeconds(given), want)
		}
	}
	stop(0, 1, aborted, 0)
	stop(1, 8, aborted, 8)
	stop(2, 5, aborted, 8)
	stop(3, 30, ending.Failed(errors.New("crash")), 8)
	stop(4, 20, &ending.Ending{Reason: report.Quit}, 20)

	next := loaded(given, zerolog.Nop())
	if typical := next.Steps()[0].Typical(); typical != (profile.Sample{}) || newFakeGroup().meter.SecondsLeft(twoSteps, 0, next.Steps()) != nil {
		t.Errorf("a later task would plan from %+v", typical)
	}
	tasks[5].Learn(0, measurement(5e6))
	store(t, tasks[5])
	stop(6, 99, aborted, 0)
	stored, err := profile.List(given.Folders.Project)
	if testkit.Check(t, err); len(stored[0].Steps[0].Samples) != 1 {
		t.Errorf("stored %+v", stored)
	}
}
