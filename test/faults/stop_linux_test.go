package faults

import (
	"flag"
	"fmt"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"allot/internal/testkit"
)

var stopFor = flag.Duration("stop", 15*time.Second, "how long Allot is stopped")

// A real suspend also stops the monotonic clock. SIGSTOP, a paused container and Windows' sleep do not.
func TestStoppedForLong(t *testing.T) {
	t.Parallel()
	for _, backend := range []testkit.Backend{testkit.Signals, testkit.Cgroup1} {
		for _, who := range []string{"wrapper", "everybody"} {
			// Time in which a task is held back never counts, so only a free one shows a false stall.
			for name, grant := range map[string]float64{"throttled": 0.02, "free": 1} {
				t.Run(fmt.Sprint(backend, " ", who, " ", name), func(t *testing.T) {
					t.Parallel()
					slot{testkit.NewSlot(t, backend), t}.stopAndContinue(who == "everybody", grant)
				})
			}
		}
	}
}

func (s slot) stopAndContinue(everybody bool, grant float64) {
	throttled, round := grant < 1, "rest 0.2"
	if throttled {
		round = "spin 0.005 rest 0.04"
	}
	limit := *stopFor * 9 / 10
	s.Init.NCPUs = grant
	s.SpendPaceNotices()
	s.job(s.step("fork 1 [ count 100000 [ "+round+" ] ] beat 200 await end write out complete",
		fmt.Sprintf("stall_timeout = '%v'\ntime_limit = '%v'", limit*8/10, limit)))
	// With no pid to look at, Allot has only the heartbeats to tell that the client lives.
	task := s.StartWithInit(func(init testkit.InitData) string {
		return regexp.MustCompile(`<client_pid>\d+`).ReplaceAllString(init.XML(), "<client_pid>0")
	})
	task.AwaitStatus("some progress", func(status testkit.Status) bool { return status.Fraction > 0 && (!throttled || status.CPU > 2*grant) })

	signal := func(sig syscall.Signal, wrapper, app bool) {
		for _, p := range s.Processes() {
			if isWrapper := p.PID == task.PID || p.Args[0] == "allot:task"; (isWrapper && wrapper) || (!isWrapper && app) {
				p.Signal(sig)
			}
		}
	}
	task.Asleep.Store(everybody)
	signal(syscall.SIGSTOP, true, false)
	// The throttle may be holding the app. It has most to pay back if not.
	signal(map[bool]syscall.Signal{true: syscall.SIGSTOP, false: syscall.SIGCONT}[everybody], false, true)
	time.Sleep(*stopFor)
	signal(syscall.SIGCONT, true, true)
	woke := time.Now()
	task.Asleep.Store(false)

	task.AwaitStatus("a status", func(status testkit.Status) bool { return status.At.After(woke.Add(time.Second / 2)) })
	if cpu := s.Ledger.CPU(); throttled { // package cgroup checks the rate, on a simulated clock
		testkit.WaitFor(s.t, "the app to run again", func() bool { return task.Exited() || s.Ledger.CPU() > cpu+4*grant })
	}
	s.Write("end", "")
	s.expectSuccess(task)
	s.expectFile("out", "complete")
	if log := s.Stderr(); strings.Contains(log, "no progress") || strings.Contains(log, "reached its time limit") {
		s.t.Error("the stop counted as run time")
	}
}

func TestASuspendedTaskStaysSoWhenEverybodyIsContinued(t *testing.T) {
	s := newSlot(t)
	s.job(s.step("await end"))
	task := s.Start()
	task.AwaitStatus("a status", func(testkit.Status) bool { return true })
	task.Suspend()
	standsStill := func() bool { return task.Delivered() && s.Ledger.RanSince(time.Now().Add(-time.Second)) == 0 }
	testkit.WaitFor(t, "the app to stop", standsStill)
	for _, sig := range []syscall.Signal{syscall.SIGSTOP, syscall.SIGCONT} {
		for _, p := range s.Processes() {
			p.Signal(sig)
		}
	}
	continued := time.Now()
	testkit.WaitFor(t, "the app to stop again", func() bool { return time.Since(continued) > 2*time.Second && standsStill() })
	s.Write("end", "")
	task.Resume()
	s.expectSuccess(task)
}
