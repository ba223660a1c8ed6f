package main

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"allot/internal/testkit"
)

// warmUp lets a task's start, and the first burst of one that is held back, pass.
const warmUp = 3 * time.Second

// overhead measures what the wrapper itself costs.
func overhead(t *trial) {
	t.run("32 workers", func(t *trial) {
		t.run("steps", timeSteps)
		ownCosts(t, 32, stockApart)
	})
	t.run("320 workers", func(t *trial) { ownCosts(t, 320, stockApart) })
	t.run("crowded host", func(t *trial) {
		startCrowd(t, 5000)
		t.run("steps", timeSteps)
		ownCosts(t, 32, sideBySide) // the others' workers are lost in the crowd
	})
}

// startCrowd starts processes that belong to no task. Four of them fork, ten times a second in all.
func startCrowd(t *trial, size int) {
	s := signals.slot(t, 1)
	s.Program, s.Args = testkit.FakeApp(t), strings.Fields(fmt.Sprintf(
		"beat 400 fork %d [ pause ] repeat 4 [ rest 0.1 fork 1 [ repeat inf [ fork 1 [ ] wait rest 0.4 ] ] ] write ready yes pause", size-4))
	s.Start()
	s.Await("ready")
}

// The stock wrapper reads every process on the host, so beside the others it would pay for their workers too.
func stockApart(t *trial, all []subject, measure func(*trial, subject)) {
	sideBySide(t, slices.DeleteFunc(slices.Clone(all), func(who subject) bool { return who == stock }), measure)
	if slices.Contains(all, stock) {
		inTurn(t, []subject{stock}, measure)
	}
}

func ownCosts(t *trial, workers int, arrange func(*trial, []subject, func(*trial, subject))) {
	t.run("within grant", func(t *trial) {
		arrange(t, subjects(), func(t *trial, who subject) { costWithinGrant(t, who, workers) })
	})
	t.run("held back/signals", func(t *trial) { costWhileHeldBack(t, signals, workers) })
}

func costWithinGrant(t *trial, who subject, workers int) {
	// Every worker runs five times a second, and together they use a fifth of their one CPU.
	script := fmt.Sprintf("beat 200 fork %d [ repeat inf [ spin %f rest 0.2 ] ] wait", workers, 0.04/float64(workers))
	// Each wrapper does its most costly work every 10 s, so a window of that length holds it once.
	watchWrapper(t, who.slot(t, 1, script), workers, 10*time.Second)
}

func costWhileHeldBack(t *trial, who subject, workers int) {
	watchWrapper(t, who.slot(t, 0.5, fmt.Sprintf("fork %d [ spin inf ] wait", workers)), workers, 3*time.Second)
}

// watchWrapper asks the kernel, over several windows, what the wrapper's own processes use.
func watchWrapper(t *trial, s *testkit.Slot, workers int, window time.Duration) {
	s.Program = privateCopy(t, s.Program)
	binary, err := os.Stat(s.Program)
	testkit.Check(t, err)
	t.add("binary MB", float64(binary.Size())/1e6)
	s.Start()
	awaitMembers(t, s, workers)
	t.sleep(warmUp)
	pids := runningAs(s.Program, s.Processes())
	if len(pids) == 0 {
		t.Fatal("the wrapper has ended")
	}
	for range sized(3, 1) {
		began, own, app := time.Now(), cpuSeconds(t, pids), s.Ledger.CPU()
		t.sleep(window)
		wall := time.Since(began).Seconds()
		t.add("CPU %", 100*(cpuSeconds(t, pids)-own)/wall)
		t.add("app CPUs", (s.Ledger.CPU()-app)/wall)
		t.add("anonymous MB", megabytes(pids, "smaps_rollup", "Anonymous:"))
		t.add("PSS MB", megabytes(pids, "smaps_rollup", "Pss:"))
	}
	if now := runningAs(s.Program, s.Processes()); !slices.Equal(now, pids) {
		t.Fatalf("the wrapper's processes changed from %v to %v, so some of its cost was missed", pids, now)
	}
}
