package steps

import (
	"strings"
	"testing"
	"time"

	"allot/internal/proc"
)

func TestShortUnitsAreWarnedOfOnlyWhereTheyDoHarm(t *testing.T) {
	for name, c := range map[string]struct {
		each        time.Duration
		units       int
		underClient bool
		want        string
	}{
		"a handful":             {time.Millisecond, 19, true, ""},
		"short, under a client": {9 * time.Second, 20, true, "CPU is busy"},
		"long, under a client":  {11 * time.Second, 20, true, ""},
		"short, at a terminal":  {time.Second / 2, 20, false, "starting the program"},
		"long, at a terminal":   {2 * time.Second, 20, false, ""},
	} {
		var times unitTimes
		got := ""
		for family := range proc.Family(c.units) {
			times.started(family, time.Duration(family)*c.each)
			if mean, known := times.ended(proc.Exit{Family: family}, time.Duration(family+1)*c.each); known {
				got = harmOfShortUnits(mean, c.units, c.underClient)
			}
		}
		if (got == "") != (c.want == "") || !strings.Contains(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
