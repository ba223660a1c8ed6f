package conformance

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"allot/internal/testkit"
)

// needCounter is for the one promise that the signals back end cannot keep on some kernels.
func needCounter(t *testing.T, s slot, script string) {
	if s.backend == testkit.Signals && strings.Contains(script, "ignore CHLD") {
		level, err := strconv.Atoi(strings.TrimSpace(s.Read("/proc/sys/kernel/perf_event_paranoid")))
		testkit.Need(t, err == nil && level <= 2, "set kernel.perf_event_paranoid to 2, to count children that nobody waits for")
	}
}

// expectCap allows for what a throttled task may save up, and for the lag of CPU clocks.
// Eight seconds are enough for a cap that is a quarter too loose to show.
func (s slot) expectCap(task *testkit.Task, grant float64) {
	s.t.Helper()
	task.ExpectCap(grant, max(8, 4**slowdown), 0.5**slowdown)
}

// stolen returns the CPU seconds that a hypervisor has taken from this machine.
func (s slot) stolen() float64 {
	const stealColumn, ticksPerSecond = 8, 100
	ticks, err := strconv.ParseFloat(strings.Fields(s.Read("/proc/stat"))[stealColumn], 64)
	testkit.Check(s.t, err)
	return ticks / ticksPerSecond
}

func TestTheCapHolds(t *testing.T) {
	t.Parallel()
	for name, script := range map[string]string{
		"64 workers":           "fork 64 [ spin inf ] wait",
		"threads":              "threads 4 [ spin inf ] pause",
		"detached system time": "fork 2 [ setsid fork 2 [ syscalls inf ] ] pause",
		"short-lived children": "repeat inf [ fork 2 [ spin 0.01 ] wait ]",
		"SIGCHLD ignored":      "ignore CHLD repeat inf [ fork 2 [ spin 0.01 ] wait ]",
	} {
		onEachBackend(t, name, func(t *testing.T, s slot) {
			needCounter(t, s, script)
			s.Init.NCPUs = 0.1
			s.job(s.step(script))
			task := s.Start()
			s.awaitMembers(1)
			s.expectCap(task, 0.1)
			task.Abort()
			s.expectInterrupted(task, testkit.Exit{})
			s.AssertClean()
		})
	}
}

func TestANewGrantChangesTheCap(t *testing.T) {
	t.Parallel()
	onEachBackend(t, "", func(t *testing.T, s slot) {
		s.Init.NCPUs = 1.5
		s.job(s.step("await go fork 2 [ spin inf ] wait"))
		task := s.Start()
		s.awaitMembers(1)

		s.Init.NCPUs = 0.1
		task.Reread()
		task.Resume() // read only after the message before it has been dealt with
		testkit.WaitFor(t, "the task to read its messages", task.Delivered)
		s.Write("go", "")
		s.expectCap(task, 0.1)

		s.Init.NCPUs = 1.5
		task.Reread()
		began, before := time.Now(), s.Ledger.CPU()
		testkit.WaitFor(t, "more use than the old grant allows", func() bool {
			lead := s.Ledger.CPU() - before - 0.11*time.Since(began).Seconds()
			if lead < 0 { // a spell in which the machine had nothing to give does not count against it
				began, before = time.Now(), s.Ledger.CPU()
			}
			return lead > 0.3
		})
	})
}

func TestAnAppUnderItsGrantIsNeverStopped(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		grant float64
		work  string
	}{
		"short bursts":    {0.5, "repeat 8 [ spin 0.03 rest 0.25 ]"},
		"one busy thread": {1.5, "spin 1.5"},
	} {
		onEachBackend(t, name, func(t *testing.T, s slot) {
			s.Init.NCPUs = c.grant
			s.job(s.step(fmt.Sprintf("beat %g fork 1 [ rest inf ] %s", 50**slowdown, c.work)))
			message := s.expectSuccess(s.Start())
			if stops := s.Ledger.Interruptions(); stops > 0 {
				t.Errorf("the app was stopped %d times", stops)
			}
			if strings.Contains(message, "avg_ncpus") {
				t.Errorf("advice for a task that was not held back: %s", message)
			}
		})
	}
}

