package cgroup

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"allot/internal/proc"
)

const (
	useCgroup = "give tasks a cgroup, under the BOINC client with the drop-in that 'allot doctor --drop-in' prints"
	allowIt   = "allow that in the sandbox or container that Allot runs in"
	allowPerf = "set kernel.perf_event_paranoid to 2, or " + useCgroup

	missedChildren = "short-lived children of a program that ignores SIGCHLD are neither counted nor capped"
)

func gaps(can abilities) (gaps []Gap) {
	if !can.countsCPU {
		if err := proc.CheckCounter(); err != nil {
			gaps = append(gaps, Gap{fmt.Sprintf("%s, as perf counters are closed to this user (%v)", missedChildren, err), allowPerf})
		}
	}
	if !can.capsMemory {
		gaps = append(gaps, Gap{"memory is sampled, so a task can pass its limit for a moment before it is stopped; a file in /dev/shm or " +
			"on another tmpfs that no process has open, and a System V segment whose maker ended unseen, count only as far as they are mapped", useCgroup})
	}
	return gaps
}

// Lapses lists the limits that do not hold because of what the task's programs have done.
func (g *Group) Lapses() (lapses []Gap) {
	if g.tree.MissesChildren() {
		lapses = append(lapses, Gap{missedChildren + ", and this task has such a program", allowPerf})
	}
	if g.tree.HadHidden() && proc.HostAccess().Status == nil && !g.can.capsMemory {
		lapses = append(lapses, Gap{"/proc hides a process of this task that is undumpable or setuid, so the limits do not hold for its memory " +
			"and its children, nor for itself if it leaves its process group", "mount /proc without hidepid, or " + useCgroup})
	} else if g.tree.HadHidden() && proc.HostAccess().Status == nil {
		lapses = append(lapses, Gap{"/proc hides a process of this task that is undumpable or setuid, so max_processes does not hold for " +
			"its children, and they may outlive their step", "mount /proc without hidepid"})
	}
	return append(lapses, g.pinLapses()...)
}

// noteDenials adds what this host denies the back end in use.
func (g *Group) noteDenials(m *Methods) {
	access := proc.HostAccess()
	if b, ok := g.backend.(interface{ detours() []string }); ok {
		m.Detours = b.detours()
	}
	m.noteFailures(access, g.can)
	if len(m.Failures) == 0 { // or the rest is beside the point
		m.noteDetours(access)
		m.noteLesserDenials(access, g.can)
	}
}

func denied(operation string, err error, consequence string) string {
	return fmt.Sprintf("this host does not let Allot %s (%v), so %s", operation, err, consequence)
}

func (m *Methods) noteFailures(access proc.Access, can abilities) {
	const nothing = "nothing"
	cannotKill := access.Signals != nil && access.GroupSignals != nil
	if access.Status == nil && !cannotKill {
		return
	}
	lost := []string{"max_processes"}
	if !can.countsCPU {
		m.CPU, lost = nothing, append(lost, "the CPU cap")
	}
	if !can.capsMemory {
		m.Memory, lost = nothing, append(lost, "the memory limit")
	}
	consequence := "these do not hold: " + strings.Join(lost, ", ")
	if access.Status != nil {
		m.Failures = append(m.Failures, Gap{denied("read a process's status in /proc", access.Status, consequence), allowIt})
	}
	if cannotKill {
		m.Failures = append(m.Failures, Gap{denied("send signals", access.Signals, "it cannot stop a program, and "+consequence), allowIt})
	}
}

func (m *Methods) noteDetours(access proc.Access) {
	for _, d := range []struct {
		err            error
		usual, instead string
	}{
		{access.Children, "read lists of children", "it searches /proc for them"},
		{access.Clocks, "read CPU clocks", "it reads CPU time from /proc"},
		{access.LastPID, "see the last pid", "it looks for new processes at every sample"},
		{access.GroupSignals, "signal a process group", "it signals each process"},
		{access.PIDFD, "use a pidfd", "it checks a process's start time just before each signal"},
		{access.Environment, "read a process's variables", "after a crash it finds leftovers only by its own list"},
		{access.Timer, "use a timerfd", "it sleeps on an ordinary timer"},
	} {
		if d.err != nil {
			m.Detours = append(m.Detours, denied(d.usual, d.err, d.instead))
		}
	}
}

func (m *Methods) noteLesserDenials(access proc.Access, can abilities) {
	note := func(operation string, err error, consequence string) {
		if err != nil {
			m.Denials = append(m.Denials, Gap{denied(operation, err, consequence), allowIt})
		}
	}
	note("signal a single process", access.Signals, "it cannot ask a program to save, nor stop one that has left its process group")
	note("set a priority", access.Niceness, "programs run at Allot's own")
	if can.capsMemory {
		return
	}
	note("read smaps", access.MemoryShares, "a shared page counts in every process, and a task may be stopped below its memory limit")
	note("list open files", access.OpenFiles, "the memory limit does not hold for a memfd or a file on tmpfs that is not mapped")
	if !errors.Is(access.Segments, fs.ErrNotExist) { // a kernel without them
		note("list System V segments", access.Segments, "the memory limit does not hold for one that is not mapped")
	}
}
