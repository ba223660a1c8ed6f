package status

import (
	"math"

	"allot/internal/job"
	"allot/internal/report"
	"allot/internal/state"
)

// Wide returns the step that has been wider than its plan for the longest, or nil. A step that took
// under a twentieth of the task's time has cost too little to name.
func (s Snapshot) Wide() *report.Wide {
	var widest state.Width
	for _, w := range []state.Width{s.State.WidestStep, s.State.Step.Width} {
		if w.TooWide() && w.WideSeconds >= max(widest.WideSeconds, s.State.Wall/20) {
			widest = w
		}
	}
	return s.DescribeWidth(widest)
}

// DescribeWidth describes a step that kept more threads busy than planned, with the remedy that suits this task's
// user. It returns nil for any other step.
func (s Snapshot) DescribeWidth(w state.Width) *report.Wide {
	if !w.TooWide() {
		return nil
	}
	return &report.Wide{
		StepNumber: w.Step + 1, Busy: max(int(math.Round(w.Busy)), w.Planned+1), Planned: w.Planned, Remedy: s.remedyForWidth(w),
	}
}

func (s Snapshot) remedyForWidth(w state.Width) string {
	switch isXML, isProgram := s.Job.Format == job.XML, s.Terms.OneProgram; {
	case !w.CountLimited && (isXML || isProgram):
		return s.Terms.Wording.Flag("limit-cpu-count")
	case !w.CountLimited:
		return report.CountKey
	case isXML:
		return report.ThreadsXMLMacro
	case isProgram:
		return report.ThreadsVariable
	}
	return report.ThreadsMacro
}