func TestReportedCPUTimeIsTheTruth(t *testing.T) {
	t.Parallel()
	for name, script := range map[string]string{
		"user time":            "fork 2 [ spin 0.25 ] wait",
		"system time":          "syscalls 0.5",
		"short-lived children": "repeat 10 [ fork 1 [ spin 0.05 ] wait ]",
		"SIGCHLD ignored":      "ignore CHLD repeat 10 [ fork 1 [ spin 0.05 ] wait ]",
		"a detached child":     "fork 1 [ setsid fork 1 [ spin 0.5 write spun yes pause ] ] await spun",
		"an orphan that ended": "fork 1 [ fork 1 [ spin 0.5 write spun yes ] ] await spun",
	} {
		onEachBackend(t, name, func(t *testing.T, s slot) {
			needCounter(t, s, script)
			s.job(s.step("beat 100 " + script + " write worked yes await go"))
			stolenBefore := s.stolen()
			task := s.Start()
			s.Await("worked")
			worked := s.Ledger.CPU()
			task.AwaitStatus("the CPU time to show", func(status testkit.Status) bool { return status.CPU > 0.95*worked })
			s.Write("go", "")
			s.expectSuccess(task)

			// A process cannot record the cost of its own exit.
			truth, reported := s.Ledger.CPU(), task.Last().CPU
			most := truth * (1 + 0.25**slowdown)
			if s.backend == testkit.Signals && name == "SIGCHLD ignored" { // the perf counter runs on while a hypervisor has the CPU
				most += s.stolen() - stolenBefore
			}
			if reported < 0.98*truth || reported > most {
				t.Errorf("reported %.3f s, where at most %.3f s may be; the app used %.3f s", reported, most, truth)
			}
			if inReport := s.Report().CPUSeconds; math.Abs(inReport-reported) > 0.02 {
				t.Errorf("the report says %.3f s and the last status %.3f s", inReport, reported)
			}
		})
	}
}

func TestAHeldBackTaskSaysWhatWouldFreeIt(t *testing.T) {
	t.Parallel()
	onEachBackend(t, "", func(t *testing.T, s slot) {
		s.Init.NCPUs = 0.03 // less than even a crowded machine would give it
		s.job(s.step("beat 200 fork 1 [ spin inf ] await go"))
		task := s.Start()
		// The app stays hungry until Allot has surely seen it over its grant, and has held it for a while.
		testkit.WaitFor(t, "the task to pass its grant", func() bool { return s.Ledger.CPU() > 0.15 })
		task.AwaitStatuses(3)
		s.Write("go", "")
		message := s.expectSuccess(task)
		expectMention(t, "the finish message", message, "avg_ncpus")
		expectMention(t, "the log", s.log(), "avg_ncpus")
	})
}

func TestAutoChoosesWhatTheRightsAllow(t *testing.T) {
	t.Parallel()
	testkit.Need(t, os.Getuid() == 0, "run as root, which can hand out rights")
	onEachBackend(t, "", func(t *testing.T, s slot) {
		s.Args, s.Init.NCPUs = nil, 0.5
		s.job(s.step("await go"))
		task := s.Start()
		s.awaitMembers(1)
		if made := s.Cgroups(); (len(made) == 0) != (s.backend == testkit.Signals) {
			t.Errorf("the task's cgroups are %v", made)
		} else if *guest && s.backend == testkit.Cgroup2 {
			s.expectFile(filepath.Join(made[0], "cpu.max"), "50000 100000")
			s.expectFile(filepath.Join(made[0], "memory.max"), fmt.Sprint(int64(s.Init.HostMemory*0.9)/4096*4096))
		}
		s.Write("go", "")
		s.expectSuccess(task)
	})
}

func TestTheCapHoldsFromTheStartOfAThousandThreads(t *testing.T) {
	notInGuest(t)
	testkit.Heavy(t, "it starts a thousand busy threads")
	t.Parallel()
	onEachBackend(t, "", func(t *testing.T, s slot) {
		s.Init.NCPUs = 0.2
		// Each thread blocks on opening the pipe, and its first reader wakes them all.
		testkit.Check(t, syscall.Mkfifo(s.Path("gate"), 0))
		testkit.Check(t, os.Chmod(s.Path("gate"), 0o666))
		s.job(s.step("threads 1000 [ write gate go spin inf ] rest 1 write ready yes pause"))
		task := s.Start()
		s.Await("ready")
		gate, err := os.OpenFile(s.Path("gate"), os.O_RDWR, 0)
		testkit.Check(t, err)
		defer gate.Close()
		s.expectCap(task, 0.2)
		s.expectACPULeftFree(1000)
		task.Abort()
		s.expectInterrupted(task, testkit.Exit{})
		s.AssertClean()
	})
}

// expectACPULeftFree checks what lets Allot pause a crowd in time. How soon it does so is in the benchmark.
func (s slot) expectACPULeftFree(threads int) {
	s.t.Helper()
	cpus := runtime.NumCPU()
	if s.backend != testkit.Signals || cpus < 2 || threads < 100*cpus {
		return
	}
	var allowed unix.CPUSet
	testkit.Check(s.t, unix.SchedGetaffinity(s.Ledger.Members()[0].PID, &allowed))
	if allowed.Count() != cpus-1 {
		s.t.Errorf("the app may run on %d of %d CPUs", allowed.Count(), cpus)
	}
}
