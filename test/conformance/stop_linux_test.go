package conformance

import (
	"fmt"
	"regexp"
	"slices"
	"syscall"
	"testing"
	"time"

	"allot/internal/testkit"
)

const stubbornFamily = "ignore TERM ignore HUP" + testkit.Family

func TestNothingSurvives(t *testing.T) {
	t.Parallel()
	killed := testkit.Exit{Code: -1, Signal: syscall.SIGKILL}
	for name, c := range map[string]struct {
		end    func(*testkit.Task)
		exit   testkit.Exit
		reason string // empty: the last of Allot's processes may outlive the one that the client waits for
	}{
		"quit":          {(*testkit.Task).Quit, testkit.Exit{}, "quit"},
		"abort":         {(*testkit.Task).Abort, testkit.Exit{}, "aborted"},
		"SIGTERM":       {func(task *testkit.Task) { task.Outer().Signal(syscall.SIGTERM) }, testkit.Exit{Code: -1, Signal: syscall.SIGTERM}, "signal"},
		"dead client":   {(*testkit.Task).KillClient, killed, ""},
		"outer SIGKILL": {func(task *testkit.Task) { task.Outer().Kill() }, killed, ""},
		"inner SIGKILL": {func(task *testkit.Task) { task.Inner().Kill() }, killed, ""},
	} {
		for _, state := range []string{"running", "suspended"} {
			onEachBackend(t, name+"/"+state, func(t *testing.T, s slot) {
				s.Killable = name == "dead client"
				s.job(grace(time.Second), s.step(stubbornFamily+"rest inf"))
				task := s.Start()
				s.awaitMembers(testkit.FamilySize)
				if state == "suspended" {
					s.suspend(task)
				}
				c.end(task)
				if c.reason == "" {
					s.AwaitClean()
				}
				s.expectInterrupted(task, c.exit)
				s.AssertClean()
				if c.reason != "" && s.Report().EndReason != c.reason {
					t.Errorf("report %+v; want the reason %s", s.Report(), c.reason)
				}
			})
		}
	}
}

func TestTheLogNamesWhatIsKilledAfterAllotHasDied(t *testing.T) {
	t.Parallel()
	onEachBackend(t, "", func(t *testing.T, s slot) {
		s.job(s.step("fork 1 [ setsid rest inf ] rest inf"))
		task := s.Start()
		s.awaitMembers(2)
		killBoth(task.Outer(), task.Inner())
		task.Wait()

		task = s.Start()
		s.awaitMembers(4)
		task.Inner().Kill()
		task.Wait()
		s.AwaitClean()
		for _, line := range []string{`killed fakeapp \(.*\), which an earlier run`, `SIGKILL.* are killed: fakeapp \(2 processes\)`} {
			if !regexp.MustCompile(line).MatchString(s.log()) {
				t.Errorf("the log lacks %s:\n%s", line, s.log())
			}
		}
	})
}

func TestAStepLeavesNothingForTheNext(t *testing.T) {
	t.Parallel()
	onEachBackend(t, "", func(t *testing.T, s slot) {
		s.job(grace(time.Second), s.step(stubbornFamily+"await first"), s.step("write second yes await go"))
		task := s.Start()
		s.awaitMembers(testkit.FamilySize)
		family := s.Ledger.Members()
		s.Write("first", "")
		s.Await("second")
		if left := s.survivors(family); len(left) > 0 {
			t.Errorf("still alive: %v", left)
		}
		s.Write("go", "")
		s.expectSuccess(task)
	})
}

// survivors looks only in the slot, as a dead member's pid may be another test's by now.
func (s slot) survivors(members []testkit.Member) []testkit.Process {
	return slices.DeleteFunc(s.Processes(), func(p testkit.Process) bool {
		return !slices.ContainsFunc(members, func(m testkit.Member) bool { return m.PID == p.PID })
	})
}

func TestACrashFailsTheTaskAndLeavesNothing(t *testing.T) {
	t.Parallel()
	onEachBackend(t, "", func(t *testing.T, s slot) {
		s.job(s.step(testkit.Family+"raise SEGV"), s.step("write second yes"))
		expectMention(t, "the finish message", s.expectEnd(s.Start(), 195, "failed"), "SIGSEGV")
		s.expectFile("second", "")
	})
}

// expectRerun restarts a task whose first step appends to "starts" and ends once "go" exists.
func (s slot) expectRerun() {
	s.t.Helper()
	s.AssertClean()
	s.expectFile("second", "")
	s.Write("go", "")
	s.expectSuccess(s.Start())
	s.expectFile("starts", "first first")
	s.expectFile("second", "ran")
}

func TestAnAppSavesOnQuit(t *testing.T) {
	t.Parallel()
	// The save needs an answer from a worker, which must therefore still be alive and running.
	const saver = "onterm [ write question yes await answer write saved yes %s ] fork 1 [ await question write answer yes pause ] " +
		"append starts first %s await go"
	for name, c := range map[string]struct{ exit, load string }{
		"running":      {},
		"suspended":    {},
		"throttled":    {load: "fork 2 [ spin inf ]"},
		"then exits 1": {exit: "exit 1"},
	} {
		onEachBackend(t, name, func(t *testing.T, s slot) {
			if name == "throttled" {
				s.Init.NCPUs = 0.1
			}
			s.job(s.step(fmt.Sprintf(saver, c.exit, c.load)), s.step("append second ran"))
			task := s.Start()
			s.awaitMembers(2)
			s.Await("starts")
			switch name {
			case "suspended":
				s.suspend(task)
			case "throttled":
				s.awaitThrottling()
			}
			task.Quit()
			s.expectInterrupted(task, testkit.Exit{})
			s.expectFile("saved", "yes")
			s.expectRerun()
		})
	}
}

func TestTheChildOfAShellSavesToo(t *testing.T) {
	t.Parallel()
	onEachBackend(t, "", func(t *testing.T, s slot) {
		s.job(s.step("fork 1 [ onterm [ rest 0.3 write saved yes ] rest inf ] wait"))
		task := s.Start()
		s.awaitMembers(1)
		task.Quit()
		s.expectInterrupted(task, testkit.Exit{})
		s.expectFile("saved", "yes")
	})
}

func TestASmallGrantDoesNotCostTheSave(t *testing.T) {
	t.Parallel()
	onEachBackend(t, "", func(t *testing.T, s slot) {
		s.Init.NCPUs = 0.01 // at this rate the save would outlast the grace
		s.SpendPaceNotices()
		// The cap is lifted for the second half, which a crowded machine needs all of.
		s.job(grace(max(20*time.Second, slow(10*time.Second))), s.step("onterm [ spin 0.5 write saved yes ] beat 200 rest inf"))
		task := s.Start()
		s.awaitMembers(1)
		task.Quit()
		s.expectInterrupted(task, testkit.Exit{})
		s.expectFile("saved", "yes")
	})
}

func TestWaitForChildren(t *testing.T) {
	t.Parallel()
	onEachBackend(t, "", func(t *testing.T, s slot) {
		launcher := "fork 1 [ setsid fork 1 [ await go rest 0.2 append order child ] ] wait append order launcher"
		s.job(s.step(launcher, "wait_for_children = true"), s.step("append order second"))
		task := s.Start()
		s.Await("order")
		task.AwaitStatuses(2)
		s.Write("go", "")
		s.expectSuccess(task)
		s.expectFile("order", "launcher child second")
	})
}
