package proc

import (
	"os"
	"testing"
	"time"
)

func TestAPIDIsCheckedAgainAfterItHasHadTimeToShow(t *testing.T) {
	for _, gap := range []time.Duration{time.Millisecond, pidStaysNew - 1, pidStaysNew, time.Minute} {
		w, now := newPIDWatch(100), time.Now()
		w.advance(100, now)
		firstSeen, lastChecked := now.Add(gap), time.Time{}
		for now = firstSeen; w.advance(101, now) == (pidRange{100, 101}); now = now.Add(gap) {
			if lastChecked = now; now.Sub(firstSeen) > 3*max(gap, pidStaysNew) {
				t.Fatalf("with walks %v apart, the pid stays new for ever", gap)
			}
		}
		if lastChecked.Sub(firstSeen) < pidStaysNew {
			t.Errorf("with walks %v apart, the pid was checked for only %v", gap, lastChecked.Sub(firstSeen))
		}
	}
}

func TestPIDsThatCannotBeCheckedCauseAFullWalk(t *testing.T) {
	tree, now := &Tree{}, time.Now()
	for name, lastPIDs := range map[string][]int{
		"wrapped":                  {5000, 400},
		"wrapped into recent pids": {5000, 5010, 5005},
		"too many":                 {5000, 5001 + maxPIDChecks},
		"hidden":                   {0, 0},
	} {
		w := newPIDWatch(lastPIDs[0])
		var pids pidRange
		for _, last := range lastPIDs[1:] {
			pids = w.advance(last, now)
		}
		if !tree.mayInclude(pids) {
			t.Errorf("%s: %v was taken to hold none of the task's", name, pids)
		}
	}
	if self := os.Getpid(); tree.mayInclude(pidRange{self - 1, self}) {
		t.Error("a process that is not the task's caused a full walk")
	}
}
