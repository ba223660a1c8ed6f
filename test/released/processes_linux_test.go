package released

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"allot/internal/testkit"
)

// A process that has dropped its mark can be found only through allot_processes.json.
func TestTheReleasesListOfProcessesIsSwept(t *testing.T) {
	t.Parallel()
	s, _ := restoreTask(t)
	listed, unlisted := startIdler(t, s), startIdler(t, s)

	fields := strings.Fields(readFile(t, fmt.Sprintf("/proc/%d/stat", listed)))
	boot := strings.TrimSpace(readFile(t, "/proc/sys/kernel/random/boot_id"))
	text := readFile(t, whileRunning+"/slots/0/allot_processes.json")
	for pattern, value := range map[string]string{
		`"boot":"[^"]+"`:        fmt.Sprintf(`"boot":%q`, boot),
		`"mark":"[^"]+"`:        fmt.Sprintf(`"mark":%q`, releasedMark(t, s.Dir)),
		`"pid":\d+,"start":\d+`: fmt.Sprintf(`"pid":%d,"start":%s`, listed, fields[21]),
	} {
		text = regexp.MustCompile(pattern).ReplaceAllLiteralString(text, value)
	}
	s.Write("allot_processes.json", text)

	s.Start()
	s.Write("go", "")
	s.Await("boinc_finish_called")
	if _, alive := testkit.Inspect(listed); alive {
		t.Errorf("process %d survives, though it is listed in %s", listed, text)
	}
	if _, alive := testkit.Inspect(unlisted); !alive {
		t.Error("a process that is not listed was killed too")
	}
}

// startIdler starts a process of the slot's user that carries no mark, and returns its pid.
func startIdler(t *testing.T, s *testkit.Slot) int {
	command := exec.Command("sleep", "1000")
	command.Env = []string{}
	if s.UID() != os.Getuid() {
		command.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: uint32(s.UID()), Gid: uint32(s.UID())}}
	}
	testkit.Check(t, command.Start())
	t.Cleanup(func() {
		_ = testkit.SignalChild(command.Process, syscall.SIGKILL)
		_ = command.Wait()
	})
	return command.Process.Pid
}
