package main

import (
	"math/rand/v2"
	"slices"
	"strings"
	"syscall"
	"time"

	"allot/internal/testkit"
)

// timeSuspends times each message from its sending to the last process that obeys it.
func timeSuspends(t *trial, who subject, budget time.Duration) {
	lateForks, settle := "ignore CHLD repeat inf [ rest 0.2 fork 1 [ setsid beat 5 rest 0.6 ] ]", 300*time.Millisecond
	if who == stock { // it polls once a second, and a child that ran on to its end would pass for one that obeyed
		lateForks, settle = "rest inf", 1300*time.Millisecond
	}
	s := who.slot(t, 1.5, "beat 2"+testkit.Family+lateForks)
	task := s.Start()
	awaitMembers(t, s, testkit.FamilySize)

	for range rounds(101, budget) {
		t.sleep(rand.N(settle)) // so as not to keep step with a poll
		sent := time.Now()
		task.Suspend()
		t.sleep(settle)
		cutoff := time.Now().Add(-50 * time.Millisecond)
		t.add("ran on", float64(s.Ledger.RanSince(cutoff)))
		var latest time.Duration
		for _, m := range s.Ledger.Members() {
			if m.LastBeat.Before(cutoff) {
				latest = max(latest, m.LastBeat.Sub(sent))
			}
		}
		t.add("suspend ms", milliseconds(latest))

		sent = time.Now()
		task.Resume()
		asleep := func(m testkit.Member) bool { return m.LastBeat.Before(sent) }
		for slices.ContainsFunc(s.Ledger.Members()[:testkit.FamilySize], asleep) {
			if t.sleep(time.Millisecond); time.Since(sent) > testkit.Patience {
				t.Fatal("a process never resumed")
			}
		}
		t.add("resume ms", milliseconds(time.Since(sent)))
	}
}

// timeSuspendOnSlowDisk times a suspend that comes while the wrapper saves its state, and each fsync takes 5 s.
func timeSuspendOnSlowDisk(t *trial, who subject) {
	if who == stock { // it never calls fsync
		return
	}
	s := who.slot(t, 1.5)
	useTOML(t, s, "[[step]]\ncheckpoint_file = 'saved'\ncommand = "+testkit.Command(t, "beat 2"+testkit.Family+"rest inf"))
	task, disk := startOnSlowDisk(t, s)
	awaitMembers(t, s, testkit.FamilySize)
	disk.slowTo(5 * time.Second)
	s.Write("saved", "a checkpoint, which makes the wrapper save its own state")
	testkit.WaitFor(t, "the wrapper to call fsync", disk.busy)

	t.sleep(rand.N(300 * time.Millisecond)) // so as not to keep step with a poll
	sent := time.Now()
	task.Suspend()
	const silence = 500 * time.Millisecond // no process has run for this long, so all have stopped
	testkit.WaitFor(t, "the app to stop", func() bool {
		t.sleep(silence / 5)
		return s.Ledger.RanSince(time.Now().Add(-silence)) == 0
	})
	if task.Exited() {
		t.Fatal("the task has ended")
	}
	var latest time.Duration
	for _, m := range s.Ledger.Members() {
		latest = max(latest, m.LastBeat.Sub(sent))
	}
	t.add("suspend ms", milliseconds(latest))
}

// countSurvivors counts what is left of a family of five once the wrapper has gone.
func countSurvivors(t *trial, who subject) {
	sideBySide(t, []string{"step ends", "quit", "abort", "dead client", "SIGKILL"}, func(t *trial, ending string) {
		s := who.slot(t, 1, "beat 100"+testkit.Family+"await go")
		s.Killable = ending == "dead client"
		task := s.Start()
		awaitMembers(t, s, testkit.FamilySize)
		map[string]func(){
			"step ends": func() { s.Write("go", "") }, "quit": task.Quit, "abort": task.Abort,
			"dead client": task.KillClient, "SIGKILL": task.Outer().Kill,
		}[ending]()
		testkit.WaitFor(t, "the wrapper to end", func() bool {
			_, alive := testkit.Inspect(task.PID)
			return !alive
		})
		t.sleep(time.Second)
		t.add("count", float64(len(s.Processes())))
	})
}

// timeSIGTERM times a SIGTERM to Allot's outer process until the app hears of it, as in a batch job.
func timeSIGTERM(t *trial, who subject) {
	if who == stock {
		return
	}
	s := who.slot(t, 1, "beat 2 onterm [ write heard yes ] rest inf")
	task := s.Start()
	awaitMembers(t, s, 1)
	sent := time.Now()
	task.Outer().Signal(syscall.SIGTERM)
	for !s.Exists("heard") {
		if t.sleep(time.Millisecond); time.Since(sent) > testkit.Patience {
			t.Fatal("the app never heard the signal")
		}
	}
	t.add("ms", milliseconds(time.Since(sent)))
}

// saveWhileSuspended gives 1 if an app that is told to quit while suspended gets to save.
func saveWhileSuspended(t *trial, who subject) {
	s := who.slot(t, 1, "onterm [ spin 0.1 write saved yes ] rest inf")
	task := s.Start()
	awaitMembers(t, s, 1)
	task.Suspend()
	t.sleep(1500 * time.Millisecond)
	task.Quit()
	task.Wait()
	t.add("share", float64(strings.Count(s.Read("saved"), "yes")))
}
