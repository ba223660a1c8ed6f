package proc

import (
	"os"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"allot/internal/testkit"
)

// startFakeApp returns the tree of a fakeapp script, and the pid of its first process.
func startFakeApp(t *testing.T, script string, idle bool) (tree *Tree, pid int) {
	t.Helper()
	tree, err := NewTree("test")
	testkit.Check(t, err)
	app := testkit.FakeApp(t)
	_, err = tree.Start(Spec{Path: app, Args: append([]string{app}, strings.Fields(script)...), Idle: idle}, Birthplace{})
	testkit.Check(t, err)
	t.Cleanup(func() { tree.KillAll(time.Minute, func() {}) })
	for pid = range tree.leaders {
	}
	return tree, pid
}

func idleThreads(pid int) (count int) {
	for _, tid := range numberedEntries(procPath(pid, "task")) {
		if attr, err := unix.SchedGetAttr(tid, 0); err == nil && attr.Policy == unix.SCHED_IDLE {
			count++
		}
	}
	return count
}

func TestAnIdleProgramIsStartedByNoIdleThread(t *testing.T) {
	_, pid := startFakeApp(t, "rest inf", true)
	if its, ours := idleThreads(pid), idleThreads(os.Getpid()); its != 1 || ours != 0 {
		t.Errorf("%d of the program's threads are idle, and %d of ours", its, ours)
	}
}

func TestWhatAProgramStartedBeforeItWasIdleBecomesIdleToo(t *testing.T) {
	tree, pid := startFakeApp(t, "fork 2 [ threads 2 [ rest inf ] rest inf ] rest inf", false)
	const threads = 7
	testkit.WaitFor(t, "all threads to start", func() bool {
		tree.Refresh()
		return len(tree.Threads()) == threads
	})
	makeIdle(pid)
	idle := 0
	for _, p := range tree.List() {
		idle += idleThreads(p.PID)
	}
	if idle != threads {
		t.Errorf("%d of %d threads are idle", idle, threads)
	}
}
