package proc

import (
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"golang.org/x/sys/windows"
)

// childEnded stands in for SIGCHLD.
type childEnded struct{}

func (childEnded) String() string { return "a child has ended" }
func (childEnded) Signal()        {}

var notices = make(chan os.Signal, 1024)

// Listen subscribes to what matters to a task. Go makes SIGINT of Ctrl-C and Ctrl-Break, and SIGTERM
// of a closed console, a logoff and a shutdown.
func Listen() <-chan os.Signal {
	signal.Notify(notices, syscall.SIGINT, syscall.SIGTERM)
	// At a logoff or shutdown Windows tells one process at a time. A program that was told before us
	// could save and exit 0, which would pass for the end of its step.
	const first = 0x3FF
	_ = windows.SetProcessShutdownParameters(first, windows.SHUTDOWN_NORETRY) // fails only for a bad level
	return notices
}

// endedByShutdown reports whether an exit code is one that Windows gives a process when its session ends.
func endedByShutdown(code uint32) bool {
	const terminatedBySystem = 0x40010004 // DBG_TERMINATE_PROCESS
	return code == terminatedBySystem || code == uint32(windows.STATUS_DLL_INIT_FAILED_LOGOFF)
}

// noteShutdown sends the listener the SIGTERM that Windows is about to send, so that it comes before the exit is judged.
func noteShutdown() {
	select {
	case notices <- syscall.SIGTERM:
	default: // the channel already holds many requests to stop
	}
}

// announceEnd wakes the listener when a process ends. It may be late or not come: Reap does not need it.
func announceEnd(process windows.Handle) {
	self := windows.CurrentProcess()
	if windows.DuplicateHandle(self, process, self, &process, windows.SYNCHRONIZE, false, 0) != nil {
		return
	}
	go func() {
		_, _ = windows.WaitForSingleObject(process, windows.INFINITE)
		_ = windows.CloseHandle(process)
		if len(notices) == 0 { // a full channel would drop a Ctrl-C
			notices <- childEnded{}
		}
	}()
}

// Meaning classifies a signal from Listen.
func Meaning(sig os.Signal) Notice {
	if sig == (childEnded{}) {
		return ChildChanged
	}
	return StopAsked
}

// SignalName says what Windows sent.
func SignalName(sig syscall.Signal) string {
	if sig == syscall.SIGINT {
		return "Ctrl-C"
	}
	return "a request to close"
}

// DieOf ends this process as Ctrl-C does. The client restarts a task that ends so.
func DieOf(syscall.Signal) { windows.ExitProcess(uint32(windows.STATUS_CONTROL_C_EXIT)) }

var crashes = map[windows.NTStatus]string{
	windows.STATUS_ACCESS_VIOLATION:     "an access violation",
	windows.STATUS_NO_MEMORY:            "out of memory",
	windows.STATUS_COMMITMENT_LIMIT:     "the page file is too small",
	windows.STATUS_ILLEGAL_INSTRUCTION:  "an instruction that this processor lacks",
	windows.STATUS_STACK_OVERFLOW:       "a stack overflow",
	windows.STATUS_STACK_BUFFER_OVERRUN: "it aborted",
	windows.STATUS_DLL_NOT_FOUND:        "a DLL is missing",
	windows.STATUS_ENTRYPOINT_NOT_FOUND: "a DLL is of the wrong version",
	windows.STATUS_DLL_INIT_FAILED:      "a DLL could not start",
}

func codeName(code int) string {
	if cause, ok := crashes[windows.NTStatus(code)]; ok {
		return fmt.Sprintf("0x%X (%s)", code, cause)
	} else if code > 0xFFFF {
		return fmt.Sprintf("0x%X", code)
	}
	return fmt.Sprint(code)
}

// Self describes another copy of this program. Its role goes in argv[0], where no child inherits it.
func Self(role string, args ...string) Spec {
	path, _ := os.Executable() // cannot fail here
	return Spec{
		Path: path, Args: append([]string{role}, args...), Env: os.Environ(),
		Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr,
	}
}

// DieOfForbiddenCalls does nothing, as Windows has no seccomp.
func DieOfForbiddenCalls() {}

// Forbidden is false, as Windows has no seccomp.
func (Exit) Forbidden() bool { return false }
