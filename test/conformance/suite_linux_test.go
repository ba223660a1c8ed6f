package conformance

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"allot/internal/testkit"
)

var (
	backendNames = flag.String("backends", "signals,cgroup1,cgroup2", "the back ends to test")
	slowdown     = flag.Float64("slowdown", 1, "how many times slower than a real machine this one is")
	guest        = flag.Bool("guest", false, "this is a small guest: require cgroup v2 controllers, and leave out what needs more")
)

func TestMain(m *testing.M) {
	// Most tests wait on a resting task, so more can run at once than there are CPUs.
	_ = flag.Set("test.parallel", "12")
	flag.Parse()
	testkit.Patience = min(slow(testkit.Patience), 5*time.Minute) // or a guest's time would run out before it says what hung
	os.Exit(m.Run())
}

func slow(d time.Duration) time.Duration { return time.Duration(float64(d) * *slowdown) }

func backends() (list []testkit.Backend) {
	for name := range strings.SplitSeq(*backendNames, ",") {
		list = append(list, testkit.Backend(name))
	}
	return list
}

// slot adds what every test here does with a slot.
type slot struct {
	*testkit.Slot
	t       *testing.T
	backend testkit.Backend
}

func newSlot(t *testing.T, backend testkit.Backend) slot {
	t.Helper()
	s := slot{testkit.NewSlot(t, backend), t, backend}
	s.Init.NoPriorityChange = *guest // at nice 19 an app would starve beside the emulated suite
	// Idle processes wake by the real clock, which would leave a slow machine no time for the busy ones.
	s.Poll = slow(s.Poll)
	s.Env = []string{fmt.Sprint("FAKEAPP_BEAT=", slow(20*time.Millisecond).Milliseconds())}
	return s
}

// onEachBackend runs one case of a test on every back end, beside the test's other cases.
func onEachBackend(t *testing.T, name string, test func(*testing.T, slot)) {
	for _, backend := range backends() {
		t.Run(strings.TrimSuffix(string(backend)+"/"+name, "/"), func(t *testing.T) {
			t.Parallel()
			test(t, newSlot(t, backend))
		})
	}
}

// anySlot is for a test that does not depend on the back end.
func anySlot(t *testing.T) slot {
	t.Helper()
	notInGuest(t)
	t.Parallel()
	return newSlot(t, testkit.Signals)
}

func notInGuest(t *testing.T) {
	if *guest {
		t.Skip("runs on the host only")
	}
}

func (s slot) job(parts ...string) { s.Write("job.toml", strings.Join(parts, "\n")+"\n") }

// step returns a step that runs a fakeapp script.
func (s slot) step(script string, keys ...string) string {
	return "[[step]]\ncommand = " + testkit.Command(s.t, script) + "\n" + strings.Join(keys, "\n")
}

func grace(d time.Duration) string { return fmt.Sprintf("grace = %q", min(d, 45*time.Second)) }

func (s slot) awaitMembers(count int) {
	s.t.Helper()
	testkit.WaitFor(s.t, fmt.Sprint(count, " processes to run"), func() bool { return len(s.Ledger.Members()) >= count })
}

// suspend returns once nothing has run for many beats. Load can end the wait early, but never fail it.
func (s slot) suspend(task *testkit.Task) {
	s.t.Helper()
	task.Suspend()
	testkit.WaitFor(s.t, "the task to read <suspend/>", task.Delivered)
	testkit.WaitFor(s.t, "every process to stand still", func() bool {
		return s.Ledger.RanSince(time.Now().Add(-slow(400*time.Millisecond))) == 0
	})
}

// expectEnd checks an end that the client takes as final, and returns the finish file's message.
func (s slot) expectEnd(task *testkit.Task, code int, reason string) string {
	s.t.Helper()
	exit := task.Wait()
	status, message, called := s.Finish()
	if exit.Code != code || !called || status != code {
		s.t.Fatalf("exit %+v, finish file %v with status %d; want %d", exit, called, status, code)
	}
	if report := s.Report(); report.EndReason != reason || report.Confinement != string(s.backend) {
		s.t.Errorf("report %+v; want the reason %s under %s", report, reason, s.backend)
	}
	s.AssertClean()
	return message
}

func (s slot) expectSuccess(task *testkit.Task) string {
	s.t.Helper()
	return s.expectEnd(task, 0, "done")
}

// expectInterrupted checks an end after which the client restarts the task.
func (s slot) expectInterrupted(task *testkit.Task, want testkit.Exit) {
	s.t.Helper()
	if exit := task.Wait(); exit != want {
		s.t.Errorf("exit %+v, want %+v", exit, want)
	}
	if status, message, called := s.Finish(); called {
		s.t.Errorf("an interrupted task finished with %d: %s", status, message)
	}
}

func (s slot) expectFile(name, want string) {
	s.t.Helper()
	if got := strings.Join(strings.Fields(s.Read(name)), " "); got != want {
		s.t.Errorf("%s holds %q, want %q", name, got, want)
	}
}

func expectMention(t *testing.T, where, text, word string) {
	t.Helper()
	if !strings.Contains(text, word) {
		t.Errorf("%s does not mention %q: %s", where, word, text)
	}
}

// log returns the lines of stderr.txt that are meant for people.
func (s slot) log() string {
	before, _, _ := strings.Cut(s.Stderr(), "allot_report: ")
	return before
}
