// Package pools tests the workers that Allot starts itself, and the stall watchdog, through the real binary.
package pools

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"allot/internal/testkit"
)

func TestMain(m *testing.M) {
	// Most tests wait for a timeout, so more can run at once than there are CPUs.
	_ = flag.Set("test.parallel", "6")
	os.Exit(m.Run())
}

func newSlot(t *testing.T, job string) *testkit.Slot {
	t.Parallel()
	s := testkit.NewSlot(t, testkit.Signals)
	s.Init.NCPUs = 2
	s.Init.NoPriorityChange = true // at nice 19, a program that is starved would pass for a stalled one
	s.Write("job.toml", job)
	return s
}

func mustHold(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in %q", part, text)
		}
	}
}

func TestWorkersServeBesideTheMainProgram(t *testing.T) {
	s := newSlot(t, `[[step]]
command = ["sh", "-c", "until [ -s worker-0.out -a -s worker-1.out -a -s worker-2.out ]; do sleep 0.05; done"]
[step.workers]
command = ["sh", "-c", "[ -e crashed$0 ] || { touch crashed$0; exit 1; }; echo $0 $1 $ALLOT_UNITS; exec sleep 1000", "${worker}", "${unit}"]
units = 8
cpu = 0.6`)
	if exit := s.Start().Wait(); exit.Code != 0 {
		t.Fatalf("%+v", exit)
	}
	if got := s.Read("worker-0.out") + s.Read("worker-1.out") + s.Read("worker-2.out"); got != "0 0 3\n1 3 3\n2 6 2\n" {
		t.Errorf("the workers got %q", got)
	}
	mustHold(t, s.Stderr(), "worker 2 of step 1 (sh) failed: sh exited with code 1; it runs again")
	s.AssertClean()
}

func TestWorkerThatKeepsCrashingFailsTheStep(t *testing.T) {
	s := newSlot(t, `[[step]]
command = ["sleep", "1000"]
workers = { command = ["sh", "-c", "echo no licence >&2; kill -SEGV $$"], max = 1, retries = 2 }`)
	if exit := s.Start().Wait(); exit.Code != 195 {
		t.Errorf("%+v", exit)
	}
	mustHold(t, s.Stderr(), "worker 0 of step 1 (sleep) failed 3 times: sh was killed by SIGSEGV", "| no licence")
	s.AssertClean()
}

func TestFailedUnitIsRetriedThenNamed(t *testing.T) {
	s := newSlot(t, `[[step]]
[step.workers]
command = ["sh", "-c", '''
echo $0; echo $0 >> runs
case $0 in
2) [ -e again ] || { touch again; exit 1; }; touch retried;;
4) until [ -e retried -a -s out/5 ]; do sleep 0.05; done # after its last failure, no other unit starts
   echo bad input >&2; exit 7;;
esac''', "${unit}"]
stdout = "out/${unit}"
units = 6
[credit]
work = 6
per_unit = 10`)
	if exit := s.Start().Wait(); exit.Code != 195 || s.Report().Credit != 50 {
		t.Errorf("%+v, %+v", exit, s.Report())
	}
	if runs := slices.Sorted(slices.Values(strings.Fields(s.Read("runs")))); strings.Join(runs, "") != "012234445" || s.Read("out/2") != "2\n" {
		t.Errorf("the units ran as %v, and unit 2 wrote %q", runs, s.Read("out/2"))
	}
	mustHold(t, s.Stderr(), "unit 4 of step 1 (sh) failed 3 times: sh exited with code 7", "| bad input")
}

// finishedUnits replays the queue's log, in which "-7" takes unit 7 back.
func finishedUnits(s *testkit.Slot) map[string]bool {
	_, lines, _ := strings.Cut(s.Read("allot_units.log"), "\n")
	finished := map[string]bool{}
	for line := range strings.FieldsSeq(lines) {
		unit, takenBack := strings.CutPrefix(line, "-")
		finished[unit] = !takenBack
	}
	return finished
}

func TestSIGKILLLosesNoFinishedUnit(t *testing.T) {
	const units, kills = 1500, 20
	// The last unit holds on, so that the task is there for every kill however fast the machine is.
	s := newSlot(t, fmt.Sprintf(`[[step]]
workers = { command = ["sh", "-c", "echo $0 >> runs; [ $0 -lt $((%d - 1)) -o -e go ] || exec sleep 1000", "${unit}"], units = %[1]d }
[credit]
work = %[1]d
per_unit = 2`, units))
	random, inFlight := rand.New(rand.NewPCG(5, 5)), 0
	for range kills {
		width, before := 1+random.IntN(4), len(s.Read("runs"))
		recorded, ran := finishedUnits(s), len(strings.Fields(s.Read("runs")))
		task := s.Start("--allot-workers", strconv.Itoa(width))
		testkit.WaitFor(t, "a unit", func() bool { return len(s.Read("runs")) > before })
		victim := []testkit.Process{task.Outer(), task.Inner()}[random.IntN(2)]
		time.Sleep(time.Duration(random.IntN(20)) * time.Millisecond)
		victim.Kill()
		task.Wait()
		s.AwaitClean()
		inFlight += width
		for _, unit := range strings.Fields(s.Read("runs"))[ran:] {
			if recorded[unit] {
				t.Fatalf("unit %s was recorded and ran again", unit)
			}
		}
	}
	s.Write("go", "")
	task := s.Start()
	exit, runs := task.Wait(), strings.Fields(s.Read("runs"))
	distinct := len(slices.Compact(slices.Sorted(slices.Values(runs))))
	if exit.Code != 0 || distinct != units || len(runs) > units+inFlight || s.Report().Credit != 2*units || task.Last().Fraction != 1 {
		t.Errorf("%+v after %d runs of %d units, with %d in flight at the kills: %+v", exit, len(runs), distinct, inFlight, s.Report())
	}
	t.Logf("%d units ran again, of at most %d in flight", len(runs)-units, inFlight)
}

