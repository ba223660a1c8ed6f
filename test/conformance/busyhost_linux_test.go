package conformance

import (
	"fmt"
	"runtime"
	"testing"
	"time"

	"allot/internal/testkit"
)

// fillHost has the task start beside a stranger who takes every CPU, until the file "calm" is there.
// The two share a cgroup, so the stranger takes no more from other tests than any slot may.
func (s slot) fillHost() {
	s.Prelude = fmt.Sprintf("fork 1 [ fork 1 [ threads %d [ spin inf ] await calm exit 0 ] ] wait", 2*runtime.NumCPU())
}

func TestAWaitForACPUIsNotRunTime(t *testing.T) {
	notInGuest(t)
	testkit.Heavy(t, "it fills the host")
	t.Parallel()
	for _, limit := range []string{"stall_timeout", "time_limit"} {
		onEachBackend(t, limit, func(t *testing.T, s slot) {
			s.fillHost()
			s.job(s.step("threads 1 [ spin inf ] beat 500 await go write finished yes exit 0", limit+" = 3"))
			task := s.Start()
			testkit.WaitFor(t, "the step to start", func() bool { return len(s.Ledger.Members()) > 0 })
			time.Sleep(5 * time.Second)
			s.Write("go", "")
			s.Write("calm", "")
			task.Wait()
			s.AwaitClean()
			s.expectSuccess(task)
			s.expectFile("finished", "yes")
		})
	}
}

// As "tee" or "gzip" does behind a script, the child has a little work left when its program ends.
func TestAChildThatIsHeldBackMayFinishAfterItsProgram(t *testing.T) {
	notInGuest(t)
	t.Parallel()
	onEachBackend(t, "", func(t *testing.T, s slot) {
		s.Init.NCPUs = 0.05
		s.SpendPaceNotices()
		s.job(s.step("spin 0.15 fork 1 [ spin 0.05 write flushed yes ]"))
		s.expectSuccess(s.Start())
		s.expectFile("flushed", "yes")
	})
}

func TestAProgramThatHangsOnABusyHostStillStalls(t *testing.T) {
	testkit.Heavy(t, "it fills the host")
	s := anySlot(t)
	s.fillHost()
	s.job(s.step("pause", "stall_timeout = 1", "stall_restarts = 0"))
	task := s.Start()
	task.Wait()
	s.Write("calm", "")
	s.AwaitClean()
	s.expectEnd(task, 195, "stalled")
}
