package main

import (
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"allot/internal/testkit"
)

// A promise is measured for every subject, in rounds.
type promise struct {
	name    string
	measure func(*trial, subject)
	arrange func(*trial, []subject, func(*trial, subject))
	rounds  int
	budget  time.Duration
}

func (p promise) String() string { return p.name }

func (t *trial) check(p promise) {
	for range rounds(p.rounds, p.budget) {
		p.arrange(t, subjects(), p.measure)
	}
}

// promises measures the rest of what confinement promises.
func promises(t *trial) {
	atOnce, inOrder := sideBySide[subject], inTurn[subject]
	mostlyAsleep := []promise{
		{"survivors", countSurvivors, atOnce, 3, 25 * time.Second},
		{"save", saveWhileSuspended, atOnce, 3, 25 * time.Second},
		{"sigterm", timeSIGTERM, atOnce, 3, 10 * time.Second},
		{"wss", reportSharedMemory, atOnce, 3, 25 * time.Second},
	}
	easilyDisturbed := []promise{
		{"suspend", func(t *trial, who subject) { timeSuspends(t, who, 28*time.Second) }, atOnce, 1, 0},
		{"slow disk", timeSuspendOnSlowDisk, atOnce, 9, 20 * time.Second},
		{"stops", countStops, atOnce, 3, 15 * time.Second},
		{"reported", compareReportedCPU, atOnce, 3, 50 * time.Second},
		{"age", ageOfReportedCPU, atOnce, 1, 0},
		{"memory", growPastLimit, inOrder, 3, 20 * time.Second},
		{"forks", forkPastLimit, inOrder, 3, 30 * time.Second},
	}
	sideBySide(t, mostlyAsleep, (*trial).check)
	inTurn(t, easilyDisturbed, (*trial).check)
}

// countStops watches an app that uses up to four fifths of its grant, in bursts.
func countStops(t *trial, who subject) {
	s := who.slot(t, 0.25, "fork 1 [ beat 100 rest inf ] beat 200 repeat 12 [ spin 0.05 rest 0.2 ] write done yes pause")
	s.Start()
	s.Await("done")
	t.add("count", float64(s.Ledger.Interruptions()))
}

// compareReportedCPU gives the last status's CPU time over the truth, for a second of work of each kind.
func compareReportedCPU(t *trial, who subject) {
	scripts := map[string]string{
		"user":            "spin 1",
		"system":          "syscalls 1",
		"short-lived":     "repeat 10 [ fork 1 [ spin 0.1 ] wait ]",
		"SIGCHLD ignored": "ignore CHLD repeat 10 [ fork 1 [ spin 0.1 ] wait ]",
		"detached":        "fork 1 [ setsid fork 1 [ spin 1 write spun yes pause ] ] beat 100 await spun",
	}
	sideBySide(t, slices.Collect(maps.Keys(scripts)), func(t *trial, kind string) {
		s := who.slot(t, 1.5, scripts[kind])
		s.Poll = 2 * sampling
		freeCPUs <- struct{}{}
		release := sync.OnceFunc(func() { <-freeCPUs })
		defer release()
		task := s.Start()
		testkit.WaitFor(t, "the work to be done", func() bool { return s.Ledger.CPU() >= 1 })
		release() // the stock wrapper sleeps for seconds before it exits
		awaitSuccess(t, task)
		t.add("ratio", task.Last().CPU/s.Ledger.CPU())
	})
}

// freeCPUs admits one busy task for each CPU. In a queue for one, a short-lived child would live long.
var freeCPUs = make(chan struct{}, runtime.NumCPU())

// ageOfReportedCPU gives the age of each reported CPU time at the moment when the next replaces it.
func ageOfReportedCPU(t *trial, who subject) {
	s := who.slot(t, 1, "repeat inf [ spin 0.003 rest 0.007 ]")
	s.Poll = sampling
	task := s.Start()
	var truth trace
	var reported float64
	for truth.span() < 13*time.Second { // the stock wrapper measures every 10 s
		if truth.sample(s.Ledger); task.Exited() {
			t.Fatal("the task has ended")
		}
		if latest := task.Last().CPU; latest != reported {
			then := slices.IndexFunc(truth, func(p point) bool { return p.cpu >= reported })
			if then < 0 {
				t.Fatalf("it reported %g s, which the app has yet to use", reported)
			}
			t.add("s", time.Since(truth[then].at).Seconds())
			reported = latest
		}
		t.sleep(sampling)
	}
}

// reportSharedMemory gives wss for 100 MB that nine processes share.
func reportSharedMemory(t *trial, who subject) {
	s := who.slot(t, 1, "alloc 100 beat 100 fork 8 [ rest inf ] rest inf")
	s.Poll = 2 * sampling
	task := s.Start()
	awaitMembers(t, s, 9)
	t.sleep(2500 * time.Millisecond)
	t.add("MB", task.Last().WSS/1e6)
}

// growPastLimit gives how far an app gets that grows by 5 MB every 10 ms toward 400 MB, under a limit of 200 MB.
func growPastLimit(t *trial, who subject) {
	s := who.slot(t, 1, "repeat 80 [ alloc 5 append tally x rest 0.01 ] write done yes pause")
	s.Init.HostMemory, s.Init.IdleRAM = 200e6, 100
	t.add("MB", 5*tally(t, s))
}

// forkPastLimit gives how many of 5,500 children an app gets to start under the default limit.
func forkPastLimit(t *trial, who subject) {
	script := fmt.Sprintf("repeat %d [ fork 1 [ pause ] append tally x ] write done yes pause", sized(5500, 100))
	t.add("count", tally(t, who.slot(t, 2, script)))
}

// tally counts the marks that an app makes until it is done or killed.
func tally(t *trial, s *testkit.Slot) float64 {
	s.Poll = 2 * sampling
	task := s.Start()
	for !task.Exited() && !s.Exists("done") {
		t.sleep(2 * sampling)
	}
	marks := strings.Count(s.Read("tally"), "x")
	if marks == 0 {
		t.Fatal("the app never ran")
	}
	return float64(marks)
}
