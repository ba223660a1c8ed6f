package proc

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// makeIdle gives SCHED_IDLE to a program that has just started, and to what it has started in the meantime.
// The program does not inherit the policy from its spawner: on a busy host, a thread with that policy takes
// seconds to fork, and we could not answer the client meanwhile.
func makeIdle(pid int) {
	if checkSafe(unix.SYS_SCHED_SETSCHEDULER) != nil || !setIdlePolicy(pid) || !procIsOurs() {
		return
	}
	// A thread that lacked the policy may have started another while we read the lists.
	const mostPasses = 5
	seen := map[int]bool{pid: true}
	for pass, known := 0, 0; pass < mostPasses && known < len(seen); pass++ {
		known = len(seen)
		makeDescendantsIdle(pid, seen)
	}
}

func makeDescendantsIdle(pid int, seen map[int]bool) {
	for _, tid := range numberedEntries(procPath(pid, "task")) {
		seen[tid] = true
		setIdlePolicy(tid)
		children, _ := childrenOfThread(pid, tid) // one that is missed still has its niceness
		for _, child := range children {
			makeDescendantsIdle(child, seen)
		}
	}
}

// setIdlePolicy keeps the thread's niceness, by which the client tells its tasks from the volunteer's programs.
func setIdlePolicy(tid int) (ok bool) {
	var realTimePriority int32
	_, _, errno := unix.RawSyscall(unix.SYS_SCHED_SETSCHEDULER, uintptr(tid), unix.SCHED_IDLE, uintptr(unsafe.Pointer(&realTimePriority)))
	return errno == 0
}
