package faults

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"allot/internal/testkit"
	"allot/internal/testkit/database"
)

// uploaded returns what a project's database gets of a log.
func uploaded(log string) string { return database.Client{}.Stored(log) }

const workers = "[step.workers]\nunits = 8\ncpu = 0.25"

// expectPlanAndCause checks the failure of a step with those workers.
func (s slot) expectPlanAndCause(task *testkit.Task, step int) {
	s.t.Helper()
	s.expectFailure(task, "exited with code 3")
	expectMention(s.t, uploaded(s.Stderr()), "granted 1 CPU", "confinement: signals", fmt.Sprintf("step %d (", step), "): 4 workers",
		"exited with code 3", "| the-cause", `allot_report: {"version"`)
}

func TestFloodedLogKeepsThePlanAndTheCause(t *testing.T) {
	t.Parallel()
	for name, flood := range map[string]string{
		"lines":        "yes chatter | head -c 5000000 >&2",
		"one line":     "yes chatter | tr -d \\\\n | head -c 5000000 >&2; echo >&2",
		"NULs":         "head -c 500000 /dev/zero >&2; echo >&2",
		"one NUL":      "head -c 1 /dev/zero >&2; echo >&2",
		"bars":         "yes ████████ | head -n 50000 >&2",
		"a few bars":   "yes ████████ | head -n 600 >&2",
		"emptied":      "echo chatter >/dev/stderr",
		"stdout":       "head -c 50000000 /dev/zero",
		"both streams": "yes out | head -c 5000000 & yes error | head -c 6000000 >&2; wait",
	} {
		t.Run(name, func(t *testing.T) {
			s := newSlot(t)
			s.job(shell(flood+"; echo the-cause >&2; exit 3"), `progress_pattern = '(?P<done>\d+) of (?P<total>\d+)'`, workers)
			s.expectPlanAndCause(s.Start(), 1)
		})
	}
}

func TestFloodStaysWithinTheDiskBound(t *testing.T) {
	const bound = 10_000_000
	s := newSlot(t)
	s.Init.Extra = fmt.Sprintf("<rsc_disk_bound>%d</rsc_disk_bound>", bound)
	s.job(s.step("flood 2 30 chatter warn 5/10 write flooded x await go"), `progress_pattern = '(?P<done>\d+)/(?P<total>\d+)'`,
		s.step("fork 3 [ flood 2 10 chatter ] wait write again x await end warn last-words"), workers)
	task := s.Start()
	shrunk := func() bool {
		info, err := os.Stat(s.Path("stderr.txt"))
		return err == nil && info.Size() <= bound/20
	}
	s.Await("flooded")
	testkit.WaitFor(t, "the log to shrink", shrunk)
	s.Write("go", "")
	s.Await("again")
	testkit.WaitFor(t, "the log to shrink again", shrunk)
	s.Write("end", "")
	s.expectSuccess(task)
	log := s.Stderr()
	expectMention(t, log[:2000], "granted 1 CPU") // for a volunteer's stderr_head
	expectMention(t, uploaded(log), "last-words", "the plan was: granted 1 CPU", "): 4 workers", "allot: done")
	if cuts := strings.Count(log, "output was cut here"); cuts != 1 {
		t.Errorf("the log marks %d cuts", cuts)
	}
}

func TestLogOfAThousandSteps(t *testing.T) {
	s := newSlot(t)
	s.job(strings.Repeat(s.step("exit 0", "name = 'one of a great many steps'", "upload = ['missing']")+"\n", 999),
		s.step("warn the-cause exit 3"), workers)
	task := s.Start()
	s.followToTheEnd(task)
	s.expectPlanAndCause(task, 1000)
	t.Logf("the log has %d bytes", len(s.Stderr()))
}

func TestLogOfManyRestarts(t *testing.T) {
	s := newSlot(t)
	s.job(s.step("beat 1 write running x await go warn the-cause exit 3"), workers)
	for range 80 {
		testkit.Check(t, os.RemoveAll(s.Path("running")))
		task := s.Start()
		s.Await("running")
		task.Quit()
		task.Wait()
	}
	s.Write("go", "")
	s.expectPlanAndCause(s.Start(), 1)
	t.Logf("the log has %d bytes", len(s.Stderr()))
}

func TestLogOfManyTemporaryExits(t *testing.T) {
	s := newSlot(t)
	s.job(s.step("warn the-cause exit 3", "memory = '200MB'"), workers)
	s.Init.BusyRAM, s.Init.IdleRAM = 1, 1
	for range 80 {
		s.Start().Wait()
		expectMention(t, s.Read("boinc_temporary_exit"), "Waiting for memory")
	}
	s.Init.BusyRAM, s.Init.IdleRAM = 50, 90
	s.expectPlanAndCause(s.Start(), 1)
	expectOwnLogFits(t, s.Stderr())
}

func TestLogOfManyRetries(t *testing.T) {
	s := newSlot(t)
	s.Init.NCPUs = 2
	s.job(s.queue(200, "exit 3", "cpu = 0.1"))
	s.expectFailure(s.Start(), "failed 3 times")
	expectOwnLogFits(t, s.Stderr())
}

func TestLogOfManyStalls(t *testing.T) {
	s := newSlot(t)
	s.job(s.step("fork 50 [ pause ] pause", "stall_timeout = '100ms'\nstall_restarts = 30"))
	s.expectFailure(s.Start(), "stalled")
	expectOwnLogFits(t, s.Stderr())
}

func expectOwnLogFits(t *testing.T, log string) {
	t.Helper()
	if t.Logf("the log has %d bytes", len(log)); strings.Contains(log, "output was cut here") {
		t.Error("Allot's own lines are more than the client uploads")
	}
}
