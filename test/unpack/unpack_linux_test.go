// Package unpack_test watches the real binary unpack, as the client would.
package unpack_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"allot/internal/testkit"
)

const (
	// While the project has a file named gate, the set-up command goes on writing, so no CPU is too fast.
	slotJob = `
graphics_status = true

[[unpack]]
archive = "input"
into = "env"
remove = true
setup = ["sh", "-c", 'while test -e "$0/gate"; do printf x >> busy; sleep 0.05; done; rm -f busy', "${project_dir}"]

[[step]]
command = ["sh", "-c", "ls env | wc -l > seen; cat env/* | wc -c >> seen"]
`
	// The set-up command counts its runs, and waits while the project has a file named gate.
	cachedJob = `
graphics_status = true

[[unpack]]
archive = "input"
into = "env"
cache = true
activate = true
setup = ["sh", "-c", 'printf x >> "$0/runs"; while test -e "$0/gate"; do sleep 0.05; done', "${project_dir}"]

[[step]]
command = ["tool", "${dir:env}"]
`
)

func newSlot(t *testing.T, backend testkit.Backend, job string, archive []byte) *testkit.Slot {
	s := testkit.NewSlot(t, backend)
	s.Init.NoPriorityChange = true // at the lowest priority a busy machine starves the unpack
	s.Write("job.toml", job)
	s.Write(s.Link("input", "input_1"), string(archive))
	return s
}

// beside makes another task of the same project.
func beside(t *testing.T, first *testkit.Slot) *testkit.Slot {
	s := testkit.NewSlot(t, testkit.Signals)
	testkit.Check(t, os.RemoveAll(s.ProjectDir))
	testkit.Check(t, os.Symlink(first.ProjectDir, s.ProjectDir))
	// The set-up command is part of the cache's key, so it must read the same.
	s.Write("job.toml", first.Read("job.toml"))
	s.Link("input", "input_1")
	return s
}

func newCachedSlot(t *testing.T) *testkit.Slot {
	s := newSlot(t, testkit.Signals, "", toolZip("bin/tool"))
	s.Write("job.toml", strings.Replace(cachedJob, "${project_dir}", s.ProjectDir, 1))
	return s
}

// closeGate holds the set-up command, and with it the unpack, until open is called.
func closeGate(t *testing.T, s *testkit.Slot) (open func()) {
	gate := filepath.Join(s.ProjectDir, "gate")
	s.Write(gate, "")
	return func() { testkit.Check(t, os.Remove(gate)) }
}

// awaitProgress reads the screen saver's file, since the client is not told the progress of an unpack.
func awaitProgress(t *testing.T, s *testkit.Slot, beyond float64) {
	t.Helper()
	testkit.WaitFor(t, "progress", func() bool { return testkit.Sum([]string{s.Read("graphics_status.xml")}, "fraction_done") > beyond })
}

func wantSuccess(t *testing.T, s *testkit.Slot, task *testkit.Task) {
	t.Helper()
	task.Wait()
	if status, _, called := s.Finish(); !called || status != 0 {
		t.Fatalf("finish called: %v, with status %d", called, status)
	}
	s.AssertClean()
}

func wantAllFiles(t *testing.T, s *testkit.Slot) {
	t.Helper()
	if got, want := s.Read("seen"), fmt.Sprintf("%d\n%d\n", slowFiles, slowFiles<<20); got != want {
		t.Fatalf("the step saw %q files and bytes, want %q", got, want)
	}
}

func bytesIn(dir string) (total int64) {
	files, _ := os.ReadDir(dir)
	for _, file := range files {
		if info, err := file.Info(); err == nil {
			total += info.Size()
		}
	}
	return total
}

func TestSuspendAndQuitDuringAnUnpack(t *testing.T) {
	t.Parallel()
	s := newSlot(t, testkit.Signals, slotJob, slowZip())
	s.Init.NCPUs = 0.2
	open := closeGate(t, s)
	task := s.Start()
	awaitProgress(t, s, 0)
	task.Suspend()
	size, since := int64(-1), time.Now()
	testkit.WaitFor(t, "the unpack to stand still", func() bool {
		if now := bytesIn(s.Path("env")); now != size {
			size, since = now, time.Now()
		}
		return time.Since(since) > 1500*time.Millisecond
	})
	task.Resume()
	testkit.WaitFor(t, "the unpack to go on", func() bool { return bytesIn(s.Path("env")) > size })

	task.Quit()
	exit := task.Wait()
	if _, _, finished := s.Finish(); exit.Code != 0 || finished || s.Exists("seen") || !s.Exists("input") {
		t.Fatalf("after a quit: exit %v, finish file %v, step ran %v, archive kept %v", exit, finished, s.Exists("seen"), s.Exists("input"))
	}
	s.AssertClean()

	open()
	s.Init.NCPUs = 2
	wantSuccess(t, s, s.Start())
	wantAllFiles(t, s)
	if s.Exists("input") {
		t.Fatal("the archive was not removed")
	}
}

