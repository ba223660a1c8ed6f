package testkit

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
)

// Signal 0 does nothing, so this is harmless if the guard is broken.
func TestAPIDBelowTwoIsRefused(t *testing.T) {
	for name, send := range map[string]func(pid int){
		"Signal":      func(pid int) { Process{PID: pid}.Signal(0) },
		"SignalGroup": func(pid int) { Process{PID: pid}.SignalGroup(0) },
		"SignalChild": func(pid int) { _ = SignalChild(&os.Process{Pid: pid}, 0) },
	} {
		for _, pid := range []int{-2, -1, 0, 1, os.Getpid()} {
			refusal := fmt.Sprint(panicOf(func() { send(pid) }))
			if refused := strings.HasPrefix(refusal, "cannot signal"); refused != (pid < 2) {
				t.Errorf("%s to pid %d: %s", name, pid, refusal)
			}
		}
	}
}

func panicOf(f func()) (value any) {
	defer func() { value = recover() }()
	f()
	return nil
}

func TestNoTestSignalsPastTheKit(t *testing.T) {
	const direct = `(syscall|unix)\.(Kill|Tgkill|PidfdSendSignal)\(|\.Process\.(Kill|Signal)\(|os\.kill(pg)?\(`
	search := exec.Command("git", "grep", "--untracked", "-nE", "-e", direct, "--and", "--not", "-e", `Kill\(os\.Getpid\(\)`, "--",
		"*_test.go", "test", "internal/testkit", "python/tests", ":!internal/testkit/signal_linux.go", ":!python/tests/support.py")
	search.Dir = Root()
	found, err := search.CombinedOutput()
	var exit *exec.ExitError
	nothingFound := errors.As(err, &exit) && exit.ExitCode() == 1
	Need(t, err == nil || nothingFound, "install git, and run the tests in a checkout")
	if !nothingFound {
		t.Errorf("use the functions of testkit/signal_linux.go, or Python's support.send_signal, in place of:\n%s", found)
	}
}
