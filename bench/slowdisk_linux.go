package main

import (
	"runtime"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"allot/internal/testkit"
)

// A slowDisk delays the calls with which a task waits for the disk. A seccomp filter hands us those
// calls alone, so all else runs at full speed. With ptrace, every signal to the task would wait for us too.
type slowDisk struct {
	listener int
	delay    atomic.Int64 // for each call; 0 at first
	waiting  atomic.Int64 // calls that are being delayed now
}

// startOnSlowDisk starts the slot's task with a disk that is fast until slowTo is called.
func startOnSlowDisk(t *trial, s *testkit.Slot) (task *testkit.Task, disk *slowDisk) {
	disk = &slowDisk{}
	t.contain(func() {
		// A filter passes from a thread to its children, and cannot be removed. Go ends a thread
		// that is still locked when its goroutine returns, so no other task gets this filter.
		runtime.LockOSThread()
		disk.listener = filterSyncCalls(t)
		task = s.Start()
	})
	if task == nil {
		t.Fatal("cannot start a task on a slow disk")
	}
	stop := make(chan struct{})
	var serving sync.WaitGroup
	serving.Go(func() { disk.serve(stop) })
	t.Cleanup(func() { close(stop); serving.Wait() })
	return task, disk
}

func (d *slowDisk) slowTo(delay time.Duration) { d.delay.Store(int64(delay)) }

func (d *slowDisk) busy() bool { return d.waiting.Load() > 0 }

// filterSyncCalls makes this thread's sync calls, and its later children's, wait for an answer on the listener.
func filterSyncCalls(t *trial) (listener int) {
	rules := []unix.SockFilter{{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS}} // loads the call's number
	for _, call := range []uint32{unix.SYS_FSYNC, unix.SYS_FDATASYNC, unix.SYS_SYNCFS} {
		rules = append(rules,
			unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: call, Jf: 1},
			unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_USER_NOTIF})
	}
	rules = append(rules, unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW})
	filter := unix.SockFprog{Len: uint16(len(rules)), Filter: &rules[0]}

	testkit.Check(t, unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
	// With WAIT_KILLABLE_RECV only a fatal signal interrupts the wait, as with a real fsync.
	const flags = unix.SECCOMP_FILTER_FLAG_NEW_LISTENER | unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV
	fd, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, uintptr(unsafe.Pointer(&filter)))
	if errno != 0 {
		t.Fatalf("cannot delay fsync, which needs seccomp and Linux 5.19: %v", errno)
	}
	return int(fd)
}

// The kernel's struct seccomp_notif and struct seccomp_notif_resp.
type (
	heldCall struct {
		id uint64
		_  [72]byte
	}
	callAnswer struct {
		id    uint64
		_     [12]byte
		flags uint32
	}
)

// serve lets each call go on after the delay. Calls wait side by side, so one does not lengthen another.
func (d *slowDisk) serve(stop <-chan struct{}) {
	defer unix.Close(d.listener)
	var calls sync.WaitGroup
	defer calls.Wait()
	for {
		select {
		case <-stop:
			return
		default:
		}
		ready := []unix.PollFd{{Fd: int32(d.listener), Events: unix.POLLIN}}
		if _, _ = unix.Poll(ready, 100); ready[0].Revents&unix.POLLHUP != 0 {
			return // the task has ended
		}
		var call heldCall
		if ready[0].Revents != 0 && d.ioctl(unix.SECCOMP_IOCTL_NOTIF_RECV, unsafe.Pointer(&call)) {
			calls.Go(func() { d.answerLate(call, stop) })
		}
	}
}

func (d *slowDisk) answerLate(call heldCall, stop <-chan struct{}) {
	if delay := time.Duration(d.delay.Load()); delay > 0 {
		d.waiting.Add(1)
		select {
		case <-time.After(delay):
		case <-stop:
		}
		d.waiting.Add(-1)
	}
	d.ioctl(unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(&callAnswer{id: call.id, flags: unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE}))
}

// ioctl returns false if the calling process has been killed meanwhile.
func (d *slowDisk) ioctl(request uintptr, value unsafe.Pointer) bool {
	for {
		if _, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(d.listener), request, uintptr(value)); errno != unix.EINTR {
			return errno == 0
		}
	}
}
