package proc

import (
	"cmp"
	"math/bits"
	"os"
	"slices"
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

// Unpin lets threads that PinnedThreads has just returned use every CPU that we may. The kernel spreads
// threads when they are born, and is slow to even them out later, so Unpin deals them out over the CPUs first.
func (t *Tree) Unpin(threads []PinnedThread) {
	own := ownAffinity()
	cpus := cpusIn(own)
	for i, thread := range threads {
		m := t.byPID[thread.PID]
		if m == nil || len(cpus) == 0 {
			continue
		}
		afterItsOwn := slices.Index(cpus, slices.Max(thread.CPUs)) + 1
		var next unix.CPUSet
		next.Set(cpus[(afterItsOwn+i)%len(cpus)])
		_ = unix.SchedSetaffinity(thread.ID, &next) // it may have ended
		_ = unix.SchedSetaffinity(thread.ID, &own)
		m.affinityTried = false // LeaveOneCPU may have to take a CPU from it again
	}
}
