package steps

import (
	"slices"
	"strings"
	"testing"
	"time"

	"allot/internal/boinc"
	"allot/internal/job"
	"allot/internal/launch"
	"allot/internal/proc"
	"allot/internal/progress"
	"allot/internal/report"
	"allot/internal/state"
)

func TestAStepEndsWithItsLeftoversButNotWithTheDaemons(t *testing.T) {
	b := newBench(t, job.Step{Command: shell(forever), Daemon: true}, job.Step{Name: "app", Command: shell("sleep 1000 &")})
	b.group.Suspend()
	if done, failure := b.StartDaemons(b.given); done || failure != nil || b.group.Count(proc.Everyone) != 0 {
		t.Fatalf("while paused: done %v, %+v", done, failure)
	}
	b.group.Resume()
	b.startDaemons()
	b.startDaemons()
	b.start(1)
	if o := b.expect(Finished); o.Index != 1 || b.group.Count(proc.Everyone) != 1 {
		t.Errorf("%+v leaves %v", o, b.group.Processes())
	}
	b.expectLog("step 2 (app) finished", 1)
	if !b.StopDaemons() {
		t.Fatal("there was no daemon to stop")
	}
	if b.expect(Finished); b.group.Count(proc.Everyone) != 0 || b.StopDaemons() {
		t.Errorf("%v are left", b.group.Processes())
	}
	b.expectLog("is not restarted", 0)
}

func TestADaemonThatFailsIsWarnedOfAndOneThatCannotStartEndsTheTask(t *testing.T) {
	b := newBench(t, job.Step{Command: shell("exit 3"), Daemon: true}, job.Step{Name: "db", Command: []job.Text{"./none"}, Daemon: true})
	if _, failure := b.StartDaemons(b.given); failure == nil || !strings.HasPrefix(failure.Err.Error(), "daemon 2 (db) failed") {
		t.Errorf("%+v", failure)
	}
	b.until("the warning", func() bool { return strings.Contains(b.log.String(), "exited with code 3, and is not restarted") })
}

func TestAFailureHasTheExitCodesOfItsJobsFormat(t *testing.T) {
	for name, c := range map[string]struct {
		command        []job.Text
		format         job.Format
		status, client int
		errors         []string
	}{
		"an exit code":     {shell("echo oops >&2; exit 3"), job.TOML, 3, boinc.ExitChildFailed, []string{"oops"}},
		"no program":       {[]job.Text{"./none"}, job.TOML, 127, boinc.ExitChildFailed, nil},
		"none, in job.xml": {[]job.Text{"./none"}, job.XML, 127, boinc.ExitWrapperFailed, nil},
		"not executable":   {[]job.Text{"./text"}, job.XML, 126, boinc.ExitCannotExecute, nil},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t, job.Step{Command: c.command, Streams: job.Streams{Stderr: "errors"}})
			b.given.Job.Format = c.format
			b.write("text", "")
			b.start(0)
			if end := b.expect(Failed).Failure; end.ProgramStatus != c.status || end.ClientCode != c.client || !slices.Equal(end.ErrorOutput, c.errors) {
				t.Errorf("%+v", end)
			}
		})
	}
}

func TestAHelpersLastLineIsTheCauseOfItsFailure(t *testing.T) {
	b := newBench(t)
	const cause = "cannot unpack: no space left on device"
	b.StartHelper(b.given, launch.Helper{Spec: proc.Spec{Path: "/bin/sh", Args: []string{"sh", "-c", "echo " + cause + " >&2; exit 1"}}})
	if o := b.expect(Failed); o.Step != nil || o.ExitCode != 1 || o.Failure.Err.Error() != cause || !o.Failure.DiskFull {
		t.Errorf("%+v with %+v", o, o.Failure)
	}
}

func TestTheTimeLimitCountsEarlierRuns(t *testing.T) {
	b := newBench(t, job.Step{Command: shell(forever), TimeLimit: time.Hour})
	b.StartStep(b.given, 0, state.Step{Seconds: 3599.99}, nil)
	if b.awaitEnd(); b.Observe().Seconds < 3600 {
		t.Errorf("it ended after %v s", b.Observe().Seconds)
	}
	b.expect(TimedOut)
}

func TestAStallIsDescribed(t *testing.T) {
	b := newBench(t, job.Step{Command: shell(forever), StallTimeout: 20 * time.Millisecond})
	b.start(0)
	if every, end := b.ObserveEvery(), b.expect(Stalled).Failure; every != 5*time.Millisecond || !end.Is(report.Stalled) {
		t.Errorf("looked at every %v; %+v", every, end)
	}
	b.expectLog("has made no progress", 1)
}

// slowUnits is a log on a slow disk.
type slowUnits struct{ *units }

func (u slowUnits) Count() int {
	time.Sleep(150 * time.Millisecond)
	return u.units.Count()
}

func TestAStepThatIsSlowToPrepareRuns(t *testing.T) {
	b := newBench(t, job.Step{Workers: &job.Workers{Units: 1, Command: shell("exit 0")}})
	b.StartStep(b.given, 0, state.Step{}, slowUnits{&units{total: 1, done: map[int]bool{}}})
	b.expect(Finished)
}

func TestAQueueRunsWhatIsLeftWithTheWorkersOfTheLatestPlan(t *testing.T) {
	workers := &job.Workers{Units: 4, Command: shell("touch ran${unit}; until [ -e go ]; do sleep 0.01; done")}
	b, log := newBench(t, job.Step{Workers: workers}), &units{total: workers.Units, done: map[int]bool{1: true}}
	b.StartStep(b.given, 0, state.Step{}, log)
	b.expectLog("with 1 unit already finished", 1)
	b.untilFile("ran0")
	if o := b.Observe(); o.Reading != (progress.Reading{Fraction: 0.25, Total: 4}) || o.Checkpointed || b.Activity().Workers != 1 {
		t.Errorf("%+v of %+v", o, b.Activity())
	}
	b.given.Plan.Steps[0].Workers = 3
	b.Replan(b.given, "the test")
	b.untilFile("ran3")
	b.write("go", "")
	if b.expect(Finished); log.Count() != 4 || !log.closed || exists("ran1") {
		t.Errorf("%+v; unit 1 ran again: %v", log, exists("ran1"))
	}
}
