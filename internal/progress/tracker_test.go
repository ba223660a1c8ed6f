package progress

import (
	"encoding/json"
	"reflect"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"allot/internal/job"
	"allot/internal/state"
	"allot/internal/testkit/seeded"
)

var threeStepsAndADaemon = &job.Job{Steps: []job.Step{
	{Command: app, Weight: 1}, {Command: app, Daemon: true}, {Command: app, Weight: 1}, {Command: app, Weight: 2},
}}

func stateOf(tracker *Tracker) (s state.State) {
	tracker.SaveTo(&s)
	return s
}

func seen(fraction, total float64) Observation {
	return Observation{Reading: Reading{fraction, total}, HasReading: true}
}

func TestAStateThatWasHandedOutNeverChanges(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		tracker := NewTracker(threeStepsAndADaemon)
		for _, left := tracker.NextStep(); left; _, left = tracker.NextStep() {
			before := stateOf(tracker)
			text, _ := json.Marshal(before)
			o := seen(rapid.Float64Range(0, 1).Draw(t, "fraction"), float64(rapid.IntRange(0, 1).Draw(t, "total")))
			switch rapid.IntRange(0, 7).Draw(t, "action") {
			case 0:
				tracker.FinishStep()
			case 1:
				tracker.RestartStep()
			case 2:
				tracker.RaiseCount(o.Reading)
			case 3:
				tracker = NewTracker(threeStepsAndADaemon)
				tracker.Restore(before)
			default:
				tracker.NoteStep(o, "")
			}
			if now := stateOf(tracker).Progress; now < ofSteps(threeStepsAndADaemon, len(before.Shares), 0) || now > 1 {
				t.Fatalf("progress went from %v to %v", before.Progress, now)
			}
			if again, _ := json.Marshal(before); !slices.Equal(text, again) {
				t.Fatalf("%s became %s", text, again)
			}
		}
	})
}

func TestTheTrackerSavesItsOwnFieldsAndNoOthers(t *testing.T) {
	others := state.State{Starts: 3, CPU: 9, Step: state.Step{DiskWaits: 2, Outgrown: state.Outgrown{Times: 1}, Seen: state.Seen{Seconds: 5}}}
	want := others
	want.Shares, want.Progress = []float64{0.5, 1}, 0.4
	s := &want.Step
	s.Saved, s.Furthest = new(0.3), 0.6
	s.Fraction, s.Counted, s.Seconds, s.Stalls, s.StalledAt, s.Card = 0.3, new(0.2), 7, 2, 0.1, "A100"
	tracker := NewTracker(threeStepsAndADaemon)
	tracker.Restore(want)
	if tracker.SaveTo(&others); !reflect.DeepEqual(others, want) {
		t.Errorf("got %+v, want %+v", others, want)
	}
}

func TestAStepEarnsItsLastCountOrElseAll(t *testing.T) {
	tracker := NewTracker(threeStepsAndADaemon)
	for _, reports := range [][]Observation{{seen(0.9, 10), seen(0.6, 10), {}}, {seen(0.2, 10), seen(0.3, 0)}} {
		tracker.NextStep()
		for _, o := range reports {
			tracker.NoteStep(o, "")
		}
		tracker.FinishStep()
	}
	tracker.NoteStep(seen(0.5, 0), "")
	if s := stateOf(tracker); !slices.Equal(s.Shares, []float64{0.6, 1, 1}) || s.Progress != 0.75 {
		t.Errorf("%+v", s)
	}
}

func TestACountThatWasLeftBehindOnlyRaisesACount(t *testing.T) {
	tracker := NewTracker(threeStepsAndADaemon)
	if tracker.RaiseCount(Reading{0.5, 10}) {
		t.Error("a step that never counted took another step's count")
	}
	tracker.NoteStep(seen(0.5, 10), "")
	if tracker.RaiseCount(Reading{0.5, 10}) || tracker.RaiseCount(Reading{0.9, 0}) || !tracker.RaiseCount(Reading{0.7, 10}) {
		t.Error("only the higher count is news")
	}
	if got := *stateOf(tracker).Step.Counted; got != 0.7 {
		t.Errorf("the count is %v", got)
	}
}

func TestStallsAreForgivenOnlyForRealHeadway(t *testing.T) {
	tracker := NewTracker(threeStepsAndADaemon)
	var stalls []int
	for _, fraction := range []float64{0.5, 0.2, 0.505, 0.6} {
		tracker.NoteStep(seen(fraction, 0), "")
		stalls = append(stalls, tracker.Stalled())
	}
	if !slices.Equal(stalls, []int{1, 2, 3, 1}) {
		t.Errorf("%v", stalls)
	}
}

func TestOnlyACheckpointTiesAStepToItsCard(t *testing.T) {
	tracker := NewTracker(threeStepsAndADaemon)
	move := func(card string, want bool) {
		t.Helper()
		if before, moved := tracker.MoveToCard(card); moved != want || (moved && before != "A100") {
			t.Errorf("to %q: from %q, moved: %v", card, before, moved)
		}
	}
	tracker.NoteStep(Observation{}, "A100")
	move("H100", false)
	tracker.NoteStep(Observation{Checkpointed: true}, "A100")
	tracker.NoteStep(Observation{Checkpointed: true}, "")
	move("A100", false)
	move("", false)
	move("H100", true)
	move("H100", false)
}

func TestAFinishedStepCountsAtOnce(t *testing.T) {
	tracker := NewTracker(&job.Job{Steps: []job.Step{{Weight: 1}, {Weight: 3}}})
	tracker.FinishStep()
	var now state.State
	if tracker.SaveTo(&now); now.Progress != 0.25 {
		t.Errorf("the progress is %g", now.Progress)
	}
}
