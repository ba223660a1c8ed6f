package proc

import (
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"sync"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A process with several threads cannot join a user namespace, and every Go program has several. So a
// program enters its Enclosure between fork and exec, where it has one. Go's own ForkExec cannot make those calls.

// birth is the list of system calls that lead from a fork to a program.
type birth struct {
	calls []birthCall
	kept  []unsafe.Pointer // what the calls point to, which must stay on the heap
}

type birthCall struct {
	systemCall
	purpose  string // completes "cannot ..."; empty for the exec itself
	optional bool
}

// birthFailure is what the child writes if a call fails.
type birthFailure struct{ call, errno uintptr }

func (b *birth) add(purpose string, number uintptr, args ...uintptr) {
	call := birthCall{systemCall: systemCall{number: number}, purpose: purpose}
	copy(call.args[:], args)
	b.calls = append(b.calls, call)
}

func (b *birth) try(number uintptr, args ...uintptr) {
	b.add("", number, args...)
	b.calls[len(b.calls)-1].optional = true
}

func addressIn[T any](b *birth, value *T) uintptr {
	b.kept = append(b.kept, unsafe.Pointer(value))
	return uintptr(unsafe.Pointer(value))
}

// enter gives up all rights but those of the enclosure.
func (b *birth) enter(e *Enclosure, dir *byte) {
	for _, namespace := range e.Namespaces {
		b.add("join the task's namespaces", unix.SYS_SETNS, namespace.Fd())
	}
	b.add("enter its folder", unix.SYS_CHDIR, addressIn(b, dir))
	header, none := &unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, new([2]unix.CapUserData)
	b.add("drop its capabilities", unix.SYS_CAPSET, addressIn(b, header), addressIn(b, none))
	b.add("give up new privileges", unix.SYS_PRCTL, unix.PR_SET_NO_NEW_PRIVS, 1)
	if e.Rules != nil {
		b.add("take on the sandbox's rules", unix.SYS_LANDLOCK_RESTRICT_SELF, e.Rules.Fd())
	}
	if checkSafe(unix.SYS_CLOSE_RANGE) == nil { // whoever started Allot may have left files open
		b.try(unix.SYS_CLOSE_RANGE, 3, uintptr(^uint32(0)), unix.CLOSE_RANGE_CLOEXEC)
	}
}

// restoreSignals removes Go's handlers before it unblocks signals, since the child has no runtime to run them.
func (b *birth) restoreSignals(mask *unix.Sigset_t) {
	const lastSignal = 64
	byDefault := addressIn(b, new(signalAction))
	for sig := syscall.Signal(1); sig <= lastSignal; sig++ {
		if action, _ := readSignalAction(sig); action.handler > ignoringHandler {
			b.try(unix.SYS_RT_SIGACTION, uintptr(sig), byDefault, 0, signalMaskBytes)
		}
	}
	b.add("unblock its signals", unix.SYS_RT_SIGPROCMASK, unix.SIG_SETMASK, addressIn(b, mask), 0, signalMaskBytes)
}

// inheritedFileLimit is the limit on open files that Allot was started with. Go raises it, and tells the old
// one to nobody. But it puts that back before an exec, even one that fails.
var inheritedFileLimit = sync.OnceValue(func() *unix.Rlimit {
	var raised, inherited unix.Rlimit
	_ = unix.Getrlimit(unix.RLIMIT_NOFILE, &raised)
	_ = syscall.Exec("", nil, nil)
	_ = unix.Getrlimit(unix.RLIMIT_NOFILE, &inherited)
	// After unix.Setrlimit, Go would give the raised limit to all later children.
	_, _, _ = unix.RawSyscall6(unix.SYS_PRLIMIT64, 0, unix.RLIMIT_NOFILE, uintptr(unsafe.Pointer(&raised)), 0, 0, 0)
	return &inherited
})

// forkIntoEnclosure is forkExec for a spec that has an Enclosure.
func forkIntoEnclosure(spec Spec, cgroup *os.File, onOurDeath syscall.Signal) (int, error) {
	path, errPath := syscall.BytePtrFromString(spec.Path)
	dir, errDir := syscall.BytePtrFromString(spec.Dir)
	args, errArgs := syscall.SlicePtrFromStrings(spec.Args)
	env, errEnv := syscall.SlicePtrFromStrings(spec.Env)
	if errors.Join(errPath, errDir, errArgs, errEnv) != nil {
		return 0, syscall.EINVAL
	}
	b, mask := &birth{}, new(unix.Sigset_t)
	b.add("lead a process group", unix.SYS_SETPGID)
	for number, stream := range []*os.File{spec.Stdin, spec.Stdout, spec.Stderr} {
		spare, err := unix.FcntlInt(stream.Fd(), unix.F_DUPFD_CLOEXEC, 3) // so that no stream is overwritten before its turn
		if err != nil {
			return 0, err
		}
		defer func() { _ = unix.Close(spare) }()
		b.add("connect its streams", unix.SYS_DUP3, uintptr(spare), uintptr(number))
	}
	b.enter(spec.Enclosure, dir)
	b.try(unix.SYS_PRLIMIT64, 0, unix.RLIMIT_NOFILE, addressIn(b, inheritedFileLimit()))
	b.try(unix.SYS_PRCTL, unix.PR_SET_PDEATHSIG, uintptr(onOurDeath))
	b.restoreSignals(mask)
	b.add("", unix.SYS_EXECVE, addressIn(b, path), addressIn(b, &args[0]), addressIn(b, &env[0]))
	return b.run(b.forkCall(cgroup), mask)
}

func (b *birth) forkCall(cgroup *os.File) systemCall {
	if cgroup == nil {
		return systemCall{number: unix.SYS_CLONE, args: [5]uintptr{uintptr(unix.SIGCHLD)}}
	}
	const flags, exitSignal, cgroupFD = 0, 4, 10 // fields of struct clone_args
	args := &[11]uint64{flags: unix.CLONE_INTO_CGROUP, exitSignal: uint64(unix.SIGCHLD), cgroupFD: uint64(cgroup.Fd())}
	return systemCall{number: unix.SYS_CLONE3, args: [5]uintptr{addressIn(b, args), unsafe.Sizeof(*args)}}
}

// run forks, and waits until the child has become the program or has failed. It stores our signal mask in mask first.
func (b *birth) run(fork systemCall, mask *unix.Sigset_t) (pid int, err error) {
	var pipe [2]int
	if err := unix.Pipe2(pipe[:], unix.O_CLOEXEC); err != nil {
		return 0, err
	}
	news := os.NewFile(uintptr(pipe[0]), "news of a birth")
	defer news.Close()
	failure := new(birthFailure)
	pid, err = withSignalsBlocked(mask, func() (uintptr, syscall.Errno) { return forkAndBecome(fork, b.calls, uintptr(pipe[1]), failure) })
	runtime.KeepAlive(b.kept)
	if _ = unix.Close(pipe[1]); err != nil {
		return 0, err
	}
	if _, err := io.ReadFull(news, unsafe.Slice((*byte)(unsafe.Pointer(failure)), unsafe.Sizeof(*failure))); err != nil {
		return pid, nil // the exec has closed the pipe
	}
	_, _ = awaitChild(pid)
	if purpose := b.calls[failure.call].purpose; purpose != "" {
		return 0, fmt.Errorf("it cannot %s: %s", purpose, syscall.Errno(failure.errno).Error())
	}
	return 0, syscall.Errno(failure.errno)
}

// forkAndBecome returns only in the parent. The directives keep the child from entering Go's runtime.
//
//go:nosplit
//go:norace
//go:nocheckptr
func forkAndBecome(fork systemCall, calls []birthCall, news uintptr, failure *birthFailure) (uintptr, syscall.Errno) {
	pid, _, errno := syscall.RawSyscall6(fork.number, fork.args[0], fork.args[1], 0, 0, 0, 0)
	if pid != 0 || errno != 0 {
		return pid, errno
	}
	for i := range calls {
		c := &calls[i]
		if _, _, errno = syscall.RawSyscall6(c.number, c.args[0], c.args[1], c.args[2], c.args[3], c.args[4], 0); errno != 0 && !c.optional {
			failure.call, failure.errno = uintptr(i), uintptr(errno)
			break
		}
	}
	_, _, _ = syscall.RawSyscall6(unix.SYS_WRITE, news, uintptr(unsafe.Pointer(failure)), unsafe.Sizeof(*failure), 0, 0, 0)
	for {
		_, _, _ = syscall.RawSyscall6(unix.SYS_EXIT_GROUP, 1, 0, 0, 0, 0, 0)
	}
}

// StartEnclosed starts a program for a helper, which has no Tree and must wait for the program itself.
func StartEnclosed(spec Spec) (*os.Process, error) {
	pid, err := forkIntoEnclosure(spec, nil, 0)
	if err != nil {
		return nil, err
	}
	return findProcess(pid)
}

// MayUseNamespaces says why this process would not survive the calls that build and join namespaces, if it would not.
func MayUseNamespaces() error { return checkSafe(unix.SYS_CLONE, unix.SYS_SETNS, unix.SYS_OPENAT2) }

// MayUseLandlock is the same for Landlock's calls.
func MayUseLandlock() error {
	return checkSafe(unix.SYS_LANDLOCK_CREATE_RULESET, unix.SYS_LANDLOCK_ADD_RULE, unix.SYS_LANDLOCK_RESTRICT_SELF)
}
