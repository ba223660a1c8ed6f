package proc

import (
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"
)

// systemCall is a call with its arguments. Memory that they point to must be in a package variable, which never moves.
type systemCall struct {
	number uintptr
	args   [5]uintptr
}

// forkCopy forks a copy of this process that makes these calls and exits with 0. That takes a tenth of
// the time that a new program needs to start. The caller must wait for it before anybody calls Reap.
func forkCopy(calls ...systemCall) (pid int, err error) {
	return withSignalsBlocked(new(unix.Sigset_t), func() (uintptr, syscall.Errno) { return forkAndCall(calls) })
}

// withSignalsBlocked makes a fork. The copy has none of the runtime's other threads, so no signal handler
// may run in it. The usual mask is stored in before.
func withSignalsBlocked(before *unix.Sigset_t, fork func() (uintptr, syscall.Errno)) (pid int, err error) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var all unix.Sigset_t
	for i := range all.Val {
		all.Val[i] = ^all.Val[i]
	}
	if err := unix.PthreadSigmask(unix.SIG_SETMASK, &all, before); err != nil {
		return 0, err
	}
	child, errno := fork()
	_ = unix.PthreadSigmask(unix.SIG_SETMASK, before, nil)
	if errno != 0 {
		return 0, errno
	}
	return int(child), nil
}

// forkAndCall returns only in the parent. The directives keep the child from entering Go's runtime.
//
//go:nosplit
//go:norace
func forkAndCall(calls []systemCall) (uintptr, syscall.Errno) {
	pid, _, errno := syscall.RawSyscall6(unix.SYS_CLONE, uintptr(unix.SIGCHLD), 0, 0, 0, 0, 0)
	if pid != 0 || errno != 0 {
		return pid, errno
	}
	for _, c := range calls {
		_, _, _ = syscall.RawSyscall6(c.number, c.args[0], c.args[1], c.args[2], c.args[3], c.args[4], 0)
	}
	for {
		_, _, _ = syscall.RawSyscall6(unix.SYS_EXIT_GROUP, 0, 0, 0, 0, 0, 0)
	}
}

// awaitChild waits for one child to end.
func awaitChild(pid int) (status syscall.WaitStatus, err error) {
	for {
		if _, err = syscall.Wait4(pid, &status, 0, nil); err != syscall.EINTR {
			return status, err
		}
	}
}
