package usage

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rs/zerolog"

	"allot/gpu"
	"allot/internal/job"
	"allot/internal/profile"
	"allot/internal/state"
	"allot/internal/terms"
	"allot/internal/testkit"
)

var twoSteps = &job.Job{File: "job.toml", Steps: []job.Step{{Name: "prepare"}, {Name: "train"}}}

func projectTerms(t *testing.T) *terms.Terms {
	return &terms.Terms{Name: terms.Name{App: "app"}, Folders: terms.Folders{Project: t.TempDir()}}
}

func loaded(given *terms.Terms, log zerolog.Logger) *History {
	h := NewHistory(twoSteps, log, func() {})
	h.Load(given, gpu.Assignment{})
	return h
}

func measurement(memory uint64) Measurement {
	return Measurement{Sample: profile.Sample{MainMemory: memory, Seconds: 1}, memory: state.Memory{Main: memory}}
}

// store reads the steps meanwhile, as a task's loop does, so that -race sees a write to them.
func store(t *testing.T, h *History) {
	t.Helper()
	h.Flush()
	testkit.WaitFor(t, "the profile to be written", func() bool {
		for _, step := range h.Steps() {
			step.Typical()
		}
		h.Collect()
		return !h.Busy()
	})
}

func TestALaterTaskKnowsWhatWasLearned(t *testing.T) {
	given := projectTerms(t)
	for task := range 3 {
		h := loaded(given, zerolog.Nop())
		if steps := h.Steps(); len(steps[0].Samples) != 0 || len(steps[1].Samples) != task || (task > 0 && steps[1].Typical().MainMemory != 5e6) {
			t.Fatalf("after %d tasks: %+v", task, steps)
		}
		h.Learn(0, measurement(0)) // it ended before it was looked at
		h.Learn(1, measurement(5e6))
		store(t, h)
		if store(t, h); len(h.Steps()[1].Samples) != task {
			t.Fatalf("the running task's own figures changed: %+v", h.Steps())
		}
	}
}

func TestWithLearningOffAStepIsMeasuredButNothingIsWritten(t *testing.T) {
	given := projectTerms(t)
	given.NoLearning = true
	h := loaded(given, zerolog.Nop())
	before := h.Measured()
	h.Learn(1, measurement(5e6))
	store(t, h)
	if files, _ := os.ReadDir(given.Folders.Project); len(files) > 0 || before != "" || !strings.Contains(h.Measured(), "train") {
		t.Errorf("wrote %v, and measured %q, then %q", files, before, h.Measured())
	}
}

func TestAProfileThatCannotBeWrittenIsWarnedOfOnce(t *testing.T) {
	var log strings.Builder
	given := projectTerms(t)
	h := loaded(given, zerolog.New(&log))
	testkit.Check(t, os.WriteFile(filepath.Join(given.Folders.Project, "allot_profiles"), nil, 0o666))
	for step := range twoSteps.Steps {
		h.Learn(step, measurement(5e6))
		store(t, h)
	}
	if strings.Count(log.String(), "cannot keep") != 1 {
		t.Errorf("logged %q", &log)
	}
}

func TestTheMemoryOfThreadsIsNotCountedTwice(t *testing.T) {
	step := &job.Step{Memory: 100, Workers: &job.Workers{Memory: 10}}
	for name, c := range map[string]struct {
		earlier      uint64
		outgrown     state.Outgrown
		main, worker uint64
	}{
		"as declared":          {0, state.Outgrown{}, 460, 0},
		"as earlier tasks saw": {50, state.Outgrown{}, 300, 50},
		"no more than it used": {900, state.Outgrown{}, 0, 125},
		"after a retry":        {0, state.Outgrown{MostWorkers: 4, WorkerMemory: 60}, 100, 100},
	} {
		m := Measurement{Sample: profile.Sample{MainMemory: 500}, memory: state.Memory{Workers: 4, Main: 500}, outgrown: c.outgrown}
		if main, worker := divideAmongThreads(m, step, c.earlier); main != c.main || worker != c.worker {
			t.Errorf("%s: main %d and a worker %d, want %d and %d", name, main, worker, c.main, c.worker)
		}
	}
}
