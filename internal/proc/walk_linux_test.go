package proc

import (
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"allot/internal/testkit"
)

// The tests run again with pids of their own: where others fork all the time, every glance becomes a full walk.
func TestOnAQuietHost(t *testing.T) {
	testkit.Need(t, os.Getuid() == 0, "run as root")
	again := exec.Command("unshare", "--pid", "--fork", "--kill-child", "--mount-proc", os.Args[0], "-test.v", "-test.run", "^TestWalk")
	if output, err := again.CombinedOutput(); err != nil || !strings.Contains(string(output), "--- PASS") {
		t.Errorf("%v\n%s", err, output)
	}
}

// settled starts a shell that runs the script when goOn is called. It returns once the shell's pid is no longer new.
func settled(t *testing.T, script string) (tree *Tree, goOn func()) {
	t.Helper()
	tree, err := NewTree("test")
	if err != nil {
		t.Fatal(err)
	}
	shell, _ := exec.LookPath("sh")
	source, sink, _ := os.Pipe()
	t.Cleanup(func() { source.Close(); sink.Close() }) // or the collector might close them first, which ends the shell
	spec := Spec{Path: shell, Args: []string{"sh", "-c", "read _; " + script + "; read _"}, Env: os.Environ(), Stdin: source}
	if _, err := tree.Start(spec, Birthplace{}); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { tree.KillAll(time.Minute, func() {}) })
	for range 4 {
		tree.Glance()
		time.Sleep(pidStaysNew)
	}
	return tree, func() { _, _ = sink.WriteString("\n") }
}

// glanceUntil puts off the full walk, which would find what a glance has missed.
func glanceUntil(t *testing.T, tree *Tree, what string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(testkit.Patience); !condition(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("no glance found " + what)
		}
		tree.fullWalkAt = time.Now()
		tree.Glance()
	}
}

func TestWalkFindsTheFirstChildOfAQuietProcess(t *testing.T) {
	for name, script := range map[string]string{
		"in its group": "sleep 99 & :", "in a session of its own": "setsid sleep 99 & :", "orphaned": "(setsid sleep 99 &)",
	} {
		t.Run(name, func(t *testing.T) {
			tree, goOn := settled(t, script)
			goOn()
			glanceUntil(t, tree, "the child", func() bool { list := tree.List(); return len(list) == 2 && list[1].Resident > 0 })
		})
	}
}

func TestWalkCountsAChildThatItNeverSaw(t *testing.T) {
	done := t.TempDir() + "/done"
	tree, goOn := settled(t, testkit.FakeApp(t)+" spin 0.4; : >"+done)
	goOn()
	testkit.WaitFor(t, "the child to end", func() bool { _, err := os.Stat(done); return err == nil })
	glanceUntil(t, tree, "the child's CPU time", func() bool { return tree.CPU() >= 400*time.Millisecond-2*clockTick })
}

// asleep waits until the shell has done all that it will do by itself.
func asleep(t *testing.T, pid int, children int) {
	t.Helper()
	// In this order, or the sleep could be the one before it forks or reaps.
	testkit.WaitFor(t, "the shell to fork or reap", func() bool { return len(childLister()(pid, unknownThreads)) == children })
	testkit.WaitFor(t, "the shell to sleep", func() bool { s, _ := readStat(pid); return s.state == 'S' })
}

func TestWalkFindsAChildThatWasForkedDuringTheLastOne(t *testing.T) {
	tree, goOn := settled(t, "sleep 99")
	shell := tree.members[0]
	goOn()
	asleep(t, shell.PID, 1)
	tree.visit(shell, readStale, time.Now()) // the rest of a glance that had seen no new pid
	glanceUntil(t, tree, "the child", func() bool { return len(tree.List()) == 2 })
}

func TestWalkKeepsTheTimeOfAChildThatEnds(t *testing.T) {
	tree, goOn := settled(t, "(while :; do :; done)")
	goOn()
	glanceUntil(t, tree, "the child at work", func() bool { return tree.CPU() > 200*time.Millisecond })
	for range 3 { // its pid is no longer new
		time.Sleep(pidStaysNew)
		tree.Glance()
	}
	shell, child := tree.members[0], tree.members[1]
	child.Kill()
	asleep(t, shell.PID, 0)
	tree.Glance()
	if shell.childCPU < 150*time.Millisecond {
		t.Errorf("the child is gone with %v, and its parent has %v of that", child.cpu, shell.childCPU)
	}
}

func TestWalkSeesALateSIGTERMHandler(t *testing.T) {
	tree, goOn := settled(t, "trap 'exit 0' TERM")
	goOn()
	glanceUntil(t, tree, "the handler", func() bool { return tree.members[0].handlesSIGTERM })
}

func TestWalkReleasesAProcessThatLeftItsGroupAsItWasStopped(t *testing.T) {
	tree, goOn := settled(t, "exec 3<&0; (read _ <&3; exec setsid sleep 99) & wait")
	goOn()
	glanceUntil(t, tree, "the child", func() bool { return len(tree.members) == 2 })
	for range 3 { // its pid is no longer new
		time.Sleep(pidStaysNew)
		tree.Glance()
	}
	child := tree.members[1]
	goOn()
	testkit.WaitFor(t, "the child to leave", func() bool { s, _ := readStat(child.PID); return s.name == "sleep" })
	tree.Hold(syscall.SIGSTOP)
	child.signal(syscall.SIGSTOP) // as if the group's had come during setsid
	testkit.WaitFor(t, "the child to stop", func() bool { return isStopped(child.PID) })
	child.cpu, _ = cpuClock(child.PID)
	child.cpu -= time.Microsecond // all that setsid takes
	// Its status is as fresh as can be, so that only the check of its group can cause another reading.
	child.cpuAtStatus, child.statusAt = child.cpu, time.Now().Add(time.Hour)
	tree.Glance()
	tree.Release()
	if isStopped(child.PID) {
		t.Error("the child was left stopped")
	}
}
