package sandbox

import (
	"flag"
	"slices"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"allot/internal/testkit"
)

var window = flag.Duration("window", 8*time.Second, "how long each measurement of CPU use lasts")

// snap has the two denials of the client's snap: the lists of children, and any priority but the caller's own.
var snap = all(files("/proc/*/children"), filter(callWith(refuse, unix.SYS_SETPRIORITY, 1, 1)))

// spinners has a child, a grandchild and an orphan in a session of its own.
const spinners, spinnerCount = "fork 1 [ fork 1 [ spin inf ] spin inf ] fork 1 [ setsid fork 1 [ spin inf ] ] spin inf", 4

func cpuOf(t *testing.T, p testkit.Process) float64 {
	used, err := p.CPUSeconds()
	testkit.Check(t, err)
	return used
}

func TestWithChildrenDeniedAllotAndItsTaskUseTheGrant(t *testing.T) {
	const grant = 0.2
	s := newSlot(t, testkit.Signals)
	snap(s)
	s.Init.NCPUs, s.Poll = grant, time.Second
	s.job(spinners)
	task := s.Start()
	s.awaitMembers(spinnerCount)
	task.ExpectCap(grant, 2, 0.5) // the first burst has been paid back after this
	s.expectLog("does not let Allot read lists of children (permission denied), so it searches /proc")

	inner := task.Inner()
	allot := func() float64 { return cpuOf(t, task.Outer()) + cpuOf(t, inner) }
	// A busy host can starve the task during one measurement, or make it repay a late pause.
	for range 8 {
		began, taskBefore, allotBefore := time.Now(), s.Ledger.CPU(), allot()
		time.Sleep(*window)
		granted := grant * time.Since(began).Seconds()
		byTask, byAllot := (s.Ledger.CPU()-taskBefore)/granted, (allot()-allotBefore)/granted
		t.Logf("over %v they used %.3f of a grant of %g: the task %.3f and Allot %.3f", *window, byTask+byAllot, grant, byTask, byAllot)
		if byTask+byAllot >= 0.95 && byTask+byAllot <= 1.05 {
			return
		}
	}
	t.Error("no measurement was between 0.95 and 1.05")
}

func TestInASnapAFamilyIsNicedSuspendedAndEnded(t *testing.T) {
	s := newSlot(t, testkit.Signals)
	snap(s)
	s.job(testkit.Family + "await go")
	task := s.Start()
	s.awaitMembers(testkit.FamilySize)
	for _, member := range s.Ledger.Members() {
		if p, _ := testkit.Inspect(member.PID); p.Nice != 19 {
			t.Errorf("a process runs at nice %d", p.Nice)
		}
	}
	s.expectSuspension(task)
	s.Write("go", "")
	s.expectEnd(task, 0, "done")
}

func (s slot) expectSuspension(task *testkit.Task) {
	s.t.Helper()
	task.Suspend()
	testkit.WaitFor(s.t, "every process to stop", func() bool {
		return !slices.ContainsFunc(s.Ledger.Members(), func(m testkit.Member) bool {
			p, _ := testkit.Inspect(m.PID)
			return p.State != "T"
		})
	})
	resumed := time.Now()
	task.Resume()
	testkit.WaitFor(s.t, "every process to run again", func() bool { return s.Ledger.RanSince(resumed) == len(s.Ledger.Members()) })
}

func TestInASnapTheLimitsReachDescendants(t *testing.T) {
	t.Parallel()
	for reason, c := range map[string]struct {
		script string
		code   int
	}{
		"memory_limit":  {"fork 4 [ setsid fork 1 [ alloc 40 pause ] ] pause", 198},
		"process_limit": {"fork 1 [ setsid fork 30 [ pause ] ] pause", 195},
	} {
		t.Run(reason, func(t *testing.T) {
			s := newSlot(t, testkit.Signals)
			snap(s)
			s.limitMemory()
			s.job(c.script, "max_processes = 20")
			s.expectEnd(s.Start(), c.code, reason)
		})
	}
}

func TestInASnapNothingOutlivesAllot(t *testing.T) {
	t.Parallel()
	start := func(s slot, script string) *testkit.Task {
		snap(s)
		s.job(script)
		task := s.Start()
		s.awaitMembers(testkit.FamilySize)
		return task
	}
	t.Run("the inner process is killed", func(t *testing.T) {
		s := newSlot(t, testkit.Signals)
		task := start(s, testkit.Family+"rest inf")
		task.Inner().Kill()
		task.Wait()
		s.AssertClean()
	})
	t.Run("both are killed, and the task restarts", func(t *testing.T) {
		s := newSlot(t, testkit.Signals)
		task := start(s, testkit.Family+"await go")
		inner := task.Inner()
		task.Outer().Signal(unix.SIGSTOP)
		inner.Kill()
		task.Outer().Kill()
		task.Wait()
		s.Write("go", "")
		task = s.Start()
		task.Wait()
		s.AwaitClean() // a killed process needs a turn on a CPU to go, and Allot waits only a second for that
		s.expectEnd(task, 0, "done")
	})
}
