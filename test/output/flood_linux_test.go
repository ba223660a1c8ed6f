package output

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"allot/internal/testkit"
)

// cpuOf adds up the time on a CPU of all threads of these processes.
func cpuOf(t *testing.T, processes ...testkit.Process) (total time.Duration) {
	for _, p := range processes {
		threads, err := os.ReadDir(fmt.Sprintf("/proc/%d/task", p.PID))
		testkit.Check(t, err)
		for _, thread := range threads {
			var ran time.Duration
			text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/task/%s/schedstat", p.PID, thread.Name()))
			_, _ = fmt.Sscan(string(text), &ran) // a thread may end meanwhile
			total += ran
		}
	}
	return total
}

// A busy host only lowers the figures, so the slot is favoured.
func TestAFloodStaysInTheGrant(t *testing.T) {
	_, err := os.Stat("/proc/self/schedstat")
	testkit.Need(t, err == nil, "use a kernel with CONFIG_SCHED_INFO")
	for name, c := range map[string]struct{ command, line string }{
		"yes":            {"['yes']", "$ALLOT run --cpus 0.25 >/dev/null"},
		"under a client": {"['yes', '12345 67890']", ""},
		"line by line":   {"['sh', '-c', 'while :; do echo step 1 of 9; done']", ""},
	} {
		t.Run(name, func(t *testing.T) {
			if name != "yes" {
				testkit.Heavy(t, "it takes 8 s")
			}
			s := newSlot(t)
			s.Init.NCPUs = 0.25
			s.Favour()
			s.job("[[step]]\ncommand = "+c.command, pattern)
			var task *testkit.Task
			if c.line != "" {
				task = s.typed("exec " + c.line)
			} else {
				task = s.Start()
			}
			testkit.WaitFor(t, "the program", func() bool { return strings.Contains(s.Stderr(), " starts") && len(s.Processes()) == 3 })
			allot, all := []testkit.Process{task.Outer(), task.Inner()}, s.Processes()
			time.Sleep(time.Second) // for the first burst to be paid back
			began, allotBefore, allBefore := time.Now(), cpuOf(t, allot...), cpuOf(t, all...)
			time.Sleep(7 * time.Second)
			own, together := cpuOf(t, allot...)-allotBefore, cpuOf(t, all...)-allBefore
			wall := time.Since(began).Seconds()
			t.Logf("Allot and the task together use %.3f CPUs of 0.25; Allot alone uses %.3f", together.Seconds()/wall, own.Seconds()/wall)
			if together.Seconds()/wall > 0.28 || together == own {
				t.Error("that is too much, or the program did not run")
			}
		})
	}
}

// mpirun writes a line each time that it is continued.
func TestThePlanIsUploadedAfterThrottledMPI(t *testing.T) {
	testkit.Heavy(t, "it needs Open MPI")
	_, err := exec.LookPath("mpirun")
	testkit.Need(t, err == nil, "install openmpi-bin")
	s := newSlot(t)
	s.Init.NCPUs = 0.3
	s.Env = []string{"HOME=" + s.ProjectDir}
	s.job("[[step]]\ncommand = ['mpirun', '--oversubscribe', '-np', '2', 'sh', '-c', 'until test -e end; do :; done']")
	task := s.Start()
	const line = "Forwarding signal 18 to job\n"
	testkit.WaitFor(t, "some of mpirun's lines", func() bool { return strings.Count(s.Stderr(), line) > 5 })
	log, err := os.OpenFile(s.Path("stderr.txt"), os.O_WRONLY|os.O_APPEND, 0)
	testkit.Check(t, err)
	defer log.Close()
	_, err = log.WriteString(strings.Repeat("mpirun: "+line, 36_000)) // as after an hour
	testkit.Check(t, err)
	s.Write("end", "")
	s.expectExit(task, 0)
	text := s.Stderr()
	expectMention(t, text[max(0, len(text)-63<<10):], "granted 0.3 CPUs", "confinement: signals", "step 1 (mpirun): ", "allot_report: ")
}
