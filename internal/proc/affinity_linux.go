package proc

import (
	"cmp"
	"math/bits"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

// AllowedCPUs lists the CPUs that this process may use. It is empty if the system does not say.
func AllowedCPUs() []int { return cpusIn(ownAffinity()) }

// ownAffinity is that of the first thread, since a spawner's changes while it forks.
func ownAffinity() (set unix.CPUSet) {
	_ = unix.SchedGetaffinity(os.Getpid(), &set)
	return set
}

func cpusIn(set unix.CPUSet) (cpus []int) {
	const wordBits = 8 * int(unsafe.Sizeof(set[0]))
	for i, word := range set {
		for ; word != 0; word &= word - 1 {
			cpus = append(cpus, i*wordBits+bits.TrailingZeros64(uint64(word)))
		}
	}
	return cpus
}

// onCPUs runs fork with the calling thread pinned, so that the child is born pinned.
func onCPUs(cpus []int, fork func()) {
	if len(cpus) > 0 {
		var set unix.CPUSet
		for _, cpu := range cpus {
			set.Set(cpu)
		}
		own := ownAffinity()
		_ = unix.SchedSetaffinity(callingThread, &set) // the CPUs may have been taken from us since they were chosen
		defer func() { _ = unix.SchedSetaffinity(callingThread, &own) }()
	}
	fork()
}

// tryAffinity changes another process's CPUs. Some sandboxes let a thread set only its own.
func tryAffinity(witness int) error {
	if err := checkSafe(unix.SYS_SCHED_SETAFFINITY); err != nil {
		return err
	}
	own := ownAffinity()
	return unix.SchedSetaffinity(witness, &own)
}

// CheckPinning says why a program cannot be pinned and set free again, if it cannot.
func CheckPinning() error {
	return cmp.Or(HostAccess().Status, HostAccess().Affinity)
}

// PinnedThreads reads the threads in scope that may run on no more than mostCPUs, the oldest first.
func (t *Tree) PinnedThreads(scope Scope, mostCPUs int) (threads []PinnedThread) {
	for _, m := range t.members {
		if m.gone || !scope(m.family) {
			continue
		}
		for _, tid := range m.listThreads() {
			var set unix.CPUSet
			if unix.SchedGetaffinity(tid, &set) != nil || set.Count() > mostCPUs {
				continue
			}
			if thread, exists := readThread(m.PID, tid); exists {
				threads = append(threads, PinnedThread{thread, m.PID, cpusIn(set)})
			}
		}
	}
	return threads
}

// Unpin lets threads that PinnedThreads has just returned use every CPU that we may.
func (t *Tree) Unpin(threads []PinnedThread) {
	own := ownAffinity()
	for _, thread := range threads {
		if m := t.byPID[thread.PID]; m != nil {
			_ = unix.SchedSetaffinity(thread.ID, &own) // it may have ended
			m.affinityTried = false                    // LeaveOneCPU may have to take a CPU from it again
		}
	}
}
