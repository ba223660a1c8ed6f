package results

import (
	"strings"
	"testing"
)

func TestTheWorkPageJudgesOnlyAllot(t *testing.T) {
	page, _ := drawn(t, &Run{Page: Work, Samples: map[string]Samples{
		// The host is twice as fast in the second round, and the peer was only in the first.
		"solver/by hand/rate":    {100, 200},
		"solver/option/rate":     {98, 196},
		"solver/option/threads":  {1, 1},
		"solver/earlier/rate":    {25},
		"solver/earlier/threads": {2},

		"programs/lammps/0.5/by hand/rate":      {10},
		"programs/lammps/0.5/option/rate":       {9},
		"programs/lammps/0.5/option/threads":    {1},
		"programs/lammps/0.5/option/grant used": {0.98},
		"programs/lammps/0.5/earlier/rate":      {7},
		"programs/lammps/0.5/earlier/threads":   {2},
		"programs/lammps/0.5/no wrapper/rate":   {8},

		"fixed/8/option/rate":  {17},
		"fixed/8/earlier/rate": {20},

		"foreground/same group/allot/SCHED_IDLE": {1},
		"foreground/same group/allot/speed":      {0.97},
		"foreground/same group/allot/share":      {0.99},
		"foreground/same group/allot/late µs":    {10, 20, 900},
		"foreground/same group/stock/nice":       {19},
		"foreground/same group/stock/speed":      {0.9},
	}})
	for _, want := range []string{
		"| Allot with the option | 1 | ≥ 0.95 | 0.98 |",
		"| earlier | 2 | | 0.25 |",
		"| LAMMPS with the option | 0.5 | 1 | ≥ 0.95 | **0.9** | 0.98 | 2 | 0.7 | 0.8 |",
		"| 8 | ≥ 0.9 | **0.85** | not measured | 20 |",
		"| Allot | `SCHED_IDLE` | ≥ 0.98 | **0.97** | 0.99 | 20 | 900 |",
		"| the stock wrapper | nice 19 |  | 0.9 |",
	} {
		if !strings.Contains(page, want) {
			t.Errorf("the page lacks %q", want)
		}
	}
}
