package slot

import (
	"errors"
	"testing"
	"time"

	"allot/internal/ending"
	"allot/internal/report"
	"allot/internal/state"
	"allot/internal/status"
	"allot/internal/terms"
)

// finish ends a run that has started a program.
func (s *testSlot) finish(end *ending.Ending, now state.State) {
	s.SaveTo(&now)
	last := status.Snapshot{Job: s.job, Terms: &terms.Terms{}, State: now, Ending: end, Confinement: "signals"}
	s.SaveLast(last)
	s.settle()
	s.Finish(last)
	s.settle()
	s.Close()
}

func TestWhatARunLeaves(t *testing.T) {
	failed := ending.Failed(errors.New("crash"))
	for _, c := range []struct {
		name             string
		restarts         terms.Restarts
		end              *ending.Ending
		checkpoint       float64
		closed, reported bool
	}{
		{"done", byHand, ending.Done(), 1, true, true},
		{"failed with no work", byHand, failed, 0, true, true},
		{"failed with work", byHand, failed, 1, false, true},
		{"quit", byHand, &ending.Ending{Reason: report.Quit}, 0, false, true},
		{"done, but the client may not hear of it", underClient, ending.Done(), 1, false, true},
		{"postponed", underClient, ending.Postponed(time.Minute, ""), 0, false, false},
	} {
		s := begun(t, c.restarts)
		write(t, state.UnitsFile, "")
		s.finish(c.end, state.State{CPU: 5, CheckpointCPU: c.checkpoint})
		saved, err := state.Load()
		if must(t, err); saved.CPU != 5 || saved.Closed != c.closed {
			t.Errorf("%s: the state is %+v", c.name, saved)
		}
		for file, want := range map[string]bool{state.UnitsFile: !c.closed, report.File: c.reported, processFileName: false, "boinc_lockfile": false} {
			if exists(file) != want {
				t.Errorf("%s: %s exists: %v", c.name, file, !want)
			}
		}
	}
}

func TestRunThatStartedNothingLeavesTheStateUnlessItWaits(t *testing.T) {
	for _, reason := range []string{report.Quit, report.Waiting} {
		s := begun(t, underClient)
		s.SaveLast(status.Snapshot{Job: s.job, Ending: &ending.Ending{Reason: reason}})
		if s.settle(); exists(state.File) != (reason == report.Waiting) {
			t.Errorf("%s: a state was saved: %v", reason, exists(state.File))
		}
	}
}
