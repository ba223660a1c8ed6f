package proc

import (
	"unsafe"
)

// systemThread is SYSTEM_THREAD_INFORMATION. An array of them follows each process in the host's list.
type systemThread struct {
	_           [3]int64 // times
	_           uint32   // wait time
	_, _        uintptr  // start address, process
	id          uintptr
	_, _        int32  // priorities
	_, state, _ uint32 // between the count of context switches and the reason for a wait
}

// Threads reads the threads of the processes that the last walk found. Windows does not record their waits.
func (t *Tree) Threads() (threads []Thread) {
	const ready, running, standby, deferredReady = 1, 2, 3, 7
	ofTask := map[uintptr]Family{}
	for _, p := range t.List() {
		ofTask[uintptr(p.PID)] = p.Family
	}
	for p := range hostProcesses {
		family, ours := ofTask[p.UniqueProcessID]
		if !ours {
			continue
		}
		for _, s := range unsafe.Slice((*systemThread)(unsafe.Add(unsafe.Pointer(p), unsafe.Sizeof(*p))), p.NumberOfThreads) {
			runnable := s.state == ready || s.state == running || s.state == standby || s.state == deferredReady
			threads = append(threads, Thread{ID: int(s.id), Family: family, Runnable: runnable})
		}
	}
	return threads
}
