package progress

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"
	"time"

	"pgregory.net/rapid"

	"allot/internal/job"
	"allot/internal/state"
	"allot/internal/testkit/seeded"
)

var app = []job.Text{"app"}

func restarted(t interface{ Fatal(...any) }, j *job.Job, text []byte) *Tracker {
	var saved state.State
	if err := json.Unmarshal(text, &saved); err != nil {
		t.Fatal(err)
	}
	tracker := NewTracker(j)
	tracker.Restore(saved)
	return tracker
}

// The program has a true position, and a checkpoint that may be older than Allot believes.
func TestProgressIsWhatWasSavedPlusThisRun(t *testing.T) {
	j := &job.Job{Steps: []job.Step{{Command: app, Weight: 1, CheckpointFile: "state"}}}
	seeded.Check(t, func(t *rapid.T) {
		tracker := NewTracker(j)
		var at, checkpoint, believed, shown, record float64
		restart := func() { at, shown = checkpoint, believed }
		t.Repeat(map[string]func(*rapid.T){
			"work": func(t *rapid.T) {
				at = min(1, at+rapid.Float64Range(0, 0.2).Draw(t, "gain"))
				o := seen(at, 0)
				if o.Checkpointed = rapid.Bool().Draw(t, "saves"); o.Checkpointed {
					checkpoint, believed = at, at
				}
				tracker.NoteStep(o, "")
				shown, believed, record = at, min(believed, at), max(record, at)
			},
			"say nothing": func(*rapid.T) { tracker.NoteStep(Observation{}, "") },
			"stall":       func(*rapid.T) { tracker.FallBack(); restart() },
			"quit": func(t *rapid.T) {
				now := stateOf(tracker)
				now.Prepared = true
				text, _ := json.Marshal(now)
				tracker = restarted(t, j, text)
				restart()
			},
			"go back to an older checkpoint": func(*rapid.T) { checkpoint /= 2; tracker.FallBack(); restart() },
			"lose the checkpoint":            func(*rapid.T) { checkpoint, believed = 0, 0; tracker.LoseCheckpoint(); restart() },
			"": func(t *rapid.T) {
				if now := stateOf(tracker); now.Progress != shown || now.Step.Fraction != shown || now.Step.Record() != record {
					t.Fatalf("got %v and %+v, want %v with a record of %v", now.Progress, now.Step, shown, record)
				}
			},
		})
	})
}

func TestAStateWithOneFigureKeepsItOnlyForAStepThatSaves(t *testing.T) {
	released := []byte(`{"version":1,"prepared":true,"shares":[1],"step":{"fraction":0.5},"progress":0.75}`)
	for name, c := range map[string]struct {
		step job.Step
		want float64
	}{
		"a checkpoint": {job.Step{Command: app, CheckpointFile: "state"}, 0.75},
		"a queue":      {job.Step{Workers: &job.Workers{Units: 2, Command: app}}, 0.75},
		"neither":      {job.Step{Command: app}, 0.5},
	} {
		now := stateOf(restarted(t, &job.Job{Steps: []job.Step{{}, c.step}}, released))
		if now.Progress != c.want || now.Step.Record() != 0.5 {
			t.Errorf("%s: got %v and %+v, want %v", name, now.Progress, now.Step, c.want)
		}
	}
}

func TestOnlyAQueueGoesBackWithinARun(t *testing.T) {
	queue := job.Step{Workers: &job.Workers{Units: 10, Command: app}}
	for want, step := range map[float64]job.Step{0.5: {Command: app}, 0.4: queue} {
		tracker := NewTracker(&job.Job{Steps: []job.Step{step}})
		tracker.NoteStep(seen(0.5, 10), "")
		tracker.NoteStep(seen(0.4, 10), "")
		if got := stateOf(tracker).Progress; got != want {
			t.Errorf("got %v, want %v", got, want)
		}
	}
}

func TestRepeatedWorkForgivesNoStall(t *testing.T) {
	tracker := NewTracker(threeStepsAndADaemon)
	for i, fraction := range []float64{0.5, 0.1, 0.5, 0.1, 0.5} {
		tracker.NoteStep(seen(fraction, 0), "")
		if stalls := tracker.Stalled(); stalls != i+1 {
			t.Fatalf("stall %d counts as %d", i+1, stalls)
		}
		tracker.FallBack()
	}
}

func TestAnEarlierRunsReportIsPassedOver(t *testing.T) {
	for text, want := range map[string]float64{"": 0, "0.8\nrestarting\n": 0, "0.8\n0.05\n": 0.05, "0.8\n": 0.8, "0.9\n": 0.9} {
		f := File{Path: filepath.Join(t.TempDir(), "progress")}
		err := os.WriteFile(f.Path, []byte("0.8\n"), 0o600)
		if err == nil {
			err = os.Chtimes(f.Path, time.Time{}, time.Now().Add(-time.Hour))
		}
		if f.SkipEarlierRun(); err == nil && text != "" {
			err = os.WriteFile(f.Path, []byte(text), 0o600)
		}
		if got, ok, _ := f.Read(false); err != nil || got.Fraction != want || ok != (want > 0) {
			t.Errorf("after writing %q: got %v, want %v; %v", text, got, want, err)
		}
	}
}

func TestTheClientGetsNoFractionThatALongSilentStepWouldHold(t *testing.T) {
	short, long, counting := job.Step{Command: app, Weight: 1}, job.Step{Command: app, Weight: 99}, job.Step{Command: app, Weight: 99, ProgressFile: "done"}
	for name, c := range map[string]struct {
		steps          []job.Step
		finished       int
		fraction, want float64
	}{
		"unpacking":                   {[]job.Step{counting}, 0, 0, 0},
		"one step that reports":       {[]job.Step{long}, 0, 0.001, 0.001},
		"before a long silent step":   {[]job.Step{short, long}, 0, 0.5, 0},
		"in it":                       {[]job.Step{short, {Daemon: true}, long}, 2, 0, 0},
		"it reports after all":        {[]job.Step{short, long}, 1, 1, 1},
		"after it":                    {[]job.Step{{}, long, short}, 2, 0, 0.99},
		"before one that will report": {[]job.Step{short, counting}, 0, 0.5, 0.005},
		"until it does":               {[]job.Step{short, counting}, 1, 0, 0},
		"equal steps":                 {[]job.Step{short, short}, 1, 0, 0.5},
	} {
		now := state.State{Progress: 0.015, Shares: make([]float64, c.finished), Step: state.Step{Fraction: c.fraction}}
		if got := ForPrediction(&job.Job{Steps: c.steps}, now); got != c.want {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}
