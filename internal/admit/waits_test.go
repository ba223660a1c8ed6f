package admit

import (
	"errors"
	"testing"
	"time"

	"allot/internal/ending"
	"allot/internal/report"
	"allot/internal/state"
)

func TestBlameDisk(t *testing.T) {
	full, crash := errors.New("full"), errors.New("crash")
	failed := ending.Failed(crash)
	complained := &ending.Ending{Reason: report.Failed, Err: crash, ErrorOutput: []string{"write: No space left on device"}}
	overPreference := &ending.Ending{Reason: report.Failed, Err: crash, DiskPreference: "raise it"}
	withWork := func(diskWaits int, fraction float64) state.State {
		return state.State{CheckpointCPU: 1, Step: state.Step{DiskWaits: diskWaits, Fraction: fraction}}
	}
	for _, c := range []struct {
		name                      string
		end                       *ending.Ending
		state                     state.State
		trouble                   error
		wasFull, byHand, unlocked bool

		delay time.Duration // 0: the task fails
		err   string
	}{
		{name: "a good disk", end: failed, state: withWork(0, 0), err: "crash"},
		{name: "a full disk", end: failed, trouble: full, delay: time.Minute},
		{name: "a disk too full for the lock", end: failed, trouble: full, unlocked: true, delay: time.Minute},
		{name: "bad input", end: ending.BadInput(crash, 1), trouble: full, err: "crash"},
		{name: "it was full", end: failed, state: withWork(1, 0), wasFull: true, delay: 2 * time.Minute},
		{name: "it was full, with no work to lose", end: failed, wasFull: true, err: "crash"},
		{name: "it was full for a helper", end: &ending.Ending{Reason: report.Failed, Err: crash, DiskFull: true}, state: withWork(0, 0), delay: time.Minute},
		{name: "it was full for an unpack", end: &ending.Ending{Reason: report.Failed, Err: crash, DiskFull: true}, delay: time.Minute},
		{name: "a preference leaves no room", end: overPreference, state: withWork(1, 0), delay: 2 * time.Minute},
		{name: "it has left none for too long", end: overPreference, state: withWork(80, 0), err: "crash"},
		{name: "the program says so", end: complained, state: withWork(7, 0), delay: time.Hour},
		{name: "it has said so too often", end: complained, state: withWork(8, 0), err: "crash"},
		{name: "it has got further since", end: complained, state: withWork(8, 0.5), delay: time.Minute},
		{name: "the waits are used up", end: failed, state: withWork(80, 0), trouble: full, err: "crash; the disk may be to blame: full"},
		{name: "started by hand", end: failed, trouble: full, byHand: true, err: "crash; the disk may be to blame: full"},
		{name: "started by hand, with no lock", end: failed, trouble: full, byHand: true, unlocked: true, err: "crash"},
	} {
		task := newTestTask(t, "", "task", underClient(1, 100*mb))
		task.Restore(c.state)
		task.now.State, task.now.Ending, task.now.OwnsFolder, task.now.Terms.Restarts.Automatic = c.state, c.end, !c.unlocked, !c.byHand
		got, err := task.BlameDisk(task.now, c.trouble, c.wasFull), ""
		if got.Err != nil {
			err = got.Err.Error()
		}
		if got.Delay != c.delay || err != c.err || (task.saved().Waits == 1) != (c.delay > 0) {
			t.Errorf("%s: got %+v, with %d exits counted", c.name, got, task.saved().Waits)
		}
		if c.end.Err != crash {
			t.Fatalf("%s: the ending that snapshots share was changed", c.name)
		}
	}
}

func TestFinishedTaskWaitsForTheDiskOnlyWhileItMay(t *testing.T) {
	task := newTestTask(t, "", "task", underClient(1, 100*mb))
	task.Restore(state.State{Waits: 79})
	task.now.Ending = ending.Done()
	for _, want := range []string{report.Waiting, report.Done} {
		if got := task.WaitForDisk(task.now, errors.New("full")); !got.Is(want) {
			t.Errorf("got %+v, want %s", got, want)
		}
	}
}
