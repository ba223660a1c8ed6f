package summary

import (
	"slices"
	"strings"
	"testing"

	"allot/internal/report"
)

func TestWideTasksGetTheirOwnRemedyAndNoOther(t *testing.T) {
	var results []Result
	for _, remedy := range []string{report.ThreadsMacro, report.CountKey, report.CountKey, "\x1b[2J"} {
		r := done(1, 1, 10)
		r.HeldSeconds, r.TooWide = r.WallSeconds/2, &report.Wide{StepNumber: 2, Busy: 8, Planned: 1, Remedy: remedy}
		results = append(results, parseStderr("f", r.Line()))
	}
	s := Make(results)
	if want := []TooWide{{2, report.CountKey, 2}, {2, report.ThreadsMacro, 1}}; !slices.Equal(s.TooWide, want) {
		t.Errorf("got %+v, want %+v", s.TooWide, want)
	}
	want := `2 tasks had more threads busy than planned, and lost time to that; set limit_cpu_count = "all" in step 2
1 task had more threads busy than planned, and lost time to that; step 2 has a fixed number of threads: pass it ${threads}
1 task with a grant of 1 spent 50% of the time held back: offer a wider plan class, or pack the workers`
	if got := strings.Join(s.Findings, "\n"); got != want {
		t.Errorf("got:\n%s", got)
	}
}
