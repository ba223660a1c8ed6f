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
// A test that looks late finds only that more time has passed.
func (task *Task) ExpectCap(grant, seconds, slack float64) {
	const (
		// An app that is this many CPU seconds ahead must stand still after a few more statuses, which show that Allot has had its turn.
		farAhead, fewStatuses = 1.0, 3
		// Allot does not make the app pay back what it used while Allot could not run for 5 s.
		longSilence = 4 * time.Second
	)
	s := task.slot
	s.t.Helper()
	s.Favour()
	isHeld := task.watchHolds()
	began, before := time.Now(), s.usedSoFar()
	// last is the CPU time at the last look, and heldAt that at which the app was last seen to stand still.
	last, heldAt, wasHeld := -1.0, 0.0, false
	standsStillFrom, mustStandStill := math.MaxInt, false
	heard, heardAt, forgiven := 0, began, 0.0
	WaitFor(s.t, "the task to use its grant", func() bool {
		statuses, held := len(task.Statuses()), isHeld()
		used := s.Ledger.CPU() - before
		elapsed := time.Since(began).Seconds()
		if time.Since(heardAt) > longSilence {
			forgiven = max(forgiven, used-grant*elapsed)
		}
		if statuses > heard {
			heard, heardAt = statuses, time.Now()
		}
		allowed := grant*(elapsed+slack) + forgiven
		switch {
		case used > heldAt && heldAt > allowed:
			s.t.Fatalf("the app was let go after %.3f CPU seconds in %.2f s, with a grant of %g", heldAt, elapsed, grant)
		case used > last && used > allowed && mustStandStill:
			s.t.Fatalf("the app was not held back: %.3f CPU seconds in %.2f s, with a grant of %g", used, elapsed, grant)
		case held && wasHeld && used == last: // two looks, since its processes do not all stop at once
			heldAt = used
		}
		if used <= allowed+farAhead {
			standsStillFrom = math.MaxInt
		} else {
			standsStillFrom = min(standsStillFrom, len(task.Statuses())+fewStatuses)
		}
		last, wasHeld, mustStandStill = used, held, statuses >= standsStillFrom
		return used >= grant*seconds+forgiven && used <= allowed
	})
}

// usedSoFar returns the ledger's CPU time, with what its live processes have not entered yet. A thread enters
// its time only when it next runs, so the ledger of a crowd can be half a second behind.
func (s *Slot) usedSoFar() float64 {
	byClocks := 0.0
	for _, p := range s.Processes() {
		if p.Args[0] == FakeApp(s.t) {
			used, _ := p.CPUSeconds() // 0 if it has just ended
			byClocks += used
		}
	}
	return max(byClocks, s.Ledger.CPU()) // only the ledger knows the processes that have ended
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
