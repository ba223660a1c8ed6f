package conformance

import (
	"fmt"
	"math"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"allot/internal/testkit"
)

// awaitLockedOut returns once a start has found the slot taken, and has had time to go on all the same.
func (s slot) awaitLockedOut() {
	s.t.Helper()
	testkit.WaitFor(s.t, "the task to find the lock", func() bool { return strings.Contains(s.Stderr(), "waiting for an earlier run") })
	time.Sleep(time.Second)
}

func TestATaskWaitsForTheSlotLockAndHoldsIt(t *testing.T) {
	s := anySlot(t)
	s.job(s.step("write ran yes await go"))
	s.Write("boinc_lockfile", "")
	lock, err := os.OpenFile(s.Path("boinc_lockfile"), os.O_RDWR, 0)
	testkit.Check(t, err)
	defer lock.Close()
	testkit.Check(t, unix.FcntlFlock(lock.Fd(), unix.F_SETLK, &unix.Flock_t{Type: unix.F_WRLCK}))
	task := s.Start()
	s.awaitLockedOut()
	s.expectFile("ran", "")

	testkit.Check(t, unix.FcntlFlock(lock.Fd(), unix.F_SETLK, &unix.Flock_t{Type: unix.F_UNLCK}))
	s.Await("ran")
	holder := unix.Flock_t{Type: unix.F_WRLCK}
	testkit.Check(t, unix.FcntlFlock(lock.Fd(), unix.F_GETLK, &holder))
	if holder.Type != unix.F_WRLCK {
		t.Error("the running task holds no lock")
	}
	s.Write("go", "")
	s.expectSuccess(task)
}

func TestASecondStartLeavesTheFirstAlone(t *testing.T) {
	s := anySlot(t)
	s.job(s.step("append starts first" + testkit.Family + "await go"))
	first := s.Start()
	s.awaitMembers(testkit.FamilySize)
	second := s.Start()
	s.awaitLockedOut()
	second.Outer().Kill()
	second.Wait()
	expectUntouched(t, s.Ledger)
	s.Write("go", "")
	first.Wait()
	s.AwaitClean()
	s.expectFile("starts", "first")
}

func TestTheLastStatusIsNeverLost(t *testing.T) {
	notInGuest(t)
	t.Parallel()
	for name, poll := range map[string]time.Duration{"the real cadence": time.Second, "a client that reads only after the exit": time.Hour} {
		t.Run(name, func(t *testing.T) {
			s := anySlot(t)
			s.Poll = poll
			s.job(s.step("rest 1.2 spin 0.3"))
			task := s.Start()
			message := s.expectSuccess(task)
			if last := task.Last(); last.CPU < 0.3 || last.Fraction != 1 || math.Abs(last.Fpops/s.Init.FpopsEstimate-1) > 1e-5 {
				t.Errorf("the last status is %s", last.Text)
			}
			expectMention(t, "the finish message", message, "credit estimate 100")
		})
	}
}

func TestCheckpointTimeMovesOnlyWhenWorkIsSaved(t *testing.T) {
	s := anySlot(t)
	s.job(
		s.step("spin 0.2 write progress 0.5 await more spin 0.2 write spun yes rest inf",
			"checkpoint_file = 'checkpoint'", "progress_file = 'progress'"))
	expectCheckpoint := func(task *testkit.Task, want float64) {
		t.Helper()
		if got := task.AwaitStatuses(2).CheckpointCPU; math.Abs(got-want) > 1e-5 {
			t.Fatalf("checkpoint_cpu_time is %g, want %g", got, want)
		}
	}
	task := s.Start()
	s.Await("progress")
	expectCheckpoint(task, 0)

	// By renaming, as a file that is made and then filled may be seen to change twice.
	s.Write("draft", "saved")
	testkit.Check(t, os.Rename(s.Path("draft"), s.Path("checkpoint")))
	saved := task.AwaitStatus("the checkpoint", func(status testkit.Status) bool { return status.CheckpointCPU >= 0.19 }).CheckpointCPU
	s.Write("more", "")
	s.Await("spun")
	expectCheckpoint(task, saved)

	// Neither a quit that saves nothing nor the sight of an old file is a checkpoint.
	task.Quit()
	s.expectInterrupted(task, testkit.Exit{})
	task = s.Start()
	expectCheckpoint(task, saved)
}

