package results

import (
	"os"
	"time"

	"allot/internal/boinc"
	"allot/internal/report"
	"allot/internal/status"
)

// Saver returns a function that saves the result of a task, or nil if the task has none: it will run again, for
// example. The function waits for the disk, and after an abort for the client too.
func Saver(last status.Snapshot) func() error {
	if !isResult(last) {
		return nil
	}
	result, dataDir := resultOf(last), last.Terms.Folders.Data
	return func() error {
		if result.EndReason == report.Aborted && dataDir != "" {
			result.Cause = awaitAbortCause(dataDir, result.Task, time.Sleep)
		}
		return Save(dataDir, result)
	}
}

// RecordRefusal saves the result of a client's task that cannot even begin. It waits for the disk.
func RecordRefusal(cause error) {
	init, _ := boinc.ReadInitData()
	slot, _ := os.Getwd()
	if init.BoincDir != "" {
		r := Result{Ended: now(), Task: init.TaskName, App: init.AppName, Slot: slot, EndReason: report.BadInput, Cause: cause.Error()}
		_ = Save(init.BoincDir, r) // the task's log has the cause too
	}
}

func now() time.Time { return time.Now().Truncate(time.Millisecond) }

// isResult reports whether a run's ending belongs among the host's results. It is false for what a person has just
// seen at a terminal: a single program, or a mistake in a job.
func isResult(last status.Snapshot) bool {
	end, restarts := last.Ending, last.Terms.Restarts
	return last.OwnsFolder && restarts.KeepsState && (end.Final() || end.Is(report.Aborted)) && (restarts.Automatic || !end.Is(report.BadInput))
}

func resultOf(last status.Snapshot) Result {
	summary := last.Report()
	r := Result{
		Ended: now(), Task: last.TaskName(), App: summary.App, Slot: last.Terms.Folders.Slot,
		EndReason: summary.EndReason, Cause: summary.Error,
		FractionDone: summary.FractionDone, WallSeconds: summary.WallSeconds, Credit: summary.Credit,
	}
	if last.Confinement != "" {
		r.HeldBack, r.Remedy = last.HeldBack(), last.Remedy()
	}
	return r
}

// awaitAbortCause waits for the client to record why it aborted the task. The client sends the abort first, and saves
// its state within a second. There is time for this, since the client gives the task a minute to exit.
func awaitAbortCause(dataDir, task string, sleep func(time.Duration)) string {
	const looks, pause = 10, 400 * time.Millisecond
	for range looks {
		state, _ := boinc.ReadClientState(dataDir) // without it, the cause stays unknown
		if record, found := state.Task(task); !found || record.ExitStatus != 0 {
			return record.AbortCause()
		}
		sleep(pause)
	}
	return ""
}
