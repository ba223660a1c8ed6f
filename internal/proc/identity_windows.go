package proc

import (
	"errors"
	"path/filepath"
	"strings"
	"unsafe"

	"golang.org/x/sys/windows"
)

func hasEnded(process windows.Handle) bool {
	event, _ := windows.WaitForSingleObject(process, 0)
	return event == windows.WAIT_OBJECT_0
}

func startOf(process windows.Handle) uint64 {
	var created, exited, kernel, user windows.Filetime
	_ = windows.GetProcessTimes(process, &created, &exited, &kernel, &user)
	return uint64(created.HighDateTime)<<32 | uint64(created.LowDateTime)
}

func identify(pid int) (id Identity, alive bool, err error) {
	process, err := windows.OpenProcess(windows.SYNCHRONIZE|windows.PROCESS_QUERY_LIMITED_INFORMATION, false, uint32(pid))
	if err != nil {
		return id, false, err
	}
	defer func() { _ = windows.CloseHandle(process) }()
	return Identity{pid, startOf(process)}, !hasEnded(process), nil
}

// Identify returns the identity of a live process.
func Identify(pid int) (Identity, bool) {
	id, alive, _ := identify(pid)
	return id, alive
}

// Alive reports whether the process still runs. A later one with the same pid does not count.
func (id Identity) Alive() bool {
	now, ok := Identify(id.PID)
	return ok && now == id
}

// Exists reports whether some process has this pid. That includes one that we may not open, such as a client that runs as a service.
func Exists(pid int) bool {
	_, alive, err := identify(pid)
	return alive || errors.Is(err, windows.ERROR_ACCESS_DENIED)
}

// Activity says in words what a process is doing now.
func (id Identity) Activity() string {
	if id.Alive() {
		return "alive"
	}
	return "gone"
}

// PrivateMemory has nothing to add here: Info.Resident already leaves out shared pages and page cache.
func (Identity) PrivateMemory() (uint64, bool) { return 0, false }

// HoldsMemory reports whether the process's memory still counts.
func (id Identity) HoldsMemory() bool { return id.Alive() }

// processList is kept between calls. Only the goroutine that owns the tree uses it.
var processList = make([]uint64, 32<<10)

// hostProcesses yields every process of the host. No other call gives a private working set on every Windows 10.
func hostProcesses(yield func(*windows.SYSTEM_PROCESS_INFORMATION) bool) {
	for {
		var needed uint32
		err := windows.NtQuerySystemInformation(windows.SystemProcessInformation, unsafe.Pointer(&processList[0]), uint32(8*len(processList)), &needed)
		if err == nil {
			break
		} else if !errors.Is(err, windows.STATUS_INFO_LENGTH_MISMATCH) {
			return
		}
		processList = make([]uint64, 2*len(processList))
	}
	p := (*windows.SYSTEM_PROCESS_INFORMATION)(unsafe.Pointer(&processList[0]))
	for yield(p) && p.NextEntryOffset != 0 {
		p = (*windows.SYSTEM_PROCESS_INFORMATION)(unsafe.Add(unsafe.Pointer(p), p.NextEntryOffset))
	}
}

// BootID is the same at each boot, since start times are dates here.
func BootID() string { return "" }

// Sweep finds nothing: the kernel ended an earlier run's processes with it.
func Sweep(string, []Identity) []Info { return nil }

// FolderID is the same for a folder under any of its names, and differs for a copy of it.
func FolderID(path string) string {
	absolute, _ := filepath.Abs(path)
	if physical, err := filepath.EvalSymlinks(absolute); err == nil {
		absolute = physical
	}
	return strings.ToLower(absolute)
}

// WatchStops never sees a stop, as no signal stops a process here.
func WatchStops(int) (stopped func() bool) { return func() bool { return false } }