func TestQueueReportsProgressAndWidensWithItsGrant(t *testing.T) {
	s := newSlot(t, `[[step]]
workers = { command = ["sh", "-c", "echo x > started$0; [ $0 -lt 2 ] || until [ -e go ]; do sleep 0.05; done", "${unit}"], units = 8 }`)
	s.Init.NCPUs = 1
	task := s.Start()
	task.AwaitStatus("two saved units", func(status testkit.Status) bool { return status.Fraction == 0.25 && status.CheckpointCPU > 0 })
	if s.Exists("started3") {
		t.Error("two units run on one CPU")
	}
	s.Init.NCPUs = 3
	task.Reread()
	s.Await("started3", "started4")
}

func TestStalledStepIsDescribedRestartedAndEnded(t *testing.T) {
	s := newSlot(t, `[[step]]
command = ["sh", "-c", "echo x >> runs; sleep 1000; true"]
stall_timeout = 4 # long enough for the shell to start on a machine that stalls
stall_restarts = 1`)
	if exit := s.Start().Wait(); exit.Code != 195 || s.Report().EndReason != "stalled" || s.Read("runs") != "x\nx\n" {
		t.Errorf("%+v after %q", exit, s.Read("runs"))
	}
	mustHold(t, s.Stderr(), "sleep: sleeping", "sh: sleeping", "restarting step 1")
	s.AssertClean()
}

func TestSuspendedTimeIsNoStall(t *testing.T) {
	s := newSlot(t, "")
	s.Write("job.toml", "[[step]]\nstall_timeout = 6\ncommand = "+testkit.Command(t, "write started x await go"))
	task := s.Start()
	s.Await("started")
	task.Suspend()
	testkit.WaitFor(t, "the task to read <suspend/>", task.Delivered)
	time.Sleep(7 * time.Second)
	s.Write("go", "x")
	task.Resume()
	if exit := task.Wait(); exit.Code != 0 {
		t.Errorf("%+v", exit)
	}
}

func TestProgressThatAllotWasTooLateToSeeResetsTheWatchdog(t *testing.T) {
	s := newSlot(t, `[[step]]
command = ['sh', '-c', 'sleep 0.1; kill -STOP $PPID; sleep 3; echo 0.5 >"$ALLOT_PROGRESS_FILE"; echo >reported; exec sleep 1000']
stall_timeout = 3
stall_restarts = 0`)
	began, task := time.Now(), s.Start()
	s.Await("reported")
	testkit.WaitFor(t, "the program to sleep, so that it does not look starved", func() bool {
		return slices.ContainsFunc(s.Processes(), func(p testkit.Process) bool { return p.Args[0] == "sleep" && p.State == "S" })
	})
	task.Inner().Signal(syscall.SIGCONT)
	if task.Wait(); time.Since(began) < 6*time.Second || s.Report().EndReason != "stalled" {
		t.Errorf("it ended after %v, as %+v; want a stall 3 s after its report", time.Since(began), s.Report())
	}
}

func TestUnitThatCannotStartCostsNoOtherItsWork(t *testing.T) {
	s := newSlot(t, `[[step]]
workers = { command = ["sh", "-c", "sleep 1.5; cat"], stdin = "in${unit}", stdout = "out${unit}", units = 2 }`)
	s.Write("in0", "kept")
	if exit := s.Start().Wait(); exit.Code != 195 || s.Read("out0") != "kept" {
		t.Errorf("%+v, and unit 0 wrote %q", exit, s.Read("out0"))
	}
	mustHold(t, s.Stderr(), "unit 1 of step 1 (sh) failed: cannot open its input")
}

func TestFinishedUnitsChildrenDoNotPileUp(t *testing.T) {
	s := newSlot(t, `[[step]]
workers = { command = ["sh", "-c", "[ $0 = 1 ] && exec sleep 1000; sleep 1000 & echo $! > left", "${unit}"], units = 2 }`)
	task := s.Start()
	s.Await("left")
	pid, _ := strconv.Atoi(strings.TrimSpace(s.Read("left")))
	testkit.WaitFor(t, "the child's end", func() bool { _, alive := testkit.Inspect(pid); return !alive })
	if task.Exited() {
		t.Error("the other unit was ended too")
	}
}

func TestCheckpointsHideNoStall(t *testing.T) {
	s := newSlot(t, `[[step]]
command = ["sh", "-c", "echo 1/10 > $ALLOT_PROGRESS_FILE; while sleep 0.2; do echo x > saved; done"]
checkpoint_file = "saved"
stall_timeout = 2`)
	if s.Start().Wait(); s.Report().EndReason != "stalled" {
		t.Errorf("%+v", s.Report())
	}
}
