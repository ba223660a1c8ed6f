package conformance

import (
	"strings"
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
			// An app also stands still while it waits for a CPU, and that is run time.
			testkit.WaitFor(t, "Allot to hold the app", s.isHeld)
			held := time.Now()
			testkit.WaitFor(t, "every process to stand still", func() bool {
				return time.Since(held) > pause && s.Ledger.RanSince(time.Now().Add(-pause)) == 0
			})
			resumed := time.Now()
			c.send(task.Outer(), syscall.SIGCONT)
			testkit.WaitFor(t, "every process to run again", func() bool { return s.Ledger.RanSince(resumed) == testkit.FamilySize })

			s.Write("go", "")
			s.expectSuccess(task)
			if counted, most := s.Report().WallSeconds, time.Since(began)-pause/2; counted > most.Seconds() {
				t.Errorf("%.1f s counted as run time, of %v with a pause of %v", counted, time.Since(began), pause)
			}
		})
	}
}

// isHeld reports whether Allot has begun to freeze or stop the app.
func (s slot) isHeld() bool {
	for _, dir := range s.Cgroups() {
		if strings.HasPrefix(s.Read(dir+"/freezer.state"), "FR") || s.Read(dir+"/cgroup.freeze") == "1\n" { // FREEZING or FROZEN
			return true
		}
	}
	p, _ := testkit.Inspect(s.Ledger.Members()[0].PID)
	return p.State == "T"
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
