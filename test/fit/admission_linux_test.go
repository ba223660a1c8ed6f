// Package fit tests how tasks share a host's memory and GPUs, through the real binary.
package fit

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"allot/internal/testkit"
)

const mb = 1e6

// host is one client's data directory, which its tasks share.
type host struct {
	t      *testing.T
	dir    string
	memory float64
}

type slot struct {
	*testkit.Slot
	host *host
	task *testkit.Task
}

func newHost(t *testing.T, memory float64) *host {
	t.Parallel()
	dir := testkit.TempDir(t)
	testkit.Check(t, os.Chmod(dir, 0o777))
	return &host{t, dir, memory}
}

func (h *host) slot(job string) *slot {
	s := &slot{Slot: testkit.NewSlot(h.t, testkit.Signals), host: h}
	s.Init.HostMemory, s.Init.BusyRAM, s.Init.IdleRAM, s.Init.NCPUs = h.memory, 100, 100, 2
	s.Write("job.toml", strings.ReplaceAll(job, "FAKEAPP", testkit.FakeApp(h.t)))
	return s
}

// ownCache returns an environment in which Allot neither sees the user's own runs nor adds to them.
func (h *host) ownCache() []string { return append(os.Environ(), "XDG_CACHE_HOME="+h.dir) }

func (h *host) status(flags ...string) string {
	command := exec.Command(testkit.Allot(h.t), append([]string{"status", "--boinc-dir", h.dir}, flags...)...)
	command.Env = h.ownCache()
	out, err := command.Output()
	testkit.Check(h.t, err)
	return string(out)
}

var sharedDirs = regexp.MustCompile(`(<(?:boinc|project)_dir>)[^<]*`)

func (s *slot) start(args ...string) *testkit.Task {
	s.task = s.StartWithInit(func(d testkit.InitData) string { return sharedDirs.ReplaceAllString(d.XML(), "${1}"+s.host.dir) }, args...)
	return s.task
}

// admitted waits until the task has either started its program or made a temporary exit.
func (s *slot) admitted() bool {
	testkit.WaitFor(s.host.t, "a start or a temporary exit", func() bool { return s.Exists("started") || s.task.Exited() })
	if !s.Exists("started") && !s.Exists("boinc_temporary_exit") {
		s.host.t.Fatal("the task neither started nor waits")
	}
	return s.Exists("started")
}

func (s *slot) mustFinish() {
	s.host.t.Helper()
	s.Write("go", "x")
	if exit := s.task.Wait(); exit.Code != 0 || s.Report().EndReason != "done" {
		s.host.t.Fatalf("%+v, %+v", exit, s.Report())
	}
}

func (s *slot) mustSay(name string, texts ...string) {
	s.host.t.Helper()
	for _, text := range texts {
		if !strings.Contains(s.Read(name), text) {
			s.host.t.Errorf("%s lacks %q: %q", name, text, s.Read(name))
		}
	}
}

func holds(t *testing.T, megabytes int) string {
	return fmt.Sprintf("[[step]]\nmemory = '%dMB'\ncommand = %s\n", megabytes,
		testkit.Command(t, fmt.Sprintf("alloc %d write started x await go", megabytes*8/10)))
}

func TestSevenTasksWhereMemoryHoldsThree(t *testing.T) {
	h := newHost(t, 320*mb)
	var waiting []*slot
	for range 7 {
		waiting = append(waiting, h.slot(holds(t, 100)))
	}
	for _, want := range []int{3, 3, 1} {
		for _, s := range waiting {
			s.start()
		}
		var running, still []*slot
		for _, s := range waiting {
			if s.admitted() {
				running = append(running, s)
			} else {
				still = append(still, s)
				s.mustSay("boinc_temporary_exit", "needs 100 MB", "is free", "max_concurrent")
			}
		}
		if waiting = still; len(running) != want {
			t.Fatalf("%d run and %d wait, want %d running", len(running), len(still), want)
		}
		for _, s := range running {
			s.mustFinish()
		}
	}
}

func TestOldestWaiterGoesFirstAndAKilledClaimVanishes(t *testing.T) {
	h := newHost(t, 150*mb)
	first, older, younger := h.slot(holds(t, 100)), h.slot(holds(t, 100)), h.slot(holds(t, 100))
	for i, s := range []*slot{first, older, younger} {
		if s.start(); s.admitted() != (i == 0) {
			t.Fatalf("task %d", i)
		}
	}
	first.task.Inner().Kill()
	first.AwaitClean()
	if younger.start(); younger.admitted() {
		t.Fatal("the younger waiter went first")
	}
	if older.start(); !older.admitted() {
		t.Fatal("the older waiter was not admitted")
	}
}

