package admit

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"allot/internal/diskfull"
	"allot/internal/ending"
	"allot/internal/notice"
	"allot/internal/report"
	"allot/internal/state"
	"allot/internal/status"
)

const (
	// Only the volunteer can free a disk, so those exits are spread over three days.
	firstDiskDelay, longestDiskDelay = time.Minute, time.Hour
	// A program that complains of a full disk may mean /dev/shm, which no wait would cure.
	mostWaitsForComplaints = 8
)

// Waits counts the runs that have ended in order to wait.
type Waits struct {
	Allowed bool // something starts the task again
	Exits   int  // since the last checkpoint, as the client counts them
	// ForDisk counts those for the disk since the step last got further. A checkpoint does not reset
	// it, since a program may write one each time that it fails.
	ForDisk int
}

func (w Waits) mayPostpone() bool { return w.Allowed && w.Exits < notice.MostTemporaryExits }

func (w Waits) mayPostponeForDisk() bool {
	return w.mayPostpone() && w.ForDisk < notice.MostTemporaryExits
}

func (w Waits) postponeForDisk(trouble error) *ending.Ending {
	return w.postponeForDiskWith(fmt.Sprintf("Waiting for the disk: %v", trouble), "Free some space on it, or let BOINC write to it")
}

func (w Waits) postponeForDiskWith(problem, remedy string) *ending.Ending {
	end := ending.Postponed(ending.BackOff(firstDiskDelay, longestDiskDelay, w.ForDisk), notice.Line(problem, remedy))
	end.Cause, end.Notice = notice.Disk, w.ForDisk == 0
	return end
}

// waitRecord is the part of the saved state that Waits is made from.
type waitRecord struct {
	exits      int
	since      time.Time // of the wait for memory, which is the task's place in the queue
	forDisk    int
	diskWaitAt float64 // the step's fraction at the last wait for the disk
}

func (r waitRecord) at(now status.Snapshot) Waits {
	w := Waits{Allowed: now.Terms.Restarts.Automatic, Exits: r.exits}
	if now.State.Step.Record() <= r.diskWaitAt+state.Headway {
		w.ForDisk = r.forDisk
	}
	return w
}

func (r *waitRecord) countDiskWait(before Waits, fraction float64) {
	r.exits, r.forDisk, r.diskWaitAt = r.exits+1, before.ForDisk+1, fraction
}

// WaitForDisk returns the ending of a run that could not write its last files. That is a wait if the
// task may wait, or else the ending that it had.
func (g *Gate) WaitForDisk(now status.Snapshot, trouble error) *ending.Ending {
	waits := g.waits.at(now)
	if !waits.mayPostpone() {
		return now.Ending
	}
	g.waits.countDiskWait(waits, now.State.Step.Record())
	return waits.postponeForDisk(trouble)
}

// hostDelay spreads the waits for a change to the host over more than a week.
const hostDelay = 3 * time.Hour

// WaitForHost returns the ending of a task that this host cannot run until its owner has changed a setting.
// A failure would only bring the next task, and so use up all that the project will send.
func (g *Gate) WaitForHost(now status.Snapshot, cause error, message string) *ending.Ending {
	waits, deadline := g.waits.at(now), now.Terms.Deadline
	tooLate := waits.Exits > 0 && !now.HasWork() && !deadline.IsZero() && time.Until(deadline) < hostDelay+notice.ReportMargin
	if tooLate || !waits.mayPostpone() {
		return ending.CannotStart(cause)
	}
	g.log.Warn().Msg(cause.Error())
	g.waits.exits++
	end := ending.Postponed(hostDelay, message)
	end.Cause, end.Notice = notice.Host, waits.Exits == 0
	return end
}

// CountExit counts a temporary exit that the gate has not asked for.
func (g *Gate) CountExit() { g.waits.exits++ }

// DiskMayCause reports whether a full or read-only disk can lead to this ending.
func DiskMayCause(end *ending.Ending) bool { return end.Is(report.Failed) || end.Is(report.Stalled) }

// BlameDisk turns a failure that the disk may have caused into a wait, so that finished work is kept.
// Where the task cannot wait, the error names the disk. trouble is what keeps the task from writing
// now, and wasFull says that a write failed earlier: what filled the disk may have been deleted since.
func (g *Gate) BlameDisk(now status.Snapshot, trouble error, wasFull bool) *ending.Ending {
	end, waits := *now.Ending, g.waits.at(now)
	if !DiskMayCause(&end) {
		return now.Ending
	}
	wasFull = wasFull || end.DiskFull || (waits.ForDisk < mostWaitsForComplaints && slices.ContainsFunc(end.ErrorOutput, diskfull.Mentioned))
	// A failed unpacking into the cache deletes what it wrote, so the disk has room again. The task still waits, as it
	// would after unpacking into the slot.
	switch {
	case waits.mayPostponeForDisk() && end.DiskPreference != "":
		g.log.Warn().Msg(end.Err.Error())
		g.waits.countDiskWait(waits, now.State.Step.Record())
		problem, remedy, _ := strings.Cut(end.DiskPreference, "; ")
		return waits.postponeForDiskWith("Waiting for the disk. "+problem, notice.Capital(remedy))
	case waits.mayPostponeForDisk() && trouble == nil && wasFull && (now.HasWork() || end.DiskFull):
		trouble = errors.New("it was full")
		fallthrough
	case waits.mayPostponeForDisk() && trouble != nil:
		g.log.Warn().Msg(end.Err.Error())
		return g.WaitForDisk(now, trouble)
	case trouble != nil && now.OwnsFolder: // otherwise the error is about the lock, and names the cause already
		end.Err = fmt.Errorf("%w; the disk may be to blame: %w", end.Err, trouble)
	}
	return &end
}
