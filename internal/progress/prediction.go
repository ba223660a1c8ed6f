package progress

import (
	"allot/internal/job"
	"allot/internal/state"
)

// A step that reports nothing holds the fraction where it began. If it weighs this many times all that
// came before it, the client's prediction becomes too long by that factor.
const worstError = 10

// ForPrediction returns the fraction that a BOINC client should get, or 0 to leave its own estimate in force.
//
// The client ignores 0. Once it has had any other fraction it divides the elapsed time by the latest, and
// that cannot be undone. So it never gets the share of unpacking, nor that of short steps before a long
// one which may report nothing.
func ForPrediction(j *job.Job, now state.State) float64 {
	finished, before := len(now.Shares), 0.0
	for i := range j.Steps {
		step := &j.Steps[i]
		if step.Daemon {
			continue
		}
		reports := step.IsQueue() || step.ProgressFile != "" || step.ProgressPattern != ""
		if i == finished { // what it does is known, and may differ from what it declares
			reports = now.Step.Record() > 0
		}
		if i >= finished && !reports && step.Weight > worstError*before {
			return 0
		}
		before += step.Weight
	}
	return ofSteps(j, finished, now.Step.Fraction)
}
