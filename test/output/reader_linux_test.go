package output

import (
	"fmt"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"allot/internal/testkit"
)

func seq(from, to int) string {
	var text strings.Builder
	for i := from; i <= to; i++ {
		fmt.Fprintln(&text, i)
	}
	return text.String()
}

// pipedToSleeper runs Allot with a reader that takes nothing until there is a file "read".
func (s slot) pipedToSleeper(redirection string) *testkit.Task {
	return s.typed(fmt.Sprintf(`{ sh -c 'echo $$ >pid; exec $ALLOT run' %s; echo $? >status; } | { %s; cat >got; }`, redirection, await("read")))
}

func (s slot) terminate() {
	var outer testkit.Process
	_, err := fmt.Sscan(s.Read("pid"), &outer.PID)
	testkit.Check(s.t, err)
	outer.Signal(syscall.SIGTERM)
}

// 20,000 lines are more than the reader's pipe holds, and few enough for the program to end.
func TestASlowReaderGetsAllOutputInOrder(t *testing.T) {
	t.Parallel()
	const nonBlocking = `python3 -c 'import os; os.set_blocking(1, False)'`
	for name, c := range map[string]struct {
		job          []string
		status, want string
	}{
		"one step":            {[]string{shell("seq 20000"), pattern}, "0\n", seq(1, 20000)},
		"a step that fails":   {[]string{shell("seq 20000; exit 3"), pattern}, "1\n", seq(1, 20000)},
		"a later step":        {[]string{shell("seq 20000"), pattern, shell("seq 20001 20010")}, "0\n", seq(1, 20010)},
		"a non-blocking pipe": {[]string{"[[step]]\ncommand = ['sh', '-c', \"" + nonBlocking + "\"]", shell("seq 20000"), pattern}, "0\n", seq(1, 20000)},
		"the last report": {
			[]string{shell("echo step 1 of 4; seq 20000; echo step 4 of 4"), pattern, "[credit]\nwork = 100\nper_unit = 1"},
			"0\n", "step 1 of 4\n" + seq(1, 20000) + "step 4 of 4\n",
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSlot(t)
			s.job(c.job...)
			task := s.pipedToSleeper("")
			testkit.WaitFor(t, "Allot to wait", func() bool { return s.Exists("status") || strings.Contains(s.Stderr(), "waiting for the reader") })
			s.Write("read", "")
			task.Wait()
			if got := s.Read("got"); got != c.want || s.Read("status") != c.status {
				t.Errorf("%d lines of %d, and the status %q", strings.Count(got, "\n"), strings.Count(c.want, "\n"), s.Read("status"))
			}
			if credit := s.Report().Credit; name == "the last report" && credit != 100 {
				t.Errorf("the credit is %v", credit)
			}
		})
	}
}

// The reader stays away for longer than the limit.
func TestAWaitForTheReaderIsNotRunTime(t *testing.T) {
	t.Parallel()
	const lines = 100_000 // more than all pipes and buffers hold
	waitedOrStopped := regexp.MustCompile("prints faster than its output is read|reached its time limit|made no progress")
	for name, keys := range map[string]string{
		"a time limit":               "time_limit = 5\n" + pattern,
		"a stall timeout":            "stall_timeout = 5\n" + pattern,
		"output that bypasses Allot": "time_limit = 5",
	} {
		t.Run(name, func(t *testing.T) {
			s := newSlot(t)
			s.job(shell(fmt.Sprint("exec seq ", lines)), keys)
			task := s.pipedToSleeper("")
			testkit.WaitFor(t, "Allot to wait", func() bool {
				return waitedOrStopped.MatchString(s.Stderr())
			})
			s.Write("read", "")
			task.Wait()
			if got := s.Read("got"); got != seq(1, lines) || s.Read("status") != "0\n" {
				t.Errorf("%d lines, the status %q, and the log:\n%s", strings.Count(got, "\n"), s.Read("status"), s.Stderr())
			}
		})
	}
}

// While a child's output is backed up, the main program goes on computing.
func TestComputingIsRunTimeWhateverTheReaderDoes(t *testing.T) {
	s := newSlot(t)
	s.job(shell("seq 100000 & while :; do :; done"), "time_limit = 1", pattern)
	task := s.pipedToSleeper("")
	s.awaitLog("has reached its time limit")
	s.Write("read", "")
	task.Wait()
}

func TestReportsThatWaitBehindOtherOutputAreNoStall(t *testing.T) {
	s := newSlot(t)
	const work = `timeout 2 sh -c 'while :; do :; done'`
	s.job(shell("seq 100000 & sleep 0.2; "+work+"; echo >read; wait"), "stall_timeout = 1", pattern)
	task := s.pipedToSleeper("")
	testkit.WaitFor(t, "the end or a stall", func() bool { return s.Exists("read") || strings.Contains(s.Stderr(), "no progress") })
	if !s.Exists("read") {
		t.Error("the step stalled")
	}
	s.Write("read", "")
	task.Wait()
}

// Each unit's stderr passes through Allot, which must not run out of descriptors meanwhile.
func TestAQueueWaitsForASlowReader(t *testing.T) {
	testkit.Heavy(t, "it starts 400 programs")
	const units = 400
	s := newSlot(t)
	s.job(queue(units, `printf "%01000d\n" ${unit} >&2; echo >>ran`))
	task := s.pipedToSleeper("2>&1")
	ran, stillFor := 0, 0
	testkit.WaitFor(t, "the queue to stand still", func() bool {
		if stillFor++; ran != len(s.Read("ran")) {
			ran, stillFor = len(s.Read("ran")), 0
		}
		return ran > 256 && stillFor > 100
	})
	s.Write("read", "")
	task.Wait()
	if got := strings.Count(s.Read("got"), strings.Repeat("0", 990)); ran == units || got != units || s.Read("status") != "0\n" {
		t.Errorf("%d units ran with no reader; %d lines came, and the status is %q", ran, got, s.Read("status"))
	}
}

func TestASignalCutsTheWaitShortAndTheLogSaysSo(t *testing.T) {
	s := newSlot(t)
	s.job(shell("seq 20000"), pattern)
	s.pipedToSleeper("")
	s.awaitLog("step 1 (sh) finished")
	s.terminate()
	s.Await("status")
	if expectMention(t, s.Stderr(), "the output of sh is cut short by up to"); s.Read("status") != "143\n" {
		t.Errorf("the status is %q", s.Read("status"))
	}
}

func TestASignalEndsTheWaitForTheLogsReader(t *testing.T) {
	s := newSlot(t)
	s.job(shell("head -c 65536 /dev/zero | dd oflag=nonblock bs=1 2>/dev/null; true")) // fills the pipe
	s.pipedToSleeper("2>&1")
	s.Await("allot_report.json")
	s.terminate()
	s.Await("status")
}

func TestOutputThatCannotBeWrittenIsNamed(t *testing.T) {
	t.Parallel()
	for cause, line := range map[string]string{"broken pipe": "$ALLOT run | true", "no space left": "$ALLOT run >/dev/full"} {
		t.Run(cause, func(t *testing.T) {
			s := newSlot(t)
			s.job(shell("seq 100000"), pattern)
			s.typed(line).Wait()
			expectMention(t, s.Stderr(), "cannot pass on the output of sh, so it is dropped", cause, "allot: done")
		})
	}
}
