package proc

import (
	"bytes"
	"io"
	"math/bits"
	"os"
	"runtime"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// With this many busy threads for each CPU, a walk gets so little CPU time that it takes seconds.
const crowdPerCPU = 32

// Crowded reports whether the task seems to have so many busy threads that they would starve a walk.
// It costs one system call unless the host is overloaded.
func (t *Tree) Crowded() bool {
	crowd := crowdPerCPU * runtime.NumCPU()
	if runnableOnHost() < crowd {
		return false
	}
	// Each thread that the last walk did not see has taken a pid since, so the pids can save reading statuses.
	_, seen := t.Size()
	unseen := t.Forks()
	if pidsAreKnown := t.pids.recent.last != 0; !pidsAreKnown {
		unseen = crowd
	}
	if seen+unseen < crowd {
		return false
	}
	busy := 0
	for _, m := range t.members {
		if cpu, err := cpuClock(m.PID); err != nil || cpu <= m.cpu {
			continue
		}
		if unseen > 0 {
			s, _ := readStatFile(procPath(m.PID, "stat"))
			m.threads = max(m.threads, s.threads) // so that Hold knows of them
		}
		if busy += m.threads; busy >= crowd {
			return true
		}
	}
	return false
}

// runnableOnHost returns how many threads are on a CPU or wait for one, or 0 if the kernel does not say.
func runnableOnHost() int {
	var buffer [128]byte
	before, _, _ := bytes.Cut(rawReread(loadavg(), buffer[:]), []byte("/")) // "0.10 0.20 0.30 2/345 6789"
	count, _ := strconv.Atoi(string(before[bytes.LastIndexByte(before, ' ')+1:]))
	return count
}

// hastenStop repeats a stop signal to threads from all over a process's list. The kernel hands a process's
// signal to one thread, and the rest run on until that one has had its turn. Whichever of these runs first stops
// them all. Each signal makes the kernel visit every thread, so to signal them all would take too long.
func (m *member) hastenStop(sig syscall.Signal) {
	const sampleBits = 5
	dir, err := unix.Open(procPath(m.PID, "task"), unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return
	}
	defer unix.Close(dir)
	if !m.Alive() { // the folder may be a stranger's
		return
	}
	for i := range uint8(1 << sampleBits) {
		// Reversed bits spread the first few over the list too, in case we lose the CPU after them.
		const dotEntries = 2
		place := dotEntries + m.threads*int(bits.Reverse8(i))/256
		var entry [32]byte // room for one
		_, _ = unix.Seek(dir, int64(place), io.SeekStart)
		size, _ := unix.Getdents(dir, entry[:])
		_, _, names := unix.ParseDirent(entry[:max(0, size)], 1, nil)
		for _, tid := range numbers(names) {
			_ = unix.Tgkill(m.PID, tid, sig) // it may have ended
		}
	}
}

// Since Linux 6.6 a thread that wakes takes its turn behind all others of its weight, which takes seconds
// behind a thousand. Since 6.12 it can get to the front by asking for short turns. Older kernels ignore the request.
const shortTurn, ordinaryTurn = 100 * time.Microsecond, 0

// WakePromptly lets this process's threads go ahead of busy ones, so that it can pause those in time.
func WakePromptly() {
	for _, tid := range numberedEntries("/proc/self/task") {
		askForTurns(tid, shortTurn)
	}
}

// askForTurns sets the length of a thread's turns on a CPU. Its later threads and children inherit that.
func askForTurns(tid int, length time.Duration) {
	if checkSafe(unix.SYS_SCHED_GETATTR, unix.SYS_SCHED_SETATTR) != nil {
		return
	}
	if attr, err := unix.SchedGetAttr(tid, 0); err == nil && attr.Policy == unix.SCHED_NORMAL {
		attr.Runtime = uint64(length)
		_ = unix.SchedSetAttr(tid, attr, 0) // without it, a burst is only longer
	}
}

// LeaveOneCPU keeps the task's threads off one CPU, for good. A sample or a pause costs Allot a
// millisecond or more, for which a fair scheduler would then make it wait behind the whole crowd.
func (t *Tree) LeaveOneCPU() {
	free, ok := cpuToLeave()
	if !ok {
		return
	}
	for _, m := range t.members {
		if m.gone || m.affinityTried {
			continue
		}
		m.affinityTried = true
		for _, tid := range m.listThreads() { // later ones inherit the setting
			var allowed unix.CPUSet
			if unix.SchedGetaffinity(tid, &allowed) == nil {
				allowed.Clear(free)
				// This fails for a thread that has bound itself to that very CPU.
				m.leavesCPU = unix.SchedSetaffinity(tid, &allowed) == nil || m.leavesCPU
			}
		}
	}
}

// cpuToLeave chooses by our pid, so that several tasks do not all leave the same CPU idle.
func cpuToLeave() (cpu int, ok bool) {
	var allowed unix.CPUSet
	if checkSafe(unix.SYS_SCHED_SETAFFINITY) != nil || unix.SchedGetaffinity(0, &allowed) != nil {
		return 0, false
	}
	for skip := os.Getpid() % allowed.Count(); ; cpu++ {
		if allowed.IsSet(cpu) {
			if skip--; skip < 0 {
				return cpu, true
			}
		}
	}
}
