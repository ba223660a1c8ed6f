package programs

import (
	"flag"
	"fmt"
	"math"
	"os"
	"strings"
	"testing"

	"allot/internal/testkit"
)

func TestMain(m *testing.M) {
	_ = flag.Set("test.parallel", "8") // most tests wait
	flag.Parse()
	os.Exit(m.Run())
}

type slot struct {
	*testkit.Slot
	t testing.TB
}

// newSlot is for an unprivileged user with no cgroup, beside the other tests.
func newSlot(t *testing.T) slot {
	t.Parallel()
	return slotFor(t)
}

func slotFor(t testing.TB) slot {
	s := slot{testkit.NewSlot(t, testkit.Signals), t}
	s.Init.NoPriorityChange = true // at the lowest priority a busy machine starves the program
	return s
}

func (s slot) job(parts ...string) { s.Write("job.toml", strings.Join(parts, "\n")+"\n") }

// sh is a command that runs a script, which gets the words as $1 and so on.
func sh(script string, words ...string) string {
	command := fmt.Sprintf("['sh', '-c', '''%s ''', 'sh'", script)
	for _, word := range words {
		command += ", '" + word + "'"
	}
	return command + "]"
}

func step(script string) string { return "[[step]]\ncommand = " + sh(script) }

func await(file string) string { return fmt.Sprintf("until test -e %s; do sleep 0.02; done", file) }

// atDesk makes the slot a plain folder, in which Start runs this command of Allot's.
func (s slot) atDesk(command string) {
	s.Program, s.Args = "/bin/sh", []string{"-c", "rm -f init_data.xml boinc_mmap_file; exec $ALLOT " + command}
	s.Env = []string{"HOME=" + s.ProjectDir, "XDG_CACHE_HOME=", "ALLOT=" + testkit.Allot(s.t)}
}

func (s slot) expectExit(task *testkit.Task, code int) {
	s.t.Helper()
	if exit := task.Wait(); exit.Code != code {
		s.t.Fatalf("the exit is %+v, want %d", exit, code)
	}
	s.AssertClean()
}

func (s slot) finish() {
	s.t.Helper()
	if s.expectExit(s.Start(), 0); s.Report().EndReason != "done" {
		s.t.Fatalf("the task has ended as %+v", s.Report())
	}
}

func (s slot) quit(task *testkit.Task) {
	s.t.Helper()
	task.Quit()
	if s.expectExit(task, 0); s.Report().EndReason != "quit" {
		s.t.Fatalf("the task has ended as %+v", s.Report())
	}
}

func awaitFraction(task *testkit.Task, want float64) {
	task.AwaitStatus(fmt.Sprint("the fraction ", want), func(status testkit.Status) bool { return math.Abs(status.Fraction-want) < 1e-6 })
}

func (s slot) expectFile(name, want string) {
	s.t.Helper()
	if got := s.Read(name); got != want {
		s.t.Errorf("%s has %d bytes, %.400q; want %d bytes, %.400q", name, len(got), got, len(want), want)
	}
}

func (s slot) expectIn(name string, phrases ...string) {
	s.t.Helper()
	for _, phrase := range phrases {
		if text := s.Read(name); !strings.Contains(text, phrase) {
			s.t.Errorf("%s does not say %q: %.2000s", name, phrase, text)
		}
	}
}

func (s slot) expectLog(phrases ...string) {
	s.t.Helper()
	s.expectIn("stderr.txt", phrases...)
}

func (s slot) awaitLog(words string) {
	s.t.Helper()
	testkit.WaitFor(s.t, "the log to say "+words, func() bool { return strings.Contains(s.Stderr(), words) })
}

func (s slot) writeZip(name string, files map[string]string) { s.Write(name, testkit.Zip(s.t, files)) }
