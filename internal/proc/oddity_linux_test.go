package proc

import (
	"os/exec"
	"slices"
	"syscall"
	"testing"
	"time"

	"allot/internal/testkit"
)

// stopShell stops a tree's first process as somebody else would, and has a walk see that.
func stopShell(t *testing.T, tree *Tree) *member {
	t.Helper()
	shell := tree.members[0]
	shell.signal(syscall.SIGSTOP)
	testkit.WaitFor(t, "the shell to stop", func() bool { return isStopped(shell.PID) })
	tree.Count(Everyone)
	return shell
}

// This is how a suspend with SIGTSTP ends.
func TestAProcessThatHasBeenContinuedIsNotCalledStopped(t *testing.T) {
	tree, _ := settled(t, ":")
	shell := stopShell(t, tree)
	shell.stateSince = time.Now().Add(-time.Minute)
	if odd := tree.Review(); len(odd) != 1 || odd[0].Kind != StoppedByOther {
		t.Errorf("while it is stopped: %+v", odd)
	}
	tree.Signal(Everyone, syscall.SIGCONT)
	if odd := tree.Review(); len(odd) > 0 {
		t.Errorf("after SIGCONT: %+v", odd)
	}
}

func TestOnlyAParentsStopIsTakenForAnAnswerToAPause(t *testing.T) {
	for children, script := range []string{":", "sleep 99"} {
		t.Run(script, func(t *testing.T) {
			tree, goOn := settled(t, script)
			goOn()
			asleep(t, tree.members[0].PID, children)
			tree.Hold(syscall.SIGSTOP)
			tree.Release()
			shell := stopShell(t, tree)
			shell.pause.releasedAt = shell.statusAt.Add(-time.Nanosecond) // however long the stop took
			odd := tree.Review()
			echoes := len(odd) == 1 && odd[0].Kind == EchoesPauses
			if echoes != (children > 0) || isStopped(shell.PID) == echoes {
				t.Errorf("%+v; still stopped: %v", odd, isStopped(shell.PID))
			}
		})
	}
}

func TestAParentFromWhichAPauseHidesItsChildsEndIsNamed(t *testing.T) {
	_, err := exec.LookPath("script")
	testkit.Need(t, err == nil, "install bsdutils")
	tree, goOn := settled(t, "SHELL=/bin/sh script -qec 'exec sleep 99' /dev/null >/dev/null")
	goOn()
	glanceUntil(t, tree, "the child", func() bool { return len(tree.members) == 3 && tree.members[2].name == "sleep" })
	script, child := tree.members[1], tree.members[2]
	testkit.WaitFor(t, "the child to stop", func() bool { tree.Hold(syscall.SIGSTOP); return isStopped(script.PID) && isStopped(child.PID) })
	child.Kill()
	testkit.WaitFor(t, "the child to end", func() bool { return !child.Alive() })
	tree.Release()
	glanceUntil(t, tree, "what script has missed", func() bool {
		return slices.Contains(tree.Review(), Oddity{script.Identity, "script", MissedExit}) || !script.Alive() // a later version may notice
	})
}

func isStopped(pid int) bool {
	s, err := readStat(pid)
	return err == nil && s.state == 'T'
}
