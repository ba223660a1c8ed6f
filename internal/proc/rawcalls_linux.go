package proc

import (
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// An ordinary system call wakes Go's monitor thread, which costs more than the call itself. The loop
// makes the calls in this file many times a second, so they are raw: Go's runtime is not told of them.

// rawReread returns the start of an open /proc file as it is now, or nothing.
func rawReread(fd int, buffer []byte) []byte {
	n, _, errno := unix.RawSyscall6(unix.SYS_PREAD64, uintptr(fd), uintptr(unsafe.Pointer(&buffer[0])), uintptr(len(buffer)), 0, 0, 0)
	if errno != 0 {
		return nil
	}
	return buffer[:n]
}

// rawReadFile reads a /proc file that fits the buffer and that the kernel gives in one read.
func rawReadFile(path string, buffer []byte) ([]byte, error) {
	name, here := append([]byte(path), 0), unix.AT_FDCWD
	fd, _, errno := unix.RawSyscall(unix.SYS_OPENAT, uintptr(here), uintptr(unsafe.Pointer(&name[0])), unix.O_RDONLY|unix.O_CLOEXEC)
	if errno != 0 {
		return nil, errno
	}
	data := rawReread(int(fd), buffer)
	_, _, _ = unix.RawSyscall(unix.SYS_CLOSE, fd, 0, 0)
	return data, nil
}

// rawCPUClock reads the CPU time of all of a process's threads, in nanoseconds and with no file.
func rawCPUClock(pid int) (time.Duration, error) {
	const schedClock = 2 // CPUCLOCK_SCHED
	var now unix.Timespec
	if _, _, errno := unix.RawSyscall(unix.SYS_CLOCK_GETTIME, uintptr(int32(^pid)<<3|schedClock), uintptr(unsafe.Pointer(&now)), 0); errno != 0 {
		return 0, errno
	}
	return time.Duration(now.Nano()), nil
}

func rawKill(target int, sig syscall.Signal) syscall.Errno {
	_, _, errno := unix.RawSyscall(unix.SYS_KILL, uintptr(target), uintptr(sig), 0)
	return errno
}

// signalAction is the kernel's struct sigaction.
type signalAction struct {
	handler, flags uintptr
	rest           [2]uint64
}

const signalMaskBytes = 8

func readSignalAction(sig syscall.Signal) (action signalAction, ok bool) {
	_, _, errno := unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(sig), 0, uintptr(unsafe.Pointer(&action)), signalMaskBytes, 0, 0)
	return action, errno == 0
}

// changeSignalAction makes a change that os/signal does not offer.
func changeSignalAction(sig syscall.Signal, change func(*signalAction)) {
	if action, ok := readSignalAction(sig); ok {
		change(&action)
		_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(sig), uintptr(unsafe.Pointer(&action)), 0, signalMaskBytes, 0, 0)
	}
}

const ignoringHandler = 1 // SIG_IGN

// IgnoreSignals is for a helper that starts in haste. signal.Ignore would first start a thread, and wait for it.
func IgnoreSignals(signals ...syscall.Signal) {
	for _, sig := range signals {
		changeSignalAction(sig, func(action *signalAction) { action.handler = ignoringHandler })
	}
}

// noSIGCHLDForStops asks for SIGCHLD only when a child exits. A throttled child would otherwise
// cause one each time it is stopped or continued.
func noSIGCHLDForStops() {
	const noChildStop = 1 // SA_NOCLDSTOP
	changeSignalAction(syscall.SIGCHLD, func(action *signalAction) { action.flags |= noChildStop })
}
