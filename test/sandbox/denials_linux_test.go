package sandbox

import (
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"allot/internal/testkit"
)

func TestWhereTheUsualWayIsDeniedAnotherHoldsTheCap(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		backend testkit.Backend
		deny    denial
		says    string
	}{
		"CPU clocks":     {testkit.Signals, filter(clocksOfOthers), "so it reads CPU time from /proc"},
		"the last pid":   {testkit.Signals, files("/proc/loadavg"), "so it looks for new processes at every sample"},
		"process groups": {testkit.Signals, filter(callWith(refuse, unix.SYS_KILL, 0, negative)), "so it signals each process"},
		"a CPU quota":    {testkit.Cgroup1, files("*/allot-*/allot-*/cpu.cfs_*"), "so it caps the task by short freezes"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSlot(t, c.backend)
			c.deny(s)
			s.Init.NCPUs = 0.1
			s.job(spinners)
			task := s.Start()
			s.awaitMembers(spinnerCount)
			task.ExpectCap(0.1, 4, 1)
			task.Abort()
			task.Wait()
			s.AssertClean()
			s.expectLog(c.says)
		})
	}
}

// The id of a CPU clock that names a process is below 0.
var clocksOfOthers = callWith(refuse, unix.SYS_CLOCK_GETTIME, 0, negative)

func TestWhereTheUsualWayIsDeniedAnotherHoldsTheMemoryLimit(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		backend testkit.Backend
		deny    denial
		says    string
	}{
		"the memory controller": {testkit.Cgroup1, files("*/allot-*/allot-*/memory.*"), "so it samples the task's memory"},
		"smaps":                 {testkit.Signals, files("/proc/*/smaps*"), "so a shared page counts in every process"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSlot(t, c.backend)
			c.deny(s)
			s.limitMemory()
			s.job("alloc 120 pause")
			s.expectEnd(s.Start(), 198, "memory_limit")
			s.expectLog(c.says)
		})
	}
}

func TestACgroupThatCannotFreezeIsPassedOver(t *testing.T) {
	t.Parallel()
	for _, backend := range []testkit.Backend{testkit.Cgroup1, testkit.Cgroup2} {
		t.Run(string(backend), func(t *testing.T) {
			s := newSlot(t, backend)
			files("*/freezer.state */cgroup.freeze")(s)
			s.Args = nil
			s.job(testkit.Family + "await go")
			task := s.Start()
			s.awaitMembers(testkit.FamilySize)
			s.expectLog("confinement: signals")
			s.expectSuspension(task)
			s.Write("go", "")
			s.expectEnd(task, 0, "done")
		})
	}
}

var noStatus = files("/proc/*/stat")

func TestTheLogSaysWhichLimitsDoNotHold(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		deny denial
		says []string
	}{
		"status":     {noStatus, []string{"these do not hold: max_processes, the CPU cap, the memory limit", "CPU is capped by nothing"}},
		"signals":    {filter(calls(refuse, unix.SYS_KILL, unix.SYS_PIDFD_SEND_SIGNAL)), []string{"it cannot stop a program", "CPU is capped by nothing"}},
		"priority":   {filter(calls(refuse, unix.SYS_SETPRIORITY)), []string{"does not let Allot set a priority"}},
		"open files": {files("/proc/*/fd"), []string{"the memory limit does not hold for a memfd"}},
		"segments":   {files("/proc/sysvipc/shm"), []string{"list System V segments (permission denied), so the memory limit does not hold"}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSlot(t, testkit.Signals)
			c.deny(s)
			s.job("rest 0.3 write result yes")
			s.expectEnd(s.Start(), 0, "done")
			if s.expectLog(c.says...); s.Read("result") == "" {
				t.Error("the step did not run to its end")
			}
		})
	}
}

func TestWithNoSandboxNothingIsSaidToBeDenied(t *testing.T) {
	t.Parallel()
	for _, backend := range []testkit.Backend{testkit.Signals, testkit.Cgroup1, testkit.Cgroup2} {
		t.Run(string(backend), func(t *testing.T) {
			s := newSlot(t, backend)
			s.job("repeat 100 [ fork 2 [ rest 0.002 ] wait ]")
			s.expectEnd(s.Start(), 0, "done")
			if log := s.Stderr(); strings.Contains(log, "does not let Allot") || strings.Contains(log, "/proc hides") {
				t.Error("the log names a denial")
			}
		})
	}
}

func TestAProcessThatProcHidesIsCappedAndNamed(t *testing.T) {
	s := newSlot(t, testkit.Signals)
	asRoot("mount proc /proc hidepid=invisible")(s)
	s.Init.NCPUs = 0.1
	s.job("undumpable spin inf")
	task := s.Start()
	s.awaitMembers(1)
	task.ExpectCap(0.1, 4, 1)
	task.Abort()
	task.Wait()
	s.AssertClean()
	s.expectLog("/proc hides a process of this task", "mount /proc without hidepid")
}

func TestChildrenThatCannotBeCountedAreNamed(t *testing.T) {
	s := newSlot(t, testkit.Signals)
	filter(calls(refuse, unix.SYS_PERF_EVENT_OPEN))(s)
	s.job("ignore CHLD repeat inf [ fork 1 [ spin 0.002 ] rest 0.05 ]")
	s.Start()
	testkit.WaitFor(t, "a warning", func() bool {
		return strings.Contains(s.Stderr(), "are neither counted nor capped, and this task has such a program")
	})
}

func TestDoctorReportsDenials(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		deny denial
		code int
		says []string
	}{
		"a snap":              {snap, 0, []string{"denied", "read lists of children (permission denied)", "wants every CPU used"}},
		"a filter that kills": {oldFilter(kill), 0, []string{"use a pidfd (a seccomp filter kills", "wants every CPU used", "BOINC client"}},
		"no mounts":           {filter(calls(refuse, unix.SYS_MOUNT)), 0, []string{"CPU count", "mount: operation not permitted", "sysconf"}},
		"no status":           {noStatus, 1, []string{"problem", "read a process's status in /proc (permission denied)"}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSlot(t, testkit.Signals)
			c.deny(s)
			s.Program, s.Args = "sh", []string{"-c", `cd / && exec "$0" doctor >&2`, testkit.Allot(t)}
			if exit := s.Start().Wait(); exit.Code != c.code {
				t.Errorf("exit %+v, want %d", exit, c.code)
			}
			s.expectLog(c.says...)
		})
	}
}
