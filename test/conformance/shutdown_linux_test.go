package conformance

import (
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"allot/internal/testkit"
)

func TestAShutdownSignalsEveryProcess(t *testing.T) {
	t.Parallel()
	for name, handler := range map[string]string{
		"the app saves":        "onterm [ write saved yes ]",
		"the app dies":         "",
		"the app is suspended": "onterm [ write saved yes ]",
	} {
		onEachBackend(t, name, func(t *testing.T, s slot) {
			s.job(s.step(handler+" append starts first"+testkit.Family+"await go"), s.step("append second ran"))
			var shutdown atomic.Pointer[func()]
			task, _ := s.StartTrapped(testkit.Waits, func(*testkit.Task, testkit.Call) {
				if act := shutdown.Load(); act != nil {
					(*act)()
				}
			})
			s.awaitMembers(testkit.FamilySize)
			task.AwaitStatuses(2)
			allot := []testkit.Process{task.Inner(), task.Outer()}
			app := slices.DeleteFunc(s.Processes(), func(p testkit.Process) bool { return p.PID == allot[0].PID || p.PID == allot[1].PID })
			if name == "the app is suspended" {
				s.suspend(task)
				terminate(append(app, allot...))
			} else {
				// The worst order: the app hears first and exits. Allot's own signal comes only when it is
				// already in the call that tells it of that exit, however slow the machine is.
				tellAllot := sync.OnceFunc(func() { terminate(allot) })
				main := s.mainProgram(app)
				shutdown.Store(new(func() {
					if _, alive := testkit.Inspect(main.PID); !alive {
						tellAllot()
					}
				}))
				terminate(app)
			}
			s.expectInterrupted(task, testkit.Exit{Code: -1, Signal: syscall.SIGTERM})
			if handler != "" {
				s.expectFile("saved", "yes")
			}
			s.expectRerun()
		})
	}
}

func terminate(processes []testkit.Process) {
	for _, p := range processes {
		p.Signal(syscall.SIGTERM)
	}
}

// mainProgram finds the first process of testkit.Family: the only one with a grandchild.
func (s slot) mainProgram(app []testkit.Process) testkit.Process {
	byPID := map[int]testkit.Process{}
	for _, p := range app {
		byPID[p.PID] = p
	}
	for _, p := range app {
		if grandparent, found := byPID[byPID[p.Parent].Parent]; found {
			return grandparent
		}
	}
	s.t.Fatalf("the main program is not among %v", app)
	return testkit.Process{}
}
