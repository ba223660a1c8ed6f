package queue

import (
	"flag"
	"fmt"
	"os"
	"slices"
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

// queue writes a job whose persistent worker is a shell script. The keys are those of [step.workers].
func (s slot) queue(units int, script string, keys ...string) {
	s.queueIn("[[step]]", units, script, keys...)
}

// queueIn is queue with the text that stands before [step.workers].
func (s slot) queueIn(head string, units int, script string, keys ...string) {
	s.Write("worker.sh", script+"\n")
	s.Write("job.toml", fmt.Sprintf("%s\n[step.workers]\nunits = %d\npersistent = true\ncommand = ['sh', 'worker.sh']\n%s\n",
		head, units, strings.Join(keys, "\n")))
}

// loop is a worker that notes its start, and runs body for each unit $u.
func loop(body string) string { return "echo >>starts\nwhile read u; do\n" + body + "\ndone" }

const (
	shared = "stdout = 'all'"
	row    = "echo $u; echo allot done"
)

// onceAtUnit1 does something in the first run of unit 1.
func onceAtUnit1(action string) string {
	return "if test $u = 1 && mkdir tried 2>/dev/null; then " + action + "; fi\n"
}

func await(file string) string { return fmt.Sprintf("until test -e %s; do sleep 0.02; done", file) }

// finish runs the task to its end, which must be a success.
func (s slot) finish() {
	s.t.Helper()
	s.expectSuccess(s.Start())
}

func (s slot) expectSuccess(task *testkit.Task) {
	s.t.Helper()
	exit := task.Wait()
	if status, _, called := s.Finish(); exit.Code != 0 || !called || status != 0 {
		s.t.Fatalf("the exit is %+v, and the finish file holds %q", exit, s.Read("boinc_finish_called"))
	}
	s.AssertClean()
}

func (s slot) expectFailure(phrases ...string) {
	s.t.Helper()
	if exit := s.Start().Wait(); exit.Code != 195 {
		s.t.Errorf("the exit is %+v", exit)
	}
	s.expectLog(phrases...)
	s.AssertClean()
}

func (s slot) expectFile(name, want string) {
	s.t.Helper()
	if got := s.Read(name); got != want {
		s.t.Errorf("%s has %d bytes, %.200q; want %d bytes, %.200q", name, len(got), got, len(want), want)
	}
}

// expectRows checks that the shared file has each unit's number once, in any order.
func (s slot) expectRows(units int) {
	s.t.Helper()
	var want []string
	for unit := range units {
		want = append(want, fmt.Sprintln(unit))
	}
	if slices.Sort(want); !slices.Equal(slices.Sorted(strings.Lines(s.Read("all"))), want) {
		s.t.Errorf("the shared file holds %q", s.Read("all"))
	}
}

func (s slot) expectStarts(count int) {
	s.t.Helper()
	s.expectFile("starts", strings.Repeat("\n", count))
}

func (s slot) expectLog(phrases ...string) {
	s.t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(s.Stderr(), phrase) {
			s.t.Errorf("the log does not say %q", phrase)
		}
	}
}