func TestKilledUnpackIsDoneAgain(t *testing.T) {
	t.Parallel()
	s := newSlot(t, testkit.Signals, slotJob, slowZip())
	s.Init.NCPUs = 0.2
	open := closeGate(t, s)
	task := s.Start()
	s.Await("env/0")
	task.Outer().Kill()
	task.Wait()
	s.AwaitClean()
	open()
	s.Init.NCPUs = 2
	wantSuccess(t, s, s.Start())
	wantAllFiles(t, s)
}

func TestUnpackKeepsToTheGrant(t *testing.T) {
	t.Parallel()
	const grant = 0.5
	s := newSlot(t, testkit.Signals, slotJob, slowZip())
	s.Init.NCPUs = grant
	began := time.Now()
	task := s.Start()
	wantSuccess(t, s, task)
	// A busy machine only lengthens the wall time. The slack is the first burst.
	if used, wall := s.Report().CPUSeconds, time.Since(began).Seconds(); used < 0.1 || used > grant*wall*1.1+0.15 {
		t.Fatalf("%.2f CPU seconds in %.2f s, on a grant of %v", used, wall, grant)
	}
}

func TestTasksShareOneUnpack(t *testing.T) {
	first := newCachedSlot(t)
	open, runs := closeGate(t, first), filepath.Join(first.ProjectDir, "runs")
	second := beside(t, first)
	tasks := []*testkit.Task{first.Start(), second.Start()}
	awaitProgress(t, first, 0.005)
	awaitProgress(t, second, 0.005)
	open()
	for _, task := range tasks {
		task.Wait()
	}
	later := beside(t, first)
	tasks = append(tasks, later.Start())

	dir, err := os.Readlink(first.Path("env"))
	testkit.Check(t, err)
	for i, s := range []*testkit.Slot{first, second, later} {
		wantSuccess(t, s, tasks[i])
		if got, want := s.Read("seen"), dir+"/bin/tool "+dir+"\n"; got != want {
			t.Fatalf("task %d saw %q, want %q", i, got, want)
		}
	}
	if got := first.Read(runs); got != "x" || strings.Contains(later.Stderr(), "unpacking") {
		t.Fatalf("set-up ran %d times, and the later task logged:\n%s", len(got), later.Stderr())
	}
}

func TestUnwritableCacheFallsBackToTheSlot(t *testing.T) {
	s := newCachedSlot(t)
	testkit.Check(t, os.Mkdir(filepath.Join(s.ProjectDir, "allot_cache"), 0o555))
	wantSuccess(t, s, s.Start())
	if !strings.Contains(s.Read("seen"), s.Path("env/bin/tool")) {
		t.Fatalf("the step saw %q", s.Read("seen"))
	}
}

func TestBadArchiveFailsTheTaskWithItsCause(t *testing.T) {
	for want, archive := range map[string][]byte{
		"outside the folder": toolZip("../tool"),
		"damaged":            toolZip("tool")[:100],
		"disk bound":         slowZip(),
	} {
		for _, job := range []string{slotJob, cachedJob} {
			if want == "disk bound" && job == cachedJob { // the bound is the slot's alone
				continue
			}
			s := newSlot(t, testkit.Signals, job, archive)
			s.Init.Extra = "<rsc_disk_bound>10000000</rsc_disk_bound>"
			s.Start().Wait()
			status, message, _ := s.Finish()
			left, _ := filepath.Glob(s.ProjectDir + "/allot_cache/v1/*-*")
			if status == 0 || !strings.Contains(message, want) || len(left) > 0 || s.Exists("seen") {
				t.Errorf("want %q; got status %d, message %q, and in the cache %q", want, status, message, left)
			}
		}
	}
}
