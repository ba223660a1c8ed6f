package steps

import (
	"syscall"
	"testing"
	"time"

	"allot/internal/ending"
	"allot/internal/job"
	"allot/internal/report"
	"allot/internal/testkit"
)

var quit = &ending.Ending{Reason: report.Quit}

const deaf = "trap '' TERM; touch ready; " + forever

func TestAnInterruptedStepSavesAndIsNotFinishedThoughItExitsWell(t *testing.T) {
	b := newBench(t, job.Step{Command: shell("trap 'touch saved; exit 0' TERM; touch ready; while :; do sleep 0.01; done")})
	b.start(0)
	b.untilFile("ready")
	ctrlC := &ending.Ending{Reason: report.Signal, Signal: syscall.SIGINT}
	b.Interrupt(ctrlC, false)
	b.Interrupt(ctrlC, false)
	if b.expect(Interrupted); !exists("saved") {
		t.Error("it did not save")
	}
	b.expectLog("press Ctrl-C again", 1)
}

func TestASignalThatAllotWasTooLateToReadStillOverturnsAnExit(t *testing.T) {
	b := newBench(t, job.Step{Command: shell("exit 3")})
	b.start(0)
	b.Advance()
	testkit.WaitFor(t, "the exit", func() bool {
		for _, exit := range b.group.Reap() {
			b.Exited(exit)
		}
		return b.current.mainEnded
	})
	time.Sleep(300 * time.Millisecond) // longer than Allot waits before it believes an exit
	b.Advance()
	b.Interrupt(&ending.Ending{Reason: report.Signal, Signal: syscall.SIGTERM}, true)
	b.expect(Interrupted)
}

func TestAStepThatIsInterruptedBeforeItsFirstTurnNeverStarts(t *testing.T) {
	b := newBench(t, job.Step{Command: shell("touch ran")})
	b.start(0)
	b.Interrupt(quit, false)
	if b.expect(Interrupted); exists("ran") {
		t.Error("it ran")
	}
}

func TestAnAbortShortensTheGraceAndAKillEndsIt(t *testing.T) {
	b := newBench(t, job.Step{Command: shell(forever), Daemon: true}, job.Step{Command: shell(deaf)})
	b.startDaemons()
	b.start(1)
	b.untilFile("ready")
	b.group.Suspend() // stops the clock
	b.Interrupt(quit, false)
	afterQuit, _ := b.Advance()
	b.Interrupt(&ending.Ending{Reason: report.Aborted}, false)
	if afterAbort, _ := b.Advance(); afterQuit != time.Hour || afterAbort != abortGrace {
		t.Errorf("it may save for %v after a quit, and for %v after an abort", afterQuit, afterAbort)
	}
	b.Kill()
	if b.expect(Interrupted); b.StopDaemons() {
		t.Error("daemons that were killed are asked to stop")
	}
}

func TestAStepThatOutgrowsItsMemoryWhileItSavesIsKilled(t *testing.T) {
	b := newBench(t, job.Step{Command: shell(deaf)})
	b.start(0)
	b.untilFile("ready")
	b.Interrupt(quit, false)
	b.limitMemory(tiny)
	b.expect(Interrupted)
}

func TestASlowSaveGetsAWholeCPU(t *testing.T) {
	b := newBench(t, job.Step{Command: shell(deaf)})
	b.given.Plan.CPUs, b.given.Job.Grace = 0.1, 20*time.Millisecond
	b.start(0)
	if b.untilFile("ready"); b.capLifted {
		t.Fatal("the cap was lifted while the step worked")
	}
	b.Interrupt(quit, false)
	b.until("the cap to be lifted", func() bool { return b.capLifted })
}

func TestOurSIGTERMIsHeldBackLongerTheLikelierTheProgramHasHadOne(t *testing.T) {
	b := newBench(t)
	for _, c := range []struct {
		toEveryProcess, inBatchJob bool
		want                       time.Duration
	}{{false, true, broadcastTakes}, {true, false, time.Hour / 2}, {true, true, time.Hour}} {
		if b.given.Terms.InBatchJob = c.inBatchJob; b.ownSignalDelay(c.toEveryProcess) != c.want {
			t.Errorf("%+v: got %v", c, b.ownSignalDelay(c.toEveryProcess))
		}
	}
}
