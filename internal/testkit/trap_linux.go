package testkit

import (
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Trap names the system calls that StartTrapped holds up. fakeapp/trap.c lists them.
type Trap string

// The traps.
const (
	Writes Trap = "trap"      // calls that change a file
	Syncs  Trap = "trapsyncs" // calls that wait for the disk
	Waits  Trap = "trapwaits" // calls that wait for a child
)

// Call is a system call that the kernel has not begun yet. It has the layout of struct seccomp_notif.
type Call struct {
	id     uint64
	Thread uint32
	_      uint32
	Number uint32
	_      uint32
	_      uint64
	Args   [6]uint64
}

// answer is the kernel's struct seccomp_notif_resp.
type answer struct {
	id           uint64
	value        int64
	errno, flags uint32
}

// StartTrapped starts the task. Each trapped call of Allot's own processes is held until before has
// returned. That runs in a goroutine of its own, for one call at a time, and never after stop.
func (s *Slot) StartTrapped(trap Trap, before func(*Task, Call)) (task *Task, stop func()) {
	const descriptor = 200
	gate, allot := filepath.Join(TempDir(s.t), "gate"), Allot(s.t)
	s.Prelude = fmt.Sprint(trap, " ", descriptor, " await ", gate)
	task, s.Prelude = s.Start(), ""
	process, err := unix.PidfdOpen(task.PID, 0)
	Check(s.t, err)
	defer unix.Close(process)
	var listener int
	WaitFor(s.t, "the seccomp filter", func() bool {
		listener, err = unix.PidfdGetfd(process, descriptor, 0)
		return err == nil
	})
	var stopping atomic.Bool
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		defer unix.Close(listener)
		for !stopping.Load() {
			var call Call
			ready := []unix.PollFd{{Fd: int32(listener), Events: unix.POLLIN}}
			if _, _ = unix.Poll(ready, 50); ready[0].Revents&unix.POLLHUP != 0 {
				return
			} else if ready[0].Revents == 0 || !ioctl(listener, unix.SECCOMP_IOCTL_NOTIF_RECV, unsafe.Pointer(&call)) {
				continue
			}
			if program, _ := os.Readlink(fmt.Sprintf("/proc/%d/exe", call.Thread)); program == allot {
				before(task, call)
			}
			ioctl(listener, unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(&answer{id: call.id, flags: unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE}))
		}
	}()
	stop = func() { stopping.Store(true); <-stopped }
	s.t.Cleanup(stop)
	Check(s.t, os.WriteFile(gate, nil, 0o644))
	return task, stop
}

// ioctl fails if the caller has died or was interrupted.
func ioctl(fd int, request uintptr, value unsafe.Pointer) bool {
	_, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(fd), request, uintptr(value))
	return errno == 0
}
