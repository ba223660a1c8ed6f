package proc

import (
	"cmp"
	"errors"
	"os"
	"runtime"
	"slices"
	"strconv"
	"sync"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Access says, for each thing that this package does to a task's processes, why the host denies it.
// A field is nil if it works. Sandboxes leave files in place that cannot be opened or that hold made-up
// values, so each thing is tried on a real child.
type Access struct {
	Status       error // reading /proc/PID/stat
	Children     error // reading the kernel's list of a thread's children
	Clocks       error // reading another process's CPU clock
	LastPID      error // learning the pid that the kernel gave out last
	Signals      error // sending a signal to a process
	GroupSignals error // sending one to a process group
	PIDFD        error // sending one through a pidfd
	Niceness     error // changing a thread's own niceness
	Affinity     error // changing another process's CPUs
	MemoryShares error // reading a process's share of each page
	OpenFiles    error // listing a process's open files
	Segments     error // listing System V shared memory
	Environment  error // reading a process's variables
	Timer        error // making a timerfd
}

// HostAccess tries everything the first time that it is called. That must be on the goroutine that reaps.
var HostAccess = sync.OnceValue(tryAccess)

var errMadeUp = errors.New("what the host shows is not true")

// procIsOurs is false if /proc is missing, or shows another PID namespace, whose pids are not the ones that we signal.
var procIsOurs = sync.OnceValue(func() bool {
	self, _ := os.Readlink("/proc/self")
	return self == strconv.Itoa(os.Getpid())
})

// witnessByte is what the witness writes once it is ready, and takes the byte that tells it to exit.
var witnessByte [1]byte

// tryAccess forks a witness, which only waits. If even that fails, no program will start either, and that error says more.
func tryAccess() Access {
	a := Access{Niceness: tryNiceness(), Timer: tryTimer(), Segments: canRead(segmentList)}
	var pipe, ready [2]int
	if unix.Pipe2(pipe[:], unix.O_CLOEXEC) != nil {
		return a
	}
	defer func() { _, _ = unix.Close(pipe[0]), unix.Close(pipe[1]) }()
	if unix.Pipe2(ready[:], unix.O_CLOEXEC) != nil {
		return a
	}
	defer func() { _ = unix.Close(ready[0]) }()
	runtime.LockOSThread() // the kernel lists a child under the thread that forked it
	defer runtime.UnlockOSThread()
	lastBefore := readLastPID()
	oneByte := func(call uintptr, fd int) systemCall {
		return systemCall{number: call, args: [5]uintptr{uintptr(fd), uintptr(unsafe.Pointer(&witnessByte)), 1}}
	}
	witness, err := forkCopy(
		// If we were killed while the witness is stopped, it would stay for good, with the locks that it has inherited.
		systemCall{number: unix.SYS_PRCTL, args: [5]uintptr{unix.PR_SET_PDEATHSIG, uintptr(unix.SIGKILL)}},
		oneByte(unix.SYS_WRITE, ready[1]),
		systemCall{number: unix.SYS_CLOSE, args: [5]uintptr{uintptr(pipe[1])}}, // so that it also ends if we have died already
		oneByte(unix.SYS_READ, pipe[0]))
	_ = unix.Close(ready[1])
	if err != nil {
		return a
	}
	if readLastPID() == lastBefore { // gVisor always shows 0, and LXCFS a value that is seconds old
		a.LastPID = cmp.Or(canRead("/proc/loadavg"), errMadeUp)
	}
	a.tryReading(witness)
	_, _ = unix.Read(ready[0], witnessByte[:])
	a.trySignals(witness)
	a.Affinity = tryAffinity(witness)
	_, _ = unix.Write(pipe[1], []byte{0})
	_, _ = awaitChild(witness)
	return a
}

func (a *Access) tryReading(witness int) {
	_, a.Clocks = rawCPUClock(witness)
	if s, err := readStat(witness); err != nil || !procIsOurs() || s.parent != os.Getpid() {
		a.Status = cmp.Or(err, errors.New("/proc belongs to another PID namespace"))
	}
	if children, err := childrenOfThread(os.Getpid(), unix.Gettid()); !slices.Contains(children, witness) {
		a.Children = cmp.Or(err, errMadeUp)
	}
	if smaps, err := readSmapsTotals(witness); parseSmaps(smaps) == 0 {
		a.MemoryShares = cmp.Or(err, errMadeUp)
	}
	if _, a.OpenFiles = os.Readlink(procPath(witness, "fd/2")); a.OpenFiles == nil {
		a.OpenFiles = canOpen(procPath(witness, "fd"))
	}
	a.OpenFiles = cmp.Or(errors.Unwrap(a.OpenFiles), a.OpenFiles) // the path of a witness that is gone would only puzzle
	a.Environment = canRead(procPath(witness, "environ"))
}

func (a *Access) trySignals(witness int) {
	stopAndContinue := func(target int) error {
		return cmp.Or(unix.Kill(target, syscall.SIGSTOP), unix.Kill(target, syscall.SIGCONT))
	}
	a.Signals = stopAndContinue(witness)
	if a.GroupSignals = unix.Setpgid(witness, witness); a.GroupSignals == nil {
		a.GroupSignals = stopAndContinue(-witness)
	}
	a.PIDFD = tryPIDFD(witness)
}

func tryPIDFD(witness int) error {
	if err := checkSafe(unix.SYS_PIDFD_OPEN, unix.SYS_PIDFD_SEND_SIGNAL); err != nil {
		return err
	}
	fd, err := unix.PidfdOpen(witness, 0)
	if err != nil {
		return err
	}
	defer func() { _ = unix.Close(fd) }()
	return unix.PidfdSendSignal(fd, syscall.SIGCONT, nil, 0)
}

// tryNiceness sets the niceness that the thread has, since it could not undo another.
func tryNiceness() error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	priority, err := unix.Getpriority(unix.PRIO_PROCESS, callingThread)
	if nice := 20 - priority; err == nil && nice >= 0 { // filters refuse any value below 0
		return setNiceness(nice)
	}
	return checkSafe(unix.SYS_SETPRIORITY)
}

func tryTimer() error {
	fd, err := newTimer()
	if err != nil {
		return err
	}
	return unix.Close(fd)
}

func canRead(path string) error {
	var buffer [1]byte
	_, err := rawReadFile(path, buffer[:])
	return err
}

func canOpen(folder string) error {
	dir, err := os.Open(folder)
	if err != nil {
		return err
	}
	return dir.Close()
}
