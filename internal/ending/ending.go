// Package ending describes why a run of a task ends.
package ending

import (
	"syscall"
	"time"

	"allot/internal/boinc"
	"allot/internal/report"
)

// Ending is why a run ends, and what that means to the client and to a shell.
type Ending struct {
	Reason      string   // one of package report's
	Err         error    // set if the task has failed for good
	ErrorOutput []string // the last lines of the program that failed
	DiskFull    bool     // one of Allot's helpers failed for lack of room
	// DiskPreference is set if a helper failed for lack of room within the volunteer's preferences. It says so to the volunteer.
	DiskPreference string

	ClientCode    int            // the exit status under BOINC
	ProgramStatus int            // the failed program's status, as a shell reports it
	Signal        syscall.Signal // the signal that told Allot to stop

	// A postponed task asks to be started again after Delay.
	Delay   time.Duration
	Message string
	// Cause is set if the volunteer must act. The host's record then decides whether the message goes out as a
	// Notice. Until then, and if there is no record, Notice is set only for one of the task's waits.
	Cause  string
	Notice bool

	Orphaned bool // Allot's outer process has died, so nobody waits for this run
}

// Done is the ending of a task that has finished all of its work.
func Done() *Ending { return &Ending{Reason: report.Done} }

// Failed is the ending of a task whose program failed.
func Failed(err error) *Ending {
	return &Ending{Reason: report.Failed, Err: err, ClientCode: boinc.ExitChildFailed}
}

// CannotStart is the ending of a task that could not be set up.
func CannotStart(err error) *Ending {
	return &Ending{Reason: report.Failed, Err: err, ClientCode: boinc.ExitInitFailure}
}

// CannotSave is the ending of a task that could not write a file that it needs.
func CannotSave(err error) *Ending {
	return &Ending{Reason: report.Failed, Err: err, ClientCode: boinc.ExitStateWrite}
}

// BadInput is the ending of a task whose job, flags or folder are wrong.
func BadInput(err error, clientCode int) *Ending {
	return &Ending{Reason: report.BadInput, Err: err, ClientCode: clientCode}
}

// Postponed is the ending of a run that asks to be started again later.
func Postponed(delay time.Duration, message string) *Ending {
	return &Ending{Reason: report.Waiting, Delay: delay, Message: message}
}

// BackOff returns the delay of a postponed run, which doubles with each earlier wait.
func BackOff(first, longest time.Duration, earlierWaits int) time.Duration {
	return min(first<<min(earlierWaits, 10), longest)
}

// Is reports whether there is an ending, and it has this reason.
func (e *Ending) Is(reason string) bool { return e != nil && e.Reason == reason }

// Final reports whether the task will not run again.
func (e *Ending) Final() bool { return e.Err != nil || e.Reason == report.Done }
