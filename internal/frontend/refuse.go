package frontend

import (
	"errors"
	"fmt"
	"os"

	"github.com/shirou/gopsutil/v3/process"

	"allot/internal/boinc"
	"allot/internal/console"
	"allot/internal/results"
	"allot/internal/slot"
)

// CheckIntrusion returns an error if a task is running in this slot, and its client did not start us.
// Somebody has then typed "allot" there. Going on would take that task's messages from the client,
// and could leave an ending that the client takes for the task's own.
func CheckIntrusion() error {
	if !boinc.InSlot() || startedByClient() || !folderIsBusy() {
		return nil
	}
	return fmt.Errorf("%w; 'allot status' shows what it is doing", boinc.ErrLocked)
}

// startedByClient reports whether the client is among our ancestors. It assumes so if init_data.xml names no client.
func startedByClient() bool {
	data, _ := boinc.ReadInitData()
	// A project may put a script or two between the client and Allot.
	for pid, depth := int32(os.Getppid()), 0; pid > 0 && depth < 32; depth++ {
		if data.ClientPID == 0 || data.ClientPID == int(pid) {
			return true
		}
		pid, _ = (&process.Process{Pid: pid}).Ppid()
	}
	return false
}

func folderIsBusy() bool {
	unlock, err := slot.TryLock(slot.Mark(true))
	unlock()
	return errors.Is(err, boinc.ErrLocked)
}

// Refuse ends a task that cannot even begin, and returns the exit status. Only a process that has the
// folder's lock may leave an ending there.
func Refuse(options Options, cause error) int {
	fmt.Fprintln(console.Plain(os.Stderr), "allot:", cause)
	if !options.AsWrapper || (!boinc.InSlot() && DefaultJobFile() != "job.xml") {
		return 2
	}
	unlock, err := slot.TryLock(slot.Mark(true))
	defer unlock()
	if !errors.Is(err, boinc.ErrLocked) {
		openErrorLog().FitUpload()                                       // an earlier run may have been killed in a flood
		_ = boinc.Finish(boinc.ExitInitFailure, "Allot: "+cause.Error()) // if this fails, the status alone fails the task
		results.RecordRefusal(cause)
	}
	return boinc.ExitInitFailure
}
