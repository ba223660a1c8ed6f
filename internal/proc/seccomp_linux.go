package proc

import (
	"errors"
	"os"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// A seccomp filter may answer a call that it does not know with SIGSYS, and not with an error. Nothing
// shows which calls those are, so under any filter a copy of this process tries them first.

// errFatalCall is returned in place of making a call for which the filter would kill us.
var errFatalCall = errors.New("a seccomp filter kills a process that tries it")

const badDescriptor = ^uintptr(0)

// optionalCalls are those that filters often leave out and that Allot can do without. Ask checkSafe before making one.
var optionalCalls = []systemCall{
	{number: unix.SYS_PIDFD_OPEN},
	{number: unix.SYS_PIDFD_SEND_SIGNAL, args: [5]uintptr{badDescriptor}},
	{number: unix.SYS_PERF_EVENT_OPEN},
	{number: unix.SYS_CLONE3},
	{number: unix.SYS_KCMP, args: [5]uintptr{2: kcmpAddressSpace}},
	{number: unix.SYS_TIMERFD_CREATE, args: [5]uintptr{unix.CLOCK_MONOTONIC}},
	{number: unix.SYS_SETPRIORITY, args: [5]uintptr{unix.PRIO_PROCESS, callingThread, 19}},
	{number: unix.SYS_SCHED_SETATTR},
	{number: unix.SYS_SCHED_GETATTR},
	{number: unix.SYS_SCHED_SETAFFINITY},
	{number: unix.SYS_SCHED_SETSCHEDULER, args: [5]uintptr{callingThread, unix.SCHED_IDLE}},
	// It is the flags for namespaces that are optional. With CLONE_FS the kernel refuses the call.
	{number: unix.SYS_CLONE, args: [5]uintptr{unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_FS}},
	{number: unix.SYS_STATX, args: [5]uintptr{badDescriptor}},
	{number: unix.SYS_SETNS, args: [5]uintptr{badDescriptor}},
	{number: unix.SYS_OPENAT2, args: [5]uintptr{badDescriptor}},
	{number: unix.SYS_CLOSE_RANGE, args: [5]uintptr{badDescriptor}},
	{number: unix.SYS_LANDLOCK_CREATE_RULESET},
	{number: unix.SYS_LANDLOCK_ADD_RULE, args: [5]uintptr{badDescriptor}},
	{number: unix.SYS_LANDLOCK_RESTRICT_SELF, args: [5]uintptr{badDescriptor}},
}

func isFiltered() bool {
	mode, err := unix.PrctlRetInt(unix.PR_GET_SECCOMP, 0, 0, 0, 0)
	return err == nil && mode != unix.SECCOMP_MODE_DISABLED
}

var fatalCalls = sync.OnceValue(func() map[uintptr]bool {
	if !isFiltered() || survives(optionalCalls...) {
		return nil
	}
	fatal := map[uintptr]bool{}
	for _, call := range optionalCalls {
		fatal[call.number] = !survives(call)
	}
	return fatal
})

func survives(calls ...systemCall) bool {
	noCoreDump := systemCall{number: unix.SYS_PRCTL, args: [5]uintptr{unix.PR_SET_DUMPABLE, 0}}
	pid, err := forkCopy(append([]systemCall{noCoreDump}, calls...)...)
	if err != nil {
		return false
	}
	status, err := awaitChild(pid)
	return err == nil && status.Exited()
}

// checkSafe returns an error if one of these optionalCalls would end the process.
func checkSafe(numbers ...uintptr) error {
	for _, number := range numbers {
		if fatalCalls()[number] {
			return errFatalCall
		}
	}
	return nil
}

// MayStatx reports whether this process would survive a call of statx.
func MayStatx() bool { return checkSafe(unix.SYS_STATX) == nil }

// findProcess is os.FindProcess, which opens a pidfd, where that is safe. Elsewhere signals go by the pid.
func findProcess(pid int) (*os.Process, error) {
	if checkSafe(unix.SYS_PIDFD_OPEN, unix.SYS_PIDFD_SEND_SIGNAL) != nil {
		return &os.Process{Pid: pid}, nil
	}
	return os.FindProcess(pid)
}

// DieOfForbiddenCalls makes a call that a filter traps end this process by SIGSYS, so that its parent
// can name the cause. Go's own handler would print every goroutine, and exit as after any crash.
func DieOfForbiddenCalls() {
	const defaultHandler = 0 // SIG_DFL
	changeSignalAction(syscall.SIGSYS, func(action *signalAction) { action.handler = defaultHandler })
}

// Forbidden reports whether a seccomp filter, which the process had from us, seems to have killed it.
func (e Exit) Forbidden() bool { return e.Signal == syscall.SIGSYS && isFiltered() }
