package plan

import "allot/internal/job"

// isWellWithinTimeLimit reports whether the workunit allows twice the time that the job takes under this
// grant. The client divides both the estimate and the bound by one speed, so their ratio is the slowdown
// at which it aborts the task. The other half is left for a host that is slower than the server expects.
func (p *planner) isWellWithinTimeLimit(j *job.Job) bool {
	g := p.grant
	return g.FpopsEstimate > 0 && 2*p.slowdown(j) <= g.FpopsBound/g.FpopsEstimate
}

// slowdown is how many times longer the job takes than with all the CPUs that it can use.
func (p *planner) slowdown(j *job.Job) float64 {
	worst := 1.0
	for _, step := range p.Steps {
		worst = max(worst, step.CPUNeed/p.CPUs)
	}
	// Fraction gives the mean by weight, but only of shares up to 1.
	shares := make([]float64, len(p.Steps))
	for i, step := range p.Steps {
		shares[i] = max(1, step.CPUNeed/p.CPUs) / worst
	}
	return worst * Fraction(j, shares)
}
