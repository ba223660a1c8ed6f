package boinc

import (
	"fmt"
	"os"
	"strings"
	"time"

	"allot/internal/atomicfile"
)

// The client's exit codes, and the stock wrapper's. Those that differ by system are in system_*.go.
const (
	ExitWrapperFailed = 1
	ExitStateWrite    = 192
	ExitChildFailed   = 195
	ExitMemoryLimit   = 198
	ExitOutOfMemory   = 205
	ExitInitFailure   = 206
)

const (
	finishFile        = "boinc_finish_called"
	temporaryExitFile = "boinc_temporary_exit"
)

// Finish tells the client that the task has ended for good. Call it last: the client aborts a task
// that lingers after it.
func Finish(status int, message string) error {
	return atomicfile.Save(finishFile, fmt.Appendf(nil, "%d\n%s\n\n", status, oneLine(message, 1000)))
}

// MostReasonBytes is the longest reason for a temporary exit that the client reads whole.
const MostReasonBytes = 254

// TemporaryExit asks the client to start the task again after a delay.
func TemporaryExit(delay time.Duration, reason string, notice bool) error {
	text := fmt.Sprintf("%d\n%s\n", int(delay.Seconds()), oneLine(reason, MostReasonBytes))
	if notice {
		text += "notice\n"
	}
	return atomicfile.Save(temporaryExitFile, []byte(text))
}

// TemporaryExitReason returns what the last run has told the client, if it asked to be started again later.
func TemporaryExitReason() (reason string, asked bool) {
	text, err := os.ReadFile(temporaryExitFile)
	_, reason, _ = strings.Cut(string(text), "\n")
	reason, _, _ = strings.Cut(reason, "\n")
	return reason, err == nil
}

// ClearEnding removes the ending of an earlier run, which the client would take for this one's.
func ClearEnding() {
	_ = os.Remove(finishFile)
	_ = os.Remove(temporaryExitFile)
}
