package testkit

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// Process is a live process.
type Process struct {
	PID, Parent int
	State       string // as in ps: R, S, T and so on
	Nice        int
	Policy      int // such as unix.SCHED_IDLE
	Args        []string
}

// Inspect describes a process. A zombie counts as dead.
func Inspect(pid int) (p Process, alive bool) {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if err != nil {
		return p, false
	}
	fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
	if len(fields) < 39 {
		return p, false
	}
	args, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid)) // empty if it has just died
	p = Process{PID: pid, State: fields[0], Args: strings.Split(strings.TrimSuffix(string(args), "\x00"), "\x00")}
	p.Parent, _ = strconv.Atoi(fields[1])
	p.Nice, _ = strconv.Atoi(fields[16])
	p.Policy, _ = strconv.Atoi(fields[38])
	return p, p.State != "Z" && p.State != "X"
}

// CPUSeconds reads the process's CPU clock, which counts nanoseconds and includes threads that have ended.
func (p Process) CPUSeconds() (float64, error) {
	const schedulerClock = 2
	var clock unix.Timespec
	err := unix.ClockGettime(int32(^p.PID<<3|schedulerClock), &clock) // as clock_getcpuclockid numbers it
	return time.Duration(clock.Nano()).Seconds(), err
}

// Processes lists what runs in the slot's data directory, whoever its parent is by now.
func (s *Slot) Processes() (processes []Process) {
	entries, err := os.ReadDir("/proc")
	Check(s.t, err)
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil || pid == os.Getpid() {
			continue
		}
		if cwd, _ := os.Readlink("/proc/" + entry.Name() + "/cwd"); strings.HasPrefix(cwd, s.root+"/") {
			if p, alive := Inspect(pid); alive {
				processes = append(processes, p)
			}
		}
	}
	return processes
}

// AssertClean fails the test if a process or a cgroup is left right now.
func (s *Slot) AssertClean() {
	s.t.Helper()
	if left := s.Processes(); len(left) > 0 {
		s.t.Errorf("%d processes survive: %v", len(left), left)
	}
	if left := s.Cgroups(); len(left) > 0 {
		s.t.Errorf("cgroups are left: %v", left)
	}
}

// AwaitClean waits until no process or cgroup is left.
func (s *Slot) AwaitClean() {
	s.t.Helper()
	WaitFor(s.t, "every process to end", func() bool { return len(s.Processes()) == 0 })
	s.AssertClean()
}
