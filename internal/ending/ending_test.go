package ending

import (
	"errors"
	"testing"
	"time"

	"allot/internal/report"
)

func TestEndings(t *testing.T) {
	cause := errors.New("cause")
	for name, c := range map[string]struct {
		end    *Ending
		reason string
		code   int // a project's server sorts its failures by this number
		final  bool
	}{
		"done":         {Done(), report.Done, 0, true},
		"failed":       {Failed(cause), report.Failed, 195, true},
		"cannot start": {CannotStart(cause), report.Failed, 206, true},
		"cannot save":  {CannotSave(cause), report.Failed, 192, true},
		"bad input":    {BadInput(cause, 7), report.BadInput, 7, true},
		"postponed":    {Postponed(time.Minute, "later"), report.Waiting, 0, false},
		"quit":         {&Ending{Reason: report.Quit}, report.Quit, 0, false},
	} {
		if e := c.end; !e.Is(c.reason) || e.Is(report.Stalled) || e.ClientCode != c.code || e.Final() != c.final || errors.Is(e.Err, cause) != (c.code != 0) {
			t.Errorf("%s: got %+v, final %v", name, e, e.Final())
		}
	}
}

func TestNoEndingHasNoReason(t *testing.T) {
	if none := (*Ending)(nil); none.Is(report.Done) || none.Is("") {
		t.Error("a run that goes on has a reason to end")
	}
}
