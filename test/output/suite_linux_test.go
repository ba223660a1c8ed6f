package output

import (
	"flag"
	"fmt"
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
	t *testing.T
}

// newSlot is for an unprivileged user with no cgroup, beside the other tests.
func newSlot(t *testing.T) slot {
	t.Parallel()
	s := slot{testkit.NewSlot(t, testkit.Signals), t}
	s.Init.NoPriorityChange = true // at the lowest priority a busy machine starves the program
	return s
}

func (s slot) job(parts ...string) { s.Write("job.toml", strings.Join(parts, "\n")+"\n") }

func shell(script string) string {
	return fmt.Sprintf("[[step]]\ncommand = ['sh', '-c', '''%s''']", script)
}

func queue(units int, script string) string {
	return fmt.Sprintf("[[step]]\n[step.workers]\nunits = %d\ncommand = ['sh', '-c', '''%s''']", units, script)
}

func await(file string) string { return fmt.Sprintf("until test -e %s; do sleep 0.02; done", file) }

// typed runs a shell's command line, in which $ALLOT is Allot. Without the client's files, the slot is a plain folder.
func (s slot) typed(line string) *testkit.Task {
	s.Program, s.Args = "/bin/sh", []string{"-c", "rm init_data.xml boinc_mmap_file; " + line}
	s.Env = []string{"HOME=" + s.ProjectDir, "XDG_CACHE_HOME=", "TERM=xterm", "ALLOT=" + testkit.Allot(s.t)}
	return s.Start()
}

func (s slot) expectExit(task *testkit.Task, code int) {
	s.t.Helper()
	if exit := task.Wait(); exit.Code != code {
		s.t.Fatalf("the exit is %+v, want %d", exit, code)
	}
}

func (s slot) awaitLog(words string) {
	s.t.Helper()
	testkit.WaitFor(s.t, "the log to say "+words, func() bool { return strings.Contains(s.Stderr(), words) })
}

func expectMention(t *testing.T, text string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			t.Errorf("no %q in the %d bytes that end:\n%s", phrase, len(text), text[max(0, len(text)-2000):])
		}
	}
}
