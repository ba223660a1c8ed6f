package conformance

import (
	"testing"
	"time"

	"allot/internal/testkit"
)

func TestSuspendAndResumeReachEveryProcess(t *testing.T) {
	t.Parallel()
	const lateForks = 24
	onEachBackend(t, "", func(t *testing.T, s slot) {
		s.job(s.step(testkit.Family + "beat 100 repeat 24 [ fork 1 [ setsid fork 1 [ rest inf ] ] rest 0.01 ] await go"))
		task := s.Start()
		for _, members := range []int{1, testkit.FamilySize + lateForks/2, testkit.FamilySize + lateForks} {
			s.awaitMembers(members)
			s.suspend(task)
			resumed := time.Now()
			task.Resume()
			testkit.WaitFor(t, "every process to run again", func() bool {
				return s.Ledger.RanSince(resumed) == len(s.Ledger.Members())
			})
		}
		s.Write("go", "")
		s.expectSuccess(task)
	})
}

func TestSuspendCatchesAProcessThatKeepsMoving(t *testing.T) {
	t.Parallel()
	// Each generation forks the next and exits, so any list of processes is stale at once.
	script := "rest inf"
	for range 150 {
		script = "rest 0.002 fork 1 [ " + script + " ]"
	}
	onEachBackend(t, "", func(t *testing.T, s slot) {
		s.job(s.step(script, "wait_for_children = true"))
		task := s.Start()
		s.awaitMembers(5)
		s.suspend(task)
		task.Resume()
		s.awaitMembers(151)
		task.Abort()
		s.expectInterrupted(task, testkit.Exit{})
		s.AssertClean()
	})
}

func TestTheThrottleDoesNotUndoASuspend(t *testing.T) {
	t.Parallel()
	onEachBackend(t, "", func(t *testing.T, s slot) {
		s.Init.NCPUs = 0.1
		s.job(s.step("fork 2 [ spin inf ] wait"))
		task := s.Start()
		s.awaitThrottling()
		s.suspend(task)
		testkit.WaitFor(t, "a pause longer than any that the throttle makes", func() bool {
			return s.Ledger.RanSince(time.Now().Add(-slow(3*time.Second))) == 0
		})
		task.Resume()
		s.expectCap(task, 0.1) // the pause has earned it nothing
	})
}

// awaitThrottling waits until a busy task has used more than its first burst.
func (s slot) awaitThrottling() {
	s.t.Helper()
	testkit.WaitFor(s.t, "the task to be throttled", func() bool { return s.Ledger.CPU() > 2.5*s.Init.NCPUs })
}
