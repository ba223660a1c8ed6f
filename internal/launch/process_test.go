package launch

import (
	"testing"

	"allot/internal/output"
)

func TestOutputThatArrivesDuringALookHasItsOwnSize(t *testing.T) {
	for arrivesAfter := range 3 {
		text, calls := "at 1\n", 0
		look := func() string {
			if calls++; calls == arrivesAfter+1 {
				defer func() { text += "at 2\n" }()
			}
			return text
		}
		p := Process{stdout: output.Followed{
			Tail: func(bool) string { return look() },
			Size: func() int64 { return int64(len(look())) },
		}}
		if tails, size := p.SizedOutput(false); int64(len(tails[0])) != size {
			t.Errorf("after call %d: %q has the size %d", arrivesAfter+1, tails, size)
		}
	}
}
