package filewatch

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strconv"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"allot/internal/proc"
)

// stageRole is argv[0] of a copy of Allot that installs the filter, and then becomes the program. Its
// arguments are a user and the command. Its standard input is a socket, by which it hands over the listener.
const stageRole = "allot:watched"

// RunStage returns only if args are not those of the stage, or if it fails.
func RunStage(args []string) (status int, isStage bool) {
	if args[0] != stageRole {
		return 0, false
	}
	fmt.Fprintln(os.Stderr, "allot: cannot start the task:", becomeWatched(args[1], args[2:]))
	return 126, true
}

func becomeWatched(user string, command []string) error {
	runtime.LockOSThread() // the filter belongs to a thread
	if id, _ := strconv.Atoi(user); id != 0 {
		if err := cmp.Or(syscall.Setgroups(nil), syscall.Setgid(id), syscall.Setuid(id)); err != nil {
			return err
		}
	}
	nothing, err := os.Open(os.DevNull)
	if err != nil {
		return err
	}
	// From here on this thread may make no watched call until the listener has been handed over.
	message, rights := []byte{0}, []byte(nil)
	if listener, err := installFilter(); err != nil {
		message = []byte(err.Error())
	} else {
		rights = unix.UnixRights(listener)
	}
	if err := cmp.Or(unix.Sendmsg(0, message, rights, nil, 0), unix.Dup3(int(nothing.Fd()), 0, 0)); err != nil {
		return err
	}
	return proc.Become(proc.Spec{Path: command[0], Args: command, Env: os.Environ()})
}

func installFilter() (listener int, err error) {
	var host unix.Utsname
	var major, minor int
	_ = unix.Uname(&host)
	// An older kernel can hold a call up, but cannot let it go on.
	if _, _ = fmt.Sscanf(unix.ByteSliceToString(host.Release[:]), "%d.%d", &major, &minor); major*100+minor < 505 || auditProcessor == 0 {
		return 0, errors.New("it needs Linux 5.5 or later, on x86-64 or ARM64")
	}
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return 0, err
	}
	rules := filter()
	program := unix.SockFprog{Len: uint16(len(rules)), Filter: &rules[0]}
	// With WAIT_KILLABLE_RECV, from Linux 5.19 on, a signal no longer interrupts a call that is being judged.
	for _, option := range []uintptr{unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV, 0} {
		flags := unix.SECCOMP_FILTER_FLAG_NEW_LISTENER | unix.SECCOMP_FILTER_FLAG_SPEC_ALLOW | option
		fd, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, uintptr(unsafe.Pointer(&program)))
		if err = errno; errno == 0 {
			return int(fd), nil
		}
	}
	return 0, fmt.Errorf("this host gives no seccomp listener: %w", err)
}
