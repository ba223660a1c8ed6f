package cgroup

import (
	"fmt"
	"math"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"

	"allot/internal/host"
	"allot/internal/proc"
)

// candidates is in order of preference. Both hold the tree in its Job Object; they differ in who caps the CPU.
var candidates = []candidate{
	{"jobobject", func(tree *proc.Tree, _ string) (backend, error) { return openJob(tree, true) }},
	{"pauses", func(tree *proc.Tree, _ string) (backend, error) { return openJob(tree, false) }},
}

const (
	frozen proc.Hold = 1 << iota
	politelyPaused
)

type jobObject struct {
	tree     *proc.Tree
	capsCPU  bool
	port     windows.Handle // where the kernel tells of refused allocations
	refusals uint64
	limits   Limits
	pageFile uint64 // as the commit limit allows for it
}

func openJob(tree *proc.Tree, capsCPU bool) (backend, error) {
	j := &jobObject{tree: tree, capsCPU: capsCPU}
	if err := j.capCPU(1); err != nil {
		return nil, err
	}
	var err error
	if j.port, err = windows.CreateIoCompletionPort(windows.InvalidHandle, 0, 0, 1); err == nil {
		association := struct{ key, port windows.Handle }{port: j.port}
		if err = proc.SetJob(tree.Job(), windows.JobObjectAssociateCompletionPortInformation, &association); err != nil {
			_ = j.remove()
		}
	}
	if err != nil {
		return nil, fmt.Errorf("cannot listen to the Job Object: %w", err)
	}
	return j, nil
}

func (j *jobObject) name() string {
	if j.capsCPU {
		return "jobobject"
	}
	return "pauses"
}

// The job's memory limit is on commit, so the Group still samples the RAM in use.
func (j *jobObject) abilities() abilities { return abilities{capsCPU: j.capsCPU, countsCPU: j.capsCPU} }

func (*jobObject) birthplace() proc.Birthplace { return proc.Birthplace{} }

func (j *jobObject) limit(limits Limits) error {
	j.limits, j.pageFile = limits, host.PageFile()
	var info windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	basic := &info.BasicLimitInformation
	if limits.Memory > 0 {
		// Programs commit far more than they touch, so they may have the page file on top of their RAM.
		basic.LimitFlags |= windows.JOB_OBJECT_LIMIT_JOB_MEMORY
		info.JobMemoryLimit = uintptr(limits.Memory + j.pageFile)
	}
	if limits.Processes > 0 { // above the Group's own, which can then say why the task ends
		basic.LimitFlags |= windows.JOB_OBJECT_LIMIT_ACTIVE_PROCESS
		basic.ActiveProcessLimit = uint32(min(2*limits.Processes, math.MaxInt32))
	}
	if err := j.tree.Job().Limit(info); err != nil {
		return err
	}
	return j.capCPU(limits.CPUs)
}

// capCPU sets JOBOBJECT_CPU_RATE_CONTROL_INFORMATION. Remote Desktop's fair share forbids it.
func (j *jobObject) capCPU(cpus float64) error {
	if !j.capsCPU {
		return nil
	}
	const enable, hardCap = 0x1, 0x4
	control := struct{ flags, rate uint32 }{enable | hardCap, cpuRate(cpus, windows.GetActiveProcessorCount(windows.ALL_PROCESSOR_GROUPS))}
	if err := proc.SetJob(j.tree.Job(), windows.JobObjectCpuRateControlInformation, &control); err != nil {
		return fmt.Errorf("cannot cap a Job Object's CPU rate: %w", err)
	}
	return nil
}

// cpuRate returns a grant in ten-thousandths of the whole host. Windows refuses 0.
func cpuRate(cpus float64, processors uint32) uint32 {
	const whole = 10_000
	if cpus == 0 {
		return whole
	}
	return uint32(min(max(1, math.Round(whole*cpus/float64(processors))), whole))
}

// estimateHeld is how long the cap would hold back as many threads as the grant has room for, while
// they use this much CPU.
func (j *jobObject) estimateHeld(cpu time.Duration) time.Duration {
	grant := j.limits.CPUs
	if grant == 0 {
		return 0
	}
	return time.Duration(float64(cpu) * (1/grant - 1/math.Ceil(grant)))
}

func (j *jobObject) freeze() error {
	j.tree.SetHold(frozen, true)
	return nil
}

func (j *jobObject) thaw() error {
	j.tree.SetHold(frozen, false)
	return nil
}

func (j *jobObject) read() reading {
	const jobMemoryLimit = 10 // JOB_OBJECT_MSG_JOB_MEMORY_LIMIT
	var message uint32
	var key, pid uintptr // a pid comes in place of a pointer, and Go's stack must not take it for one
	for windows.GetQueuedCompletionStatus(j.port, &message, &key, (**windows.Overlapped)(unsafe.Pointer(&pid)), 0) == nil {
		if message == jobMemoryLimit {
			j.refusals++
		}
	}
	if j.limits.Memory > 0 && host.PageFile() > j.pageFile { // Windows enlarges it as the host fills up
		_ = j.limit(j.limits) // the old limit stays
	}
	return reading{cpu: j.tree.CPU(), oomKills: j.refusals}
}

func (j *jobObject) remove() error { return windows.CloseHandle(j.port) }

// Windows has no pause that a program can catch.
func pausePolitely(tree *proc.Tree, pause bool) { tree.SetHold(politelyPaused, pause) }

func gaps(can abilities) []Gap {
	gaps := []Gap{{"RAM in use is sampled, so a task can pass its limit for a moment before it is stopped", "none is needed"}}
	if can.capsCPU {
		gaps = append(gaps, Gap{"Windows does not say how long the cap held a task back, so the log cannot advise on the CPU grant",
			"confine with pauses where that matters; a job with a time_limit or stall_timeout gets them by itself"})
	}
	return gaps
}

// Sweep finds nothing: a Job Object ends with the run that made it.
func Sweep(string) int { return 0 }

// Leftovers finds nothing, like Sweep.
func Leftovers(string) []proc.Info { return nil }
