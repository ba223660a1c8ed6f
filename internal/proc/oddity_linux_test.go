package proc

import (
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
	testkit.WaitFor(t, "the shell to stop", func() bool { return Stopped(shell.PID) })
	tree.Count(Everyone)
	return shell
}

// This is how a suspend with SIGTSTP ends.
func TestAProcessThatHasBeenContinuedIsNotCalledStopped(t *testing.T) {
	tree, _ := settled(t, ":")
	shell := stopShell(t, tree)
	shell.stoppedAt = time.Now().Add(-time.Minute)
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
			if echoes != (children > 0) || Stopped(shell.PID) == echoes {
				t.Errorf("%+v; still stopped: %v", odd, Stopped(shell.PID))
			}
		})
	}
}
