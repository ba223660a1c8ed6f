package proc

import (
	"os"
	"slices"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

// stopVariable names the file that appears when a program should save and exit.
const stopVariable = "ALLOT_STOP_FILE"

// stopRequest stands in for SIGTERM. Ctrl-Break is the only signal that can be sent to one process group,
// and it reaches a program's children too. So a program that watches the stop file can decline
// Ctrl-Break, by making a second file beside it.
type stopRequest struct {
	file      string // empty for our own helpers
	signalled bool
}

func (s *stopRequest) watchedFile() string { return s.file + ".watched" }

func (s *stopRequest) watched() bool { return s.file != "" && isFile(s.watchedFile()) }

func (s *stopRequest) remove() {
	if s.file != "" {
		_ = os.Remove(s.file)
		_ = os.Remove(s.watchedFile())
	}
}

func (f *family) askToStop(childrenToo bool) {
	written := f.stop.file != "" && os.WriteFile(f.stop.file, nil, 0o666) == nil
	if !f.stop.signalled && (childrenToo || !written || !f.stop.watched()) && f.sharesOurConsole() {
		f.stop.signalled = true
		_ = windows.GenerateConsoleCtrlEvent(windows.CTRL_BREAK_EVENT, f.pid) // if this fails, the program can still see the file
	}
}

var getConsoleProcessList = kernel32.NewProc("GetConsoleProcessList")

// sharesOurConsole reports whether Ctrl-Break can reach any of the family. If we sent it to a child that is not
// attached, the console would take that for a member and never let go of it.
func (f *family) sharesOurConsole() bool {
	for attached := make([]uint32, 64); ; {
		count, _, _ := getConsoleProcessList.Call(uintptr(unsafe.Pointer(&attached[0])), uintptr(len(attached)))
		if n := int(uint32(count)); n <= len(attached) { // 0 with no console
			return slices.ContainsFunc(f.job.pids(), func(pid uintptr) bool { return slices.Contains(attached[:n], uint32(pid)) })
		}
		attached = make([]uint32, 2*uint32(count))
	}
}

// Terminate asks the process that Start started to save and exit, if it is still there.
func (t *Tree) Terminate(number Family) {
	if f := t.families[number]; f != nil && !f.reaped {
		f.askToStop(false)
	}
}

// TerminateRest asks every process of these families. None gets Ctrl-Break twice.
func (t *Tree) TerminateRest(scope Scope) {
	t.walk() // drops the families that have ended
	for number, f := range t.families {
		if scope(number) {
			f.askToStop(true)
		}
	}
}

// Kill ends every process of these families, suspended or not.
func (t *Tree) Kill(scope Scope) {
	for number, f := range t.families {
		if scope(number) {
			f.job.kill()
		}
	}
}

// KillAll kills and reaps the whole tree. It returns how many processes are left after patience
// has passed: one that is stuck in a driver cannot die.
func (t *Tree) KillAll(patience time.Duration, afterSignal func()) int {
	t.walk() // opens a handle to each process, which tells when it has ended and closed its files
	for deadline := time.Now().Add(patience); ; time.Sleep(time.Millisecond) {
		t.Kill(Everyone)
		afterSignal()
		t.Reap()
		if left := t.Count(Everyone); left == 0 || time.Now().After(deadline) {
			return left
		}
	}
}

// Hold is a reason to keep the tree suspended. It runs while none is in force.
type Hold uint

// SetHold puts a hold in force or lifts it. Call it again when Refresh finds activity.
func (t *Tree) SetHold(hold Hold, inForce bool) {
	if t.holds &^= hold; inForce {
		t.holds |= hold
	}
	suspend, call := t.holds != 0, ntResumeProcess
	if suspend {
		call = ntSuspendProcess
	}
	const rounds = 8 // a process may start another just before it is suspended
	for range rounds {
		for _, m := range t.members {
			if m.suspended == suspend { // the kernel counts suspensions
				continue
			}
			if status, _, _ := call.Call(uintptr(m.handle)); status == 0 {
				m.suspended = suspend
			}
		}
		if !suspend || !t.walk() {
			return
		}
	}
}
