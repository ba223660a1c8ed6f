package admit

import (
	"fmt"
	"time"

	"allot/internal/boinc"
	"allot/internal/console"
	"allot/internal/ending"
	"allot/internal/notice"
	"allot/internal/report"
)

const (
	// A wait is long after this time, or after the temporary exits whose delays add up to it. A wait for other
	// tasks of Allot's is ordinary, and ends by itself.
	longBlocked, longBlockedExits = 10 * time.Minute, 6
	longQueued, longQueuedExits   = time.Hour, 16
	// This stands in for the deadline of a task that the client has told none.
	longestWait = 7 * 24 * time.Hour
)

// isLong reports whether the volunteer should hear of a wait.
func (f Facts) isLong(short Shortage) bool {
	waited, exits := f.Now.Sub(f.WaitingSince), f.Waits.Exits
	if short.Blocked {
		return waited >= longBlocked || exits >= longBlockedExits || f.isOverdue(short)
	}
	return waited >= longQueued || exits >= longQueuedExits || f.isOverdue(short)
}

// isOverdue reports whether another host should get the work. A task that has nothing to lose, and that no
// other task's end would help, leaves half of its time to that host.
func (f Facts) isOverdue(short Shortage) bool {
	deadline := f.Terms.Deadline
	if deadline.IsZero() {
		deadline = f.WaitingSince.Add(longestWait)
	}
	halfway := f.WaitingSince.Add(deadline.Sub(f.WaitingSince) / 2)
	return !f.Now.Before(deadline.Add(-notice.ReportMargin)) || (short.Blocked && !f.HasWork && f.Now.After(halfway))
}

// mustGiveUp leaves the volunteer some exits, which are notices, in which to act. At a terminal a person decides.
func (f Facts) mustGiveUp(short Shortage) bool {
	return f.Waits.Allowed && f.Waits.Exits > longBlockedExits && f.isOverdue(short)
}

func (f Facts) giveUp(short Shortage) *ending.Ending {
	waited := ""
	if since := f.Now.Sub(f.WaitingSince); since >= time.Minute {
		waited = " after " + console.Duration(since.Seconds())
	}
	err := fmt.Errorf("the task gives up%s, so that another host gets the work in time. %s", waited, short.Notice)
	return &ending.Ending{Reason: report.DoesNotFit, Err: err, ClientCode: boinc.ExitOutOfMemory}
}

// postponement is the ending of a run that waits out a shortage.
func (f Facts) postponement(short Shortage) *ending.Ending {
	end := ending.Postponed(backOff(firstDelay, longestDelay, f.Waits.Exits), short.Message)
	if short.Lasting || f.isLong(short) {
		end.Message, end.Cause = short.Notice, map[Resource]string{RAM: notice.Memory, GPUMemory: notice.GPUMemory, Card: notice.Card}[short.Of]
		end.Notice = (short.Lasting && f.Waits.Exits == 0) || (!short.Lasting && f.Waits.Exits == longQueuedExits)
	}
	return end
}
