package summary

import "allot/internal/report"

// verdict is which of the summary's counts a result belongs to.
type verdict int

const (
	unknown verdict = iota // it has no report, and the input does not say how it ended
	succeeded
	failed
	unsent
	inProgress
	pending // unsent or in progress
)

// verdict uses the server's columns if the input has them, and otherwise the result's text.
func (r Result) verdict() verdict {
	switch s := r.server; {
	case s.workunit != nil && s.workunit.failed:
		return failed
	case s.workunit != nil:
		return succeeded
	case s.state.is(stateInactive, stateUnsent), s.outcome.is(outcomeCouldNotSend, outcomeNotNeeded):
		return unsent
	case s.state.is(stateInProgress):
		return inProgress
	case s.outcome.is(outcomeNone):
		return pending
	case s.outcome.is(outcomeSuccess):
		return succeeded
	case s.outcome.given, s.exitStatus.value != 0: // a status of 0 proves nothing, as an unsent result has it too
		return failed
	case r.Report == nil:
		return unknown
	case r.hasLastReport() && r.clientMessage == "":
		return succeeded
	}
	return failed
}

func (r Result) succeeded() bool { return r.verdict() == succeeded }

// hasLastReport reports whether the report is that of a run that finished the task. If the server has
// cut that one off, the text may still hold the report of an earlier run.
func (r Result) hasLastReport() bool { return r.Report != nil && r.Report.EndReason == report.Done }
