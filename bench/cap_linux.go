package main

import (
	"fmt"
	"os"
	"syscall"
	"time"

	"allot/internal/testkit"
)

const (
	firstBurst = 2 * time.Second // the task is held back by then
	sampling   = 10 * time.Millisecond
)

// A load is workers that never rest, and the CPUs granted to them.
type load struct {
	grant   float64
	workers int
}

func (l load) String() string { return fmt.Sprintf("%gx%d", l.grant, l.workers) }

// cpuCap measures CPU used / granted. Loads that together fit two CPUs run side by side.
func cpuCap(t *trial) {
	for round := range rounds(3, 170*time.Second) {
		inTurn(t, subjects(), func(t *trial, who subject) {
			if who != stock {
				sideBySide(t, []load{{0.1, 1}, {0.1, 64}, {0.5, 64}, {1, 4}}, who.holdTo)
			} else if round == 0 { // it takes all that there is
				inTurn(t, []load{{0.5, 64}}, who.holdTo)
			}
		})
	}
	inTurn(t, subjects(), func(t *trial, who subject) {
		if who != stock {
			inTurn(t, []load{{1.75, 64}}, who.holdTo)
		}
	})
	t.run("burst", func(t *trial) { firstLeads(t, []subject{signals}) })
}

func (who subject) holdTo(t *trial, l load) {
	s := who.slot(t, l.grant, fmt.Sprintf("fork %d [ spin inf ] wait", l.workers))
	task := s.Start()
	var used trace
	var wrapper []int
	var wrapperAtStart float64
	for used.span() < sized(15*time.Second, 4*time.Second) {
		if used.sample(s.Ledger); task.Exited() {
			t.Fatal("the task has ended")
		}
		if wrapper == nil && used.span() > 0 {
			wrapper = runningAs(s.Program, s.Processes())
			wrapperAtStart = cpuSeconds(t, wrapper)
		}
		t.sleep(sampling)
	}
	overhead := (cpuSeconds(t, wrapper) - wrapperAtStart) / used.span().Seconds()
	t.add("used", (used.rate()+overhead)/l.grant)
	t.add("app's share", used.rate()/l.grant)
	t.add("worst second", used.worstSecond()/l.grant)
}

// firstLead measures how far threads that all start at once get ahead of their grant before they are held.
func (who subject) firstLead(t *trial, threads int) {
	const grant = 0.3
	// Each thread blocks on opening the pipe, and its first reader wakes them all.
	s := who.slot(t, grant, fmt.Sprintf("threads %d [ write gate go spin inf ] rest 1 write ready yes pause", threads))
	testkit.Check(t, syscall.Mkfifo(s.Path("gate"), 0))
	testkit.Check(t, os.Chmod(s.Path("gate"), 0o666))
	s.Start()
	s.Await("ready")
	began, before, lead := time.Now(), s.Ledger.CPU(), 0.0
	gate, err := os.OpenFile(s.Path("gate"), os.O_RDWR, 0)
	testkit.Check(t, err)
	defer gate.Close()
	for time.Since(began) < 3*time.Second {
		lead = max(lead, s.Ledger.CPU()-before-grant*time.Since(began).Seconds())
		t.sleep(sampling)
	}
	t.add("lead", lead)
}

func firstLeads(t *trial, all []subject) {
	for range rounds(3, time.Minute) {
		inTurn(t, all, func(t *trial, who subject) { inTurn(t, []int{4, 1000}, who.firstLead) })
	}
}

type point struct {
	at  time.Time
	cpu float64
}

// A trace is a task's true CPU time, from just before its app first ran.
type trace []point

func (t *trace) sample(ledger *testkit.Ledger) {
	now := point{time.Now(), ledger.CPU()}
	if now.cpu == 0 {
		*t = nil
	}
	*t = append(*t, now)
}

func (t trace) span() time.Duration {
	if len(t) == 0 {
		return 0
	}
	return t[len(t)-1].at.Sub(t[0].at)
}

func (t trace) rate() float64 { return (t[len(t)-1].cpu - t[0].cpu) / t.span().Seconds() }

// worstSecond slides a window of one second along the trace.
func (t trace) worstSecond() (worst float64) {
	end := 0
	for start := range t {
		for end < len(t) && t[end].at.Sub(t[start].at) < time.Second {
			end++
		}
		if end < len(t) && t[start].at.Sub(t[0].at) >= firstBurst {
			worst = max(worst, t[start:end+1].rate())
		}
	}
	return worst
}
