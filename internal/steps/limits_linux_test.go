package steps

import (
	"strings"
	"testing"

	"allot/cgroup"
	"allot/internal/job"
	"allot/internal/launch"
	"allot/internal/proc"
	"allot/internal/report"
)

// Any process takes more memory than this.
const tiny = 1000

func TestAStepThatOutgrowsItsMemoryIsKilledAloneAndMayRunAgain(t *testing.T) {
	b := newBench(t, job.Step{Command: shell(forever), Daemon: true}, job.Step{Command: shell("[ -e ran ] && exit; touch ran; " + forever)})
	b.startDaemons()
	b.start(1)
	b.untilFile("ran")
	b.limitMemory(tiny)
	b.awaitEnd()
	b.limitMemory(0)
	end := b.expect(Outgrew).Failure
	if b.end != nil || !end.Is(report.MemoryLimit) || !strings.Contains(end.Err.Error(), "(from the test)") || b.group.Count(proc.Everyone) != 1 {
		t.Errorf("the task's ending: %+v; the step's: %+v; left: %v", b.end, end, b.group.Processes())
	}
	b.start(1)
	b.expect(Finished)
}

func TestAHelperThatOutgrowsItsMemoryEndsTheTask(t *testing.T) {
	b := newBench(t)
	b.limitMemory(tiny)
	b.StartHelper(b.given, launch.Helper{Name: "unpacking", Spec: proc.Spec{Path: "/bin/sh", Args: []string{"sh", "-c", forever}}})
	if b.expect(Interrupted); !b.end.Is(report.MemoryLimit) || !strings.HasPrefix(b.end.Err.Error(), "unpacking ran out") {
		t.Errorf("%+v", b.end)
	}
}

func TestTheProcessLimitHoldsWithOrWithoutAStep(t *testing.T) {
	for _, daemon := range []bool{false, true} {
		t.Run(map[bool]string{false: "a step", true: "a daemon"}[daemon], func(t *testing.T) {
			b := newBench(t, job.Step{Command: shell("sleep 1000 & sleep 1000 & " + forever), Daemon: daemon})
			b.given.Job.MaxProcesses, b.given.Plan.CPUs = 2, 2
			if b.Replan(b.given, "the test"); daemon {
				b.startDaemons()
			} else {
				b.start(0)
			}
			b.until("all to be killed", func() bool { return b.end != nil && b.group.Count(proc.Everyone) == 0 })
			if !b.end.Is(report.ProcessLimit) || b.Enforce() != nil {
				t.Errorf("%+v, and then %+v", b.end, b.Enforce())
			}
		})
	}
}

func TestDaemonsThatOutgrowAWaitingTaskAreKilledAndStartAgain(t *testing.T) {
	b := newBench(t, job.Step{Command: shell(forever), Daemon: true})
	b.startDaemons()
	if b.Enforce() != nil || !b.daemons.anyWanted() {
		t.Fatal("a daemon within the limit was killed")
	}
	b.limitMemory(tiny)
	b.until("the daemon to die", func() bool { return b.group.Count(proc.Everyone) == 0 })
	b.expectLog("the daemons have passed the memory limit", 1)
	b.expectLog("is not restarted", 0)
	if b.end != nil || b.group.Breach() != cgroup.NoBreach || b.StopDaemons() {
		t.Errorf("ending %+v, breach %v", b.end, b.group.Breach())
	}
	if b.startDaemons(); b.group.Count(proc.Everyone) != 1 {
		t.Errorf("%v run", b.group.Processes())
	}
}