func TestProgressAndCPUTimeSurviveARestart(t *testing.T) {
	s := anySlot(t)
	s.job(
		s.step("append starts first spin 0.2"),
		s.step("await go spin 0.2 write progress 1/2 write checkpoint saved await end write progress 2/2",
			"progress_file = 'progress'", "checkpoint_file = 'checkpoint'"))
	s.Write("go", "")
	task := s.Start()
	task.AwaitStatus("a checkpoint in the second step", func(status testkit.Status) bool {
		return status.Fraction >= 0.75 && status.CheckpointCPU >= 0.39
	})
	task.Quit()
	s.expectInterrupted(task, testkit.Exit{})
	saved := task.Last().CheckpointCPU

	testkit.Check(t, os.Remove(s.Path("go"))) // so the app has not said where it is
	task = s.Start()
	task.AwaitStatuses(2)
	s.Write("end", "")
	s.Write("go", "")
	s.expectSuccess(task)
	s.expectFile("starts", "first")
	for _, status := range task.Statuses() {
		if status.Fraction < 0.75 || status.CPU < saved-1e-5 {
			t.Errorf("after a restart from 75%% and %g s: %s", saved, status.Text)
		}
	}
	if total := task.Last().CPU; total < saved+0.19 || total > s.Ledger.CPU()+0.1 {
		t.Errorf("reported %g s in all; the app used %g s", total, s.Ledger.CPU())
	}
}

func TestACutShortInitDataNeverGivesAWrongGrant(t *testing.T) {
	notInGuest(t)
	t.Parallel()
	for _, cutAfter := range []string{"", "<app_init_data>\n", "<ncpus>0.2", "<m_nbytes>8"} {
		cut := func(data testkit.InitData) string {
			return data.XML()[:strings.Index(data.XML(), cutAfter)+len(cutAfter)]
		}
		t.Run(fmt.Sprintf("at the start/%q", cutAfter), func(t *testing.T) {
			s := anySlot(t)
			s.Init.NCPUs = 0.25
			s.job(s.step("write early $ALLOT_CPUS await go"), s.step("write grant $ALLOT_CPUS"))
			task := s.StartWithInit(cut)
			s.Await("early")
			expectMention(t, "the log", s.log(), "init_data.xml")
			if strings.Contains(cut(s.Init), "</ncpus>") {
				s.expectFile("early", "0.25")
			} else {
				s.expectFile("early", "1")
				expectMention(t, "the log", s.log(), "unknown")
			}

			s.WriteInit() // the client was only in the middle of writing it
			task.AwaitStatuses(2)
			s.Write("go", "")
			s.expectSuccess(task)
			s.expectFile("grant", "0.25")
		})
		t.Run(fmt.Sprintf("on rereading/%q", cutAfter), func(t *testing.T) {
			s := anySlot(t)
			s.Init.NCPUs = 0.25
			s.job(s.step("alloc 5 await go"), s.step("write grant $ALLOT_CPUS"))
			task := s.Start()
			s.awaitMembers(1)
			s.Write("init_data.xml", cut(s.Init))
			task.Send("<reread_app_info/>")
			testkit.WaitFor(t, "the task to read the message", task.Delivered)
			task.AwaitStatuses(1)
			s.Write("go", "")
			s.expectSuccess(task)
			s.expectFile("grant", "0.25")
		})
	}
}

func TestSoftLinksLeadToTheProjectsFiles(t *testing.T) {
	s := anySlot(t)
	s.Write(s.Link("in", "input_1"), "science\n")
	printed, written := s.Link("printed", "result_0"), s.Link("written", "result_1")
	s.job(s.step("write ${file:written} more exec cat", "stdin = 'in'", "stdout = 'printed'"))
	s.expectSuccess(s.Start())
	s.expectFile(printed, "science")
	s.expectFile(written, "more")
}

func TestProgressThatAKilledRunMissedStillEarnsCredit(t *testing.T) {
	s := anySlot(t)
	s.job("[[step]]", `command = ["sh", "app.sh"]`, "checkpoint_file = 'checkpoint'")
	s.Write("app.sh", `test -e finished && exit
echo 1/2 >"$ALLOT_PROGRESS_FILE"; echo 1 >checkpoint
until test -e go; do sleep 0.05; done
echo 2/2 >"$ALLOT_PROGRESS_FILE"; echo yes >finished
`)
	task := s.Start()
	task.AwaitStatus("half of the work to be saved", func(status testkit.Status) bool {
		return status.Fraction == 0.5 && status.CheckpointCPU > 0
	})
	inner := task.Inner()
	inner.Signal(syscall.SIGSTOP)
	s.Write("go", "")
	s.Await("finished")
	inner.Kill()
	task.Wait()

	// The app finds nothing left to do, and so reports nothing.
	expectMention(t, "the finish message", s.expectSuccess(s.Start()), "credit estimate 100")
}
