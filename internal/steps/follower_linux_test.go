package steps

import (
	"testing"
	"time"

	"github.com/rs/zerolog"

	"allot/internal/job"
	"allot/internal/progress"
	"allot/internal/state"
)

func TestAProgressFileThatMayBeAnotherStepsIsDeleted(t *testing.T) {
	b := newBench(t, job.Step{})
	for name, c := range map[string]struct {
		step    job.Step
		format  job.Format
		earlier float64
		kept    bool
	}{
		"a first run":       {job.Step{ProgressFile: "done"}, job.TOML, 0, false},
		"a later run":       {job.Step{ProgressFile: "done"}, job.TOML, 0.1, true},
		"later, in job.xml": {job.Step{ProgressFile: "done"}, job.XML, 0.1, false},
		"the checkpoint":    {job.Step{ProgressFile: "done", CheckpointFile: "done"}, job.XML, 0, true},
		"Allot's own":       {job.Step{}, job.TOML, 0.1, false},
		"named by nothing":  {job.Step{ProgressFile: "${param:empty}"}, job.TOML, 0.1, false},
	} {
		b.given.Job.Steps[0], b.given.Job.Format = c.step, c.format
		path := progressFile(b.given, 0).Path
		b.write(path, "3/10\n")
		left := LeftProgress(b.given, 0)
		if follow(b.given, 0, state.Step{Fraction: c.earlier}, nil); exists(path) != c.kept || left.Fraction != 0.3 {
			t.Errorf("%s: kept: %v; it held %+v", name, !c.kept, left)
		}
	}
}

func TestEachWriteOfTheCheckpointIsReportedOnce(t *testing.T) {
	b := newBench(t, job.Step{Command: shell("echo last > state"), CheckpointFile: "state"})
	b.write("state", "old")
	b.start(0)
	b.expectLog("with a checkpoint in state", 1)
	old := b.Observe().Checkpointed
	b.write("state", "of this run")
	first, second := b.Observe().Checkpointed, b.Observe().Checkpointed
	if b.awaitEnd(); old || !first || second || b.Observe().Checkpointed {
		t.Errorf("an old file: %v; a write: %v, and again: %v; or else the step's end was reported", old, first, second)
	}
}

func TestACheckpointWrittenDuringALookKeepsItsProgress(t *testing.T) {
	b := newBench(t, job.Step{Command: shell(forever), CheckpointFile: "state", ProgressFile: "done"})
	b.start(0)
	b.write("done", "starting\n") // the warning about this comes just after the file is read
	b.Runner.log = b.Runner.log.Hook(zerolog.HookFunc(func(*zerolog.Event, zerolog.Level, string) {
		b.write("done", "0.5\n")
		b.write("state", "half")
	}))
	tracker := progress.NewTracker(b.given.Job)
	tracker.NoteStep(b.Observe(), "")
	tracker.NoteStep(b.Observe(), "")
	var now state.State
	if tracker.SaveTo(&now); now.Step.Fraction != 0.5 || *now.Step.Saved != 0.5 {
		t.Errorf("it is at %v, and has saved %v", now.Step.Fraction, *now.Step.Saved)
	}
}

func TestAPatternsLastMatchCountsOnceTheProgramHasEnded(t *testing.T) {
	b := newBench(t, job.Step{
		Command: shell("echo at 1/10; printf 'at 7/10'"), Streams: job.Streams{Stdout: "out"},
		ProgressPattern: `at (?P<done>\d+)/(?P<total>\d+)`,
	})
	b.start(0)
	if b.awaitEnd(); b.Observe().Reading != (progress.Reading{Fraction: 0.7, Total: 10}) {
		t.Errorf("%+v", b.Observe())
	}
}

func TestACheckpointResetsTheWatchdogOnlyForAProgramWithNoProgress(t *testing.T) {
	b := newBench(t, job.Step{Command: shell(forever), CheckpointFile: "state", ProgressFile: "done", StallTimeout: time.Hour})
	b.start(0)
	b.group.Suspend() // so that the clock moves only when the test moves it
	frozen := b.clock()
	for _, c := range []struct {
		file, text string
		resets     bool
	}{{"state", "1", true}, {"done", "0.5\n", true}, {"done", "0.50\n", false}, {"state", "22", false}, {"done", "0.4\n", true}} {
		earlier := frozen
		earlier.Work -= time.Minute
		b.current.run.Progressed(earlier)
		b.write(c.file, c.text)
		b.Observe()
		if wait, _ := b.Advance(); (wait == time.Hour) != c.resets {
			t.Errorf("after %q in %s, the watchdog has %v left", c.text, c.file, wait)
		}
	}
}
