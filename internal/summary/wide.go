package summary

import (
	"cmp"
	"slices"

	"allot/internal/report"
)

// TooWide is the tasks in which one step was wider than its plan, and which name one remedy.
type TooWide struct {
	StepNumber int    `json:"step_number"`
	Remedy     string `json:"remedy"`
	Tasks      int    `json:"tasks"`
}

// Any host can send any step number, and the findings must still fit a screen.
const mostWideFindings = 5

// isTooWide passes over a remedy that this version does not know.
func (r Result) isTooWide() bool { return r.Report.TooWide != nil && r.Report.TooWide.Advice() != "" }

// tooWide lists the most common first.
func tooWide(ran []Result) []TooWide {
	counts := map[TooWide]int{}
	for _, r := range ran {
		if r.isTooWide() {
			counts[TooWide{StepNumber: r.Report.TooWide.StepNumber, Remedy: r.Report.TooWide.Remedy}]++
		}
	}
	found := []TooWide{}
	for group, tasks := range counts {
		group.Tasks = tasks
		found = append(found, group)
	}
	slices.SortFunc(found, func(a, b TooWide) int {
		return cmp.Or(cmp.Compare(b.Tasks, a.Tasks), cmp.Compare(a.StepNumber, b.StepNumber), cmp.Compare(a.Remedy, b.Remedy))
	})
	return found
}

func (w TooWide) advice() string {
	return report.Wide{StepNumber: w.StepNumber, Remedy: w.Remedy}.Advice()
}
