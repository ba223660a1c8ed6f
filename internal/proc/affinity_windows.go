package proc

import (
	"errors"
	"fmt"
	"slices"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

// A pin is the affinity of a process, which its children inherit. A job's affinity limit could be lifted
// only for all its processes at once, and a program that sets its own affinity would get an error.
var (
	getProcessAffinityMask       = kernel32.NewProc("GetProcessAffinityMask")
	setProcessAffinityMask       = kernel32.NewProc("SetProcessAffinityMask")
	getActiveProcessorGroupCount = kernel32.NewProc("GetActiveProcessorGroupCount")
)

// affinityOf has a bit for each CPU that a process may use. It is 0 if the system does not say.
func affinityOf(process windows.Handle) uintptr {
	var mask, ofSystem uintptr
	_, _, _ = getProcessAffinityMask.Call(uintptr(process), uintptr(unsafe.Pointer(&mask)), uintptr(unsafe.Pointer(&ofSystem)))
	return mask
}

func setAffinity(process windows.Handle, mask uintptr) error {
	if ok, _, err := setProcessAffinityMask.Call(uintptr(process), mask); ok == 0 {
		return err
	}
	return nil
}

func cpusIn(mask uintptr) (cpus []int) {
	for cpu := 0; mask != 0; cpu, mask = cpu+1, mask>>1 {
		if mask&1 != 0 {
			cpus = append(cpus, cpu)
		}
	}
	return cpus
}

// AllowedCPUs lists the CPUs that this process may use. It is empty where programs cannot be pinned.
func AllowedCPUs() []int {
	if CheckPinning() != nil {
		return nil
	}
	return cpusIn(affinityOf(windows.CurrentProcess()))
}

// CheckPinning says why a program cannot be pinned and set free again, if it cannot.
func CheckPinning() error {
	// A mask covers one group, so a program that was set free could not get the other groups back.
	if groups, _, _ := getActiveProcessorGroupCount.Call(); uint16(groups) > 1 {
		return fmt.Errorf("its CPUs are in %d processor groups, as on every host with more than 64", uint16(groups))
	}
	if affinityOf(windows.CurrentProcess()) == 0 {
		return errors.New("it does not say which CPUs Allot may use")
	}
	// In a job with an affinity limit, Windows ignores or refuses what a process asks for.
	outer := make([]windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION, 1)
	if queryJob(ownJob, windows.JobObjectExtendedLimitInformation, outer) == nil {
		const subsetAffinity = 0x4000 // JOB_OBJECT_LIMIT_SUBSET_AFFINITY
		if flags := outer[0].BasicLimitInformation.LimitFlags; flags&windows.JOB_OBJECT_LIMIT_AFFINITY != 0 && flags&subsetAffinity == 0 {
			return errors.New("the job that Allot runs in fixes its affinity")
		}
	}
	return nil
}

// ownJob stands for the job that this process is in.
const ownJob Job = 0

// pinNewborn pins a process that was created suspended, and lets it run.
func pinNewborn(born windows.ProcessInformation, cpus []int) error {
	var mask uintptr
	for _, cpu := range cpus {
		mask |= 1 << cpu
	}
	_ = setAffinity(born.Process, mask) // the CPUs may have been taken from us since they were chosen
	_, err := windows.ResumeThread(born.Thread)
	return err
}

// PinnedThreads reads the threads in scope that may run on no more than mostCPUs, the oldest first.
// Their waits are estimates.
func (t *Tree) PinnedThreads(scope Scope, mostCPUs int) (threads []PinnedThread) {
	pins := map[int][]int{}
	for pid, m := range t.members {
		if cpus := cpusIn(affinityOf(m.handle)); scope(m.Family) && len(cpus) > 0 && len(cpus) <= mostCPUs {
			pins[pid] = cpus
		}
	}
	if len(pins) == 0 {
		return nil
	}
	createdAt, hasStates := map[int]int64{}, false
	for p := range hostProcesses {
		pid := int(p.UniqueProcessID)
		if pins[pid] == nil {
			continue
		}
		for _, s := range threadsOf(p) {
			thread := Thread{ID: int(s.id), Family: t.members[pid].Family, Runnable: s.runnable(), Ran: time.Duration(s.kernelTime+s.userTime) * tick}
			threads = append(threads, PinnedThread{thread, pid, pins[pid]})
			createdAt[thread.ID], hasStates = s.createdAt, hasStates || s.state != 0
		}
	}
	slices.SortStableFunc(threads, func(a, b PinnedThread) int { return int(createdAt[a.ID] - createdAt[b.ID]) })
	if !hasStates {
		t.waits.inferRunnable(threads)
	}
	t.waits.estimate(threads, time.Now())
	return threads
}

// Unpin lets the processes of these threads use every CPU that we may, since no thread can leave its
// process's mask. That also undoes what a program has set for single threads.
func (t *Tree) Unpin(threads []PinnedThread) {
	own, done := affinityOf(windows.CurrentProcess()), map[int]bool{}
	for _, thread := range threads {
		if t.members[thread.PID] == nil || done[thread.PID] {
			continue
		}
		done[thread.PID] = true
		// The member's handle keeps the pid from going to a stranger.
		if process, err := windows.OpenProcess(windows.PROCESS_SET_INFORMATION, false, uint32(thread.PID)); err == nil {
			_ = setAffinity(process, own) // it may have ended
			_ = windows.CloseHandle(process)
		}
	}
}
