package testkit

import (
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// ExpectCap watches a busy app use some seconds of its grant, and fails the test if the app is let
// past that grant. It may be ahead by slack, in seconds of the grant too.
//
// On a busy machine Allot may get its turn late, and the app then overspends through no fault of
// Allot's. So the app is judged each time that it is let go: by then all must have been paid back.
// A test that looks late finds only that more time has passed, so load cannot fail this check.
func (task *Task) ExpectCap(grant, seconds, slack float64) {
	s := task.slot
	s.t.Helper()
	s.Favour()
	isHeld := task.watchHolds()
	began, spent := time.Now(), s.watchCPU()
	// The ledger moves only while the app's own code runs. A pause costs CPU time too, so a clock cannot tell that.
	last, wasHeld := -1.0, false
	heldAt, usedWhenHeld := 0.0, 0.0 // the ledger and the CPU time at which the app was last seen to stand still
	// An app that is far ahead must stand still once Allot has sent a few more statuses, and so has had its turn.
	const farAhead, fewStatuses = 1.0, 3 // the first in CPU seconds
	standsStillFrom, mustStandStill := math.MaxInt, false
	WaitFor(s.t, "the task to use its grant", func() bool {
		statuses, held, ledger, used := len(task.Statuses()), isHeld(), s.Ledger.CPU(), spent()
		elapsed := time.Since(began).Seconds()
		allowed := grant * (elapsed + slack)
		switch {
		case ledger > heldAt && usedWhenHeld > allowed:
			s.t.Fatalf("the app was let go after %.3f CPU seconds in %.2f s, with a grant of %g", usedWhenHeld, elapsed, grant)
		case ledger > last && mustStandStill && used > allowed:
			s.t.Fatalf("the app was not held back: %.3f CPU seconds in %.2f s, with a grant of %g", used, elapsed, grant)
		case held && wasHeld && ledger == last: // two looks, since its processes do not all stop at once
			heldAt, usedWhenHeld = ledger, used
		}
		if used <= allowed+farAhead {
			standsStillFrom = math.MaxInt
		} else {
			standsStillFrom = min(standsStillFrom, len(task.Statuses())+fewStatuses)
		}
		last, wasHeld, mustStandStill = ledger, held, statuses >= standsStillFrom
		return used >= grant*seconds && used <= allowed
	})
}

// watchCPU returns a function that gives the CPU seconds that the slot's fakeapp has used from now on. The ledger
// alone would not do: a thread enters its time only when it next runs, so a crowd brings old time in late.
func (s *Slot) watchCPU() func() float64 {
	program := FakeApp(s.t)
	alive := slices.DeleteFunc(s.Processes(), func(p Process) bool { return p.Args[0] != program })
	total := func() float64 {
		byClocks := 0.0
		for _, p := range alive {
			byClocks += p.cpuSeconds()
		}
		return max(byClocks, s.Ledger.CPU()) // only the ledger knows the processes that have come or gone
	}
	before := total()
	return func() float64 { return total() - before }
}

// watchHolds returns a function that reports whether the app is stopped or frozen. Under a quota it is
// always true, since the kernel does not show when it holds the app.
func (task *Task) watchHolds() func() bool {
	s, inner := task.slot, task.Inner()
	var programs []Process
	WaitFor(s.t, "the app to start", func() bool {
		programs = slices.DeleteFunc(s.Processes(), func(p Process) bool { return p.Parent != inner.PID })
		return len(programs) > 0
	})
	cgroups := s.Cgroups()
	return func() bool {
		for _, dir := range cgroups {
			for name, free := range map[string]string{"cpu.cfs_quota_us": "-1", "cpu.max": "max", "cgroup.freeze": "0"} {
				if text, err := os.ReadFile(filepath.Join(dir, name)); err == nil && !strings.HasPrefix(string(text), free) {
					return true
				}
			}
		}
		return slices.ContainsFunc(programs, func(p Process) bool { p, _ = Inspect(p.PID); return p.State == "T" })
	}
}
