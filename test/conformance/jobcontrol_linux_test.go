package conformance

import (
	"syscall"
	"testing"
	"time"

	"allot/internal/testkit"
)

// Grid Engine suspends a job with SIGSTOP to its process group, and a terminal with SIGTSTP.
func TestTheTaskIsSuspendedWhileTheOuterProcessIsStopped(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		send func(testkit.Process, syscall.Signal)
		stop syscall.Signal
	}{
		"SIGSTOP to the group":   {testkit.Process.SignalGroup, syscall.SIGSTOP},
		"SIGSTOP to the process": {testkit.Process.Signal, syscall.SIGSTOP},
		"Ctrl-Z":                 {testkit.Process.SignalGroup, syscall.SIGTSTP},
	} {
		onEachBackend(t, name, func(t *testing.T, s slot) {
			s.job(s.step(testkit.Family + "await go"))
			began := time.Now()
			task := s.Start()
			s.awaitMembers(testkit.FamilySize)

			pause := slow(2 * time.Second)
			c.send(task.Outer(), c.stop)
			testkit.WaitFor(t, "every process to stand still", func() bool { return s.Ledger.RanSince(time.Now().Add(-pause)) == 0 })
			resumed := time.Now()
			c.send(task.Outer(), syscall.SIGCONT)
			testkit.WaitFor(t, "every process to run again", func() bool { return s.Ledger.RanSince(resumed) == testkit.FamilySize })

			s.Write("go", "")
			s.expectSuccess(task)
			// The processes' last signs of life came a beat or so before the pause.
			if counted, most := s.Report().WallSeconds, time.Since(began)-pause/2; counted > most.Seconds() {
				t.Errorf("%.1f s counted as run time, of %v with a pause of %v", counted, time.Since(began), pause)
			}
		})
	}
}

func TestATaskThatIsKilledWhileItsGroupIsStoppedLeavesNothing(t *testing.T) {
	t.Parallel()
	onEachBackend(t, "", func(t *testing.T, s slot) {
		s.job(s.step(testkit.Family + "rest inf"))
		task := s.Start()
		s.awaitMembers(testkit.FamilySize)
		task.Outer().SignalGroup(syscall.SIGSTOP)
		testkit.WaitFor(t, "every process to stand still", func() bool { return s.Ledger.RanSince(time.Now().Add(-slow(time.Second))) == 0 })
		task.Outer().SignalGroup(syscall.SIGKILL)
		task.Wait()
		s.AwaitClean()
	})
}
