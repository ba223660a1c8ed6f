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
	// A wait counts as long after this time, or after this many temporary exits, whose delays add up to that time. A
	// wait for Allot's other tasks gets more patience, since it is ordinary and ends by itself.
	longBlocked, longBlockedExits = 10 * time.Minute, 6
	longQueued, longQueuedExits   = time.Hour, 16
	// A task that the client has given no deadline waits at most this long.
	longestWait = 7 * 24 * time.Hour
	// This spreads the exits of a task that waits for a larger card over three days.
	longestCardDelay = time.Hour
)

// isLong reports whether the volunteer should be told of a wait. They are always told if the task is about to give up.
func (f Facts) isLong(short Shortage) bool {
	waited, exits := f.Now.Sub(f.WaitingSince), f.Waits.Exits
	soon := f
	soon.Now = f.Now.Add(longBlocked)
	if soon.isOverdue(short) {
		return true
	}
	if short.Blocked {
		return waited >= longBlocked || exits >= longBlockedExits
	}
	return waited >= longQueued || exits >= longQueuedExits
}

// isOverdue reports whether the task should stop waiting. A task with saved work waits until its deadline. A task with
// none gives up earlier, so that another host can do the work: halfway to the deadline if no other task's end would
// free the memory, and otherwise just in time for the client to report it.
func (f Facts) isOverdue(short Shortage) bool {
	deadline := f.Terms.Deadline
	if deadline.IsZero() {
		deadline = f.WaitingSince.Add(longestWait)
	}
	if f.HasWork {
		return !f.Now.Before(deadline) && f.Now.Sub(f.WaitingSince) >= notice.LeastWaitWithWork
	}
	halfway := f.WaitingSince.Add(deadline.Sub(f.WaitingSince) / 2)
	return !f.Now.Before(halfway) && (short.Blocked || !f.Now.Before(deadline.Add(-notice.ReportMargin)))
}

// mustGiveUp lets an overdue task fail only after several temporary exits, since each is a chance to show the
// volunteer a notice. At a terminal the task never gives up: a person decides.
func (f Facts) mustGiveUp(short Shortage) bool {
	return f.Waits.Allowed && f.Waits.Exits > longBlockedExits && f.isOverdue(short)
}

func (f Facts) giveUp(short Shortage) *ending.Ending {
	waited := ""
	if since := f.Now.Sub(f.WaitingSince); since >= time.Minute {
		waited = " after " + console.Duration(since.Seconds())
	}
	err := fmt.Errorf("the task gives up%s, so that another host gets the work. %s", waited, short.Notice)
	return &ending.Ending{Reason: report.DoesNotFit, Err: err, ClientCode: boinc.ExitOutOfMemory}
}

// postponement is the ending of a run that waits out a shortage.
func (f Facts) postponement(short Shortage) *ending.Ending {
	longest := longestDelay
	if short.Of == Card { // only the client can give the task another card, so it fails once its exits are used up
		longest = longestCardDelay
	}
	end := ending.Postponed(ending.BackOff(firstDelay, longest, f.Waits.Exits), short.Message)
	if short.Lasting || f.isLong(short) {
		end.Message, end.Cause = short.Notice, map[Resource]string{RAM: notice.Memory, GPUMemory: notice.GPUMemory, Card: notice.Card}[short.Of]
		// The host's record of notices normally decides whether this is a notice. If there is no record, exactly one
		// of the task's waits is shown as one.
		end.Notice = (short.Lasting && f.Waits.Exits == 0) || (!short.Lasting && f.Waits.Exits == longQueuedExits)
	}
	return end
}
