package testkit

import (
	"fmt"
	"os"
	"syscall"
)

// Tests send every signal through this file.

// mustBeSignallable panics for a pid below 2. kill takes 0 for the caller's process group and -1 for
// every process, and 1 is init. Such a pid comes from a failed search or fork, so the test is wrong.
func mustBeSignallable(pid int) {
	if pid < 2 {
		panic(fmt.Sprintf("cannot signal pid %d: it is not a process that a test started", pid))
	}
}

// Signal sends a signal. That the process may have ended by now is no error.
func (p Process) Signal(signal syscall.Signal) {
	mustBeSignallable(p.PID)
	_ = syscall.Kill(p.PID, signal)
}

// Kill sends SIGKILL.
func (p Process) Kill() { p.Signal(syscall.SIGKILL) }

// SignalGroup signals the process group that p leads.
func (p Process) SignalGroup(signal syscall.Signal) {
	mustBeSignallable(p.PID)
	_ = syscall.Kill(-p.PID, signal)
}

// SignalChild signals a child of the test. It fails if the child has been waited for.
func SignalChild(child *os.Process, signal syscall.Signal) error {
	mustBeSignallable(child.Pid)
	return child.Signal(signal)
}
