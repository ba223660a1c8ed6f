package programs

import (
	"fmt"
	"math/rand"
	"os"
	"strings"
	"testing"

	"allot/internal/testkit"
)

const counts = `progress_pattern = 'step (?P<done>\d+)'
progress_total = 100`

func TestACountBecomesProgress(t *testing.T) {
	for name, c := range map[string]struct{ report, keys string }{
		"output":          {"echo step 25", counts},
		"carriage return": {`printf "step 25\r"`, counts + "\nline_buffered = true"},
		"file":            {"echo 25 >count", "progress_file = 'count'\nprogress_total = 100"},
		"log":             {"echo step 25 >>run.log; echo step 99", counts + "\nprogress_log = 'run.log'"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSlot(t)
			s.job(step(c.report+"; "+await("end")), c.keys)
			task := s.Start()
			awaitFraction(task, 0.25)
			s.quit(task)
		})
	}
}

func TestALogsEarlierRunDoesNotCount(t *testing.T) {
	for name, reopen := range map[string]string{"appended": "", "replaced": ": >run.log;", "rotated": "mv run.log run.log.1;"} {
		t.Run(name, func(t *testing.T) {
			s := newSlot(t)
			s.job(step(fmt.Sprintf("if mkdir once; then echo step 80 >run.log; else %s; %s echo step 10 >>run.log; fi; %s",
				await("go"), reopen, await("end"))), counts, "progress_log = 'run.log'")
			task := s.Start()
			awaitFraction(task, 0.8)
			s.quit(task)
			task = s.Start()
			if got := task.AwaitStatuses(2).Fraction; got != 0 {
				t.Errorf("the restart shows %g", got)
			}
			s.Write("go", "")
			awaitFraction(task, 0.1)
		})
	}
}

// printer is a step that prints lines of 100 bytes as a C program does, with no flush, and then waits.
func (s slot) printer(lines int) string {
	program := testkit.CProgram(s.t, "ALLOT_TEST_PRINTER", "internal/testkit/printer")
	return fmt.Sprintf("[[step]]\ncommand = ['%s', '%d', '0']", program, lines)
}

func TestLineBufferedOutputArrivesAtOnce(t *testing.T) {
	for _, stdout := range []string{"", "stdout = 'out'"} {
		t.Run(stdout, func(t *testing.T) {
			s := newSlot(t)
			s.job(s.printer(10), counts, "line_buffered = true", stdout)
			awaitFraction(s.Start(), 0.1)
		})
	}
}

func TestProgressInBlocksNamesTheKey(t *testing.T) {
	for name, c := range map[string]struct{ keys, remedy string }{
		"pipe": {"", "set line_buffered = true"},
		"file": {"stdout = 'out'", "set line_buffered = true"},
		"log":  {"stdout = 'out'\nprogress_log = './out'", "make the program flush its log"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSlot(t)
			s.job(s.printer(50), counts, c.keys)
			s.Start()
			s.awaitLog("comes late, in blocks of several kB; " + c.remedy)
		})
	}
}

func TestProgressThatComesOnlyAtTheEndNamesTheKey(t *testing.T) {
	for name, c := range map[string]struct {
		afterwards string
		warns      bool
	}{
		"at the exit":        {"true", true},
		"before a slow exit": {await("seen"), true},
		"more follows":       {await("seen") + "; echo step 4", false},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSlot(t)
			// The program waits at a pipe, since one that polls a busy host is starved, and that time does not count.
			s.job(step(`mkfifo gate; echo yes >waits; cat gate; printf "step 1\nstep 2\nstep 3\n"; `+c.afterwards), counts)
			task := s.Start()
			s.Await("waits")
			task.AwaitStatuses(6)
			testkit.Check(t, os.WriteFile(s.Path("gate"), nil, 0))
			if c.afterwards != "true" {
				awaitFraction(task, 0.03)
				s.Write("seen", "")
			}
			s.expectExit(task, 0)
			if warned := strings.Contains(s.Stderr(), "set line_buffered = true"); warned != c.warns {
				t.Errorf("warned: %v, want %v", warned, c.warns)
			}
		})
	}
}

func TestLineBufferedChangesNoByte(t *testing.T) {
	s := newSlot(t)
	data := make([]byte, 1<<20)
	rand.New(rand.NewSource(1)).Read(data)
	s.Write("data", string(data))
	s.Write("out", "earlier\n")
	s.job(step("test -t 1 && cat data && echo error >&2 && printf last"), "line_buffered = true", "stdout = 'out'", "stderr = 'out'", step("cp out copy"))
	s.finish()
	s.expectFile("copy", "earlier\n"+string(data)+"error\nlast")
}

func TestLineBufferedOutputThatIsLostFailsTheStep(t *testing.T) {
	for name, rest := range map[string]string{"at the end": "true", "in mid run": await("never")} {
		t.Run(name, func(t *testing.T) {
			s := newSlot(t)
			s.job(step("echo result; "+rest), "line_buffered = true", "stdout = '/dev/full'")
			s.atDesk("run")
			if s.Start().Wait().Code == 0 || !strings.Contains(s.Stderr(), "cannot write the output of sh") {
				t.Error("the loss went unnoticed")
			}
		})
	}
}

func TestAPatternThatNeverMatchesInALogSaysWhy(t *testing.T) {
	for script, cause := range map[string]string{"true": "has written no run.log", "echo Step 5 >run.log": "upper and lower case"} {
		t.Run(script, func(t *testing.T) {
			s := newSlot(t)
			s.job(step(script), counts, "progress_log = 'run.log'")
			s.finish()
			s.expectLog("never matched", cause)
		})
	}
}
