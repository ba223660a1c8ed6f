package proc

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"testing"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"allot/internal/testkit"
)

// A copy of this test dies between stopping its witness and continuing it.
func TestAStoppedWitnessDiesWithUs(t *testing.T) {
	const variable = "ALLOT_TEST_DIE_AT_SIGCONT"
	if os.Getenv(variable) != "" {
		dieAtSIGCONT(t)
		tryAccess()
		return
	}
	command := exec.Command(os.Args[0], "-test.run", "^"+t.Name()+"$")
	command.Env = append(os.Environ(), variable+"=1")
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // or the kernel might end the witness as part of an orphaned group
	output, input, err := os.Pipe()
	testkit.Check(t, err)
	defer output.Close()
	command.Stdout = input
	err = command.Run()
	testkit.Check(t, input.Close())
	if exit, ok := errors.AsType[*exec.ExitError](err); !ok || exit.Sys().(syscall.WaitStatus).Signal() != syscall.SIGSYS {
		t.Fatalf("the copy ended with %v, and not at the filter", err)
	}
	// The witness has inherited the pipe, which therefore ends when it does.
	testkit.Check(t, output.SetReadDeadline(time.Now().Add(testkit.Patience)))
	if _, err := io.ReadAll(output); err != nil {
		testkit.Process{PID: command.Process.Pid}.SignalGroup(syscall.SIGKILL)
		t.Errorf("the witness has outlived its parent: %v", err)
	}
}

// dieAtSIGCONT has a seccomp filter kill the process when this goroutine sends that signal.
func dieAtSIGCONT(t *testing.T) {
	const callNumber, secondArgument = 0, 24 // offsets in struct seccomp_data
	const load, skipUnless, give = unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, unix.BPF_RET | unix.BPF_K
	filter := []unix.SockFilter{
		{Code: load, K: callNumber}, {Code: skipUnless, K: unix.SYS_KILL, Jf: 3},
		{Code: load, K: secondArgument}, {Code: skipUnless, K: uint32(unix.SIGCONT), Jf: 1},
		{Code: give, K: unix.SECCOMP_RET_KILL_PROCESS}, {Code: give, K: unix.SECCOMP_RET_ALLOW},
	}
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	runtime.LockOSThread()
	testkit.Check(t, unix.Setrlimit(unix.RLIMIT_CORE, &unix.Rlimit{}))
	testkit.Check(t, unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
	if _, _, errno := unix.RawSyscall(unix.SYS_PRCTL, unix.PR_SET_SECCOMP, unix.SECCOMP_MODE_FILTER, uintptr(unsafe.Pointer(&program))); errno != 0 {
		t.Fatal(errno)
	}
}