func TestFewerWorkersFitBesideAnotherTask(t *testing.T) {
	h := newHost(t, 200*mb)
	other := h.slot(holds(t, 100))
	other.start()
	other.admitted()
	s := h.slot(`[[step]]
command = ["FAKEAPP", "write", "started", "${workers}"]
memory = "20MB"
workers = { units = 8, cpu = 0.1, memory = "20MB" }`)
	s.start()
	s.mustFinish()
	s.mustSay("started", "4")
	s.mustSay("stderr.txt", "leave free", "limited by memory")
}

func TestWaitsInProcessAfterEightyExits(t *testing.T) {
	h := newHost(t, 400*mb)
	s := h.slot(holds(t, 100))
	s.Init.BusyRAM, s.Init.IdleRAM = 10, 20
	for exits := range 80 {
		if s.start(); s.admitted() {
			t.Fatal("it started")
		}
		if notice := strings.HasSuffix(s.Read("boinc_temporary_exit"), "notice\n"); notice != (exits == 0) {
			t.Fatalf("exit %d: %q", exits, s.Read("boinc_temporary_exit"))
		}
	}
	s.mustSay("boinc_temporary_exit", "300\n", "BOINC may use 80 MB", "preferences")
	s.start()
	testkit.WaitFor(t, "the wait in process", func() bool { return strings.Contains(s.Stderr(), "warning: Waiting") })
	if s.task.Exited() || len(s.Stderr()) > 30<<10 {
		t.Fatalf("it exited, or logged %d bytes", len(s.Stderr()))
	}
	s.Init.IdleRAM = 50
	s.task.Reread()
	s.mustFinish()
}

func TestTaskThatCanNeverFitFailsAtOnce(t *testing.T) {
	s := newHost(t, 90*mb).slot(holds(t, 100))
	if exit := s.start().Wait(); exit.Code != 205 || s.Exists("boinc_temporary_exit") || s.Exists("started") {
		t.Errorf("%+v", exit)
	}
	s.mustSay("boinc_finish_called", "never run here", "100 MB", "90 MB")
}

func TestBrokenLedgerOrProfileStopsNoTask(t *testing.T) {
	for name, c := range map[string]struct{ file, text, says string }{
		"unwritable ledger":   {"allot_ledger", "a file", "ledger"},
		"damaged ledger":      {"allot_ledger/x.json", "{", "damaged"},
		"newer ledger":        {"allot_ledger/x.json", `{"version":9}`, "newer"},
		"unwritable profiles": {"allot_profiles", "a file", "profile"},
	} {
		t.Run(name, func(t *testing.T) {
			h := newHost(t, 400*mb)
			path := filepath.Join(h.dir, c.file)
			testkit.Check(t, os.MkdirAll(filepath.Dir(path), 0o777))
			testkit.Check(t, os.Chmod(filepath.Dir(path), 0o777))
			testkit.Check(t, os.WriteFile(path, []byte(c.text), 0o644))
			s := h.slot(holds(t, 50))
			s.start()
			s.mustFinish()
			s.mustSay("stderr.txt", c.says, "own figures")
		})
	}
}

func TestStatusListsRunningAndWaitingTasks(t *testing.T) {
	h := newHost(t, 150*mb)
	for range 2 {
		s := h.slot(holds(t, 100))
		s.start()
		s.admitted()
	}
	running := regexp.MustCompile(`running +\d\.\d\d/2 +8\d(\.\d)? MB/100 MB`)
	testkit.WaitFor(t, "the task's use in the table", func() bool { return running.MatchString(h.status()) })
	if text := h.status("--json"); !strings.Contains(text, `"state": "waiting"`) || !strings.Contains(text, `"cpus": 2`) {
		t.Error(text)
	}
}

func TestDeadlineWarningNamesTheGrantThatMeetsIt(t *testing.T) {
	s := newHost(t, 400*mb).slot(fmt.Sprintf("[[step]]\ncheckpoint_file = 'c'\ncpu = 1\ncommand = %s", testkit.Command(t, "count 6000 [ spin 0.02 ]")))
	testkit.SpendPaceNotices(t, s.host.dir)
	s.Init.NCPUs = 0.1 // 120 s of CPU then take 1,200 s, which asks for 0.2, or more on a busy host
	s.Init.Extra = fmt.Sprintf("<computation_deadline>%d</computation_deadline>", time.Now().Unix()+1000)
	s.start()
	warning := regexp.MustCompile(`will miss its deadline.*raise avg_ncpus to 1 to meet it`)
	testkit.WaitFor(t, "the warning", func() bool { return warning.MatchString(s.Stderr()) })
}
