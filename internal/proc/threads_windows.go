package proc

import (
	"unsafe"

	"golang.org/x/sys/windows"
)

// systemThread is SYSTEM_THREAD_INFORMATION. An array of them follows each process in the host's list.
type systemThread struct {
	kernelTime, userTime, createdAt int64

	_           uint32  // wait time
	_, _        uintptr // start address, process
	id          uintptr
	_, _        int32  // priorities
	_, state, _ uint32 // between the count of context switches and the reason for a wait
}

func threadsOf(p *windows.SYSTEM_PROCESS_INFORMATION) []systemThread {
	return unsafe.Slice((*systemThread)(unsafe.Add(unsafe.Pointer(p), unsafe.Sizeof(*p))), p.NumberOfThreads)
}

func (s systemThread) runnable() bool {
	const ready, running, standby, deferredReady = 1, 2, 3, 7
	return s.state == ready || s.state == running || s.state == standby || s.state == deferredReady
}

// Threads reads the threads of the processes that the last walk found. Windows does not record their waits.
func (t *Tree) Threads() (threads []Thread) {
	ofTask := map[uintptr]Family{}
	for _, p := range t.List() {
		ofTask[uintptr(p.PID)] = p.Family
	}
	for p := range hostProcesses {
		family, ours := ofTask[p.UniqueProcessID]
		if !ours {
			continue
		}
		for _, s := range threadsOf(p) {
			threads = append(threads, Thread{ID: int(s.id), Family: family, Runnable: s.runnable()})
		}
	}
	return threads
}
