package counts

import (
	"fmt"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"allot/internal/testkit"
)

// The tests here do not run side by side. Tasks that had to share a CPU could be set free, and then count more.

const limited = `limit_cpu_count = "all"`

type slot struct {
	*testkit.Slot
	t *testing.T
}

func newSlot(t *testing.T, backend testkit.Backend) slot {
	t.Helper()
	testkit.Need(t, runtime.NumCPU() >= 2, "run the tests on two CPUs or more")
	s := slot{testkit.NewSlot(t, backend), t}
	s.Init.NCPUs, s.Init.NoPriorityChange = 1, true
	return s
}

// step has no thread variables, which would answer for several runtimes.
func step(command []string, keys ...string) string {
	words := make([]string, len(command))
	for i, word := range command {
		words[i] = strconv.Quote(word)
	}
	return fmt.Sprintf("[[step]]\ncommand = [%s]\nthread_variables = false\n%s\n", strings.Join(words, ", "), strings.Join(keys, "\n"))
}

func shell(script string) []string { return []string{"sh", "-c", script} }

func (s slot) run(job string, args ...string) {
	s.t.Helper()
	s.Write("job.toml", job)
	s.expectSuccess(s.Start(args...))
}

func (s slot) expectSuccess(task *testkit.Task) {
	s.t.Helper()
	if exit := task.Wait(); exit.Code != 0 {
		s.t.Fatalf("the task ended with %+v", exit)
	}
	s.AssertClean()
}

func (s slot) expect(file, want string) {
	s.t.Helper()
	if got := strings.Join(strings.Fields(s.Read(file)), " "); got != want {
		s.t.Errorf("%s: got %q, want %q", file, got, want)
	}
}

func (s slot) awaitLog(words string) {
	s.t.Helper()
	testkit.WaitFor(s.t, "the log to say "+words, func() bool { return strings.Contains(s.Stderr(), words) })
}
