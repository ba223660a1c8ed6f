package steps

import (
	"slices"

	"allot/internal/job"
	"allot/internal/launch"
)

// tellOfCounts logs how many CPUs programs will count, if the job or a flag limits that number.
func (r *Runner) tellOfCounts() {
	if !slices.ContainsFunc(r.setting.Job.Steps, func(step job.Step) bool { return r.setting.LimitsAllCounts(&step) }) {
		return
	}
	gaps := launch.CountGaps()
	if len(gaps) == 0 {
		r.log.Info().Msg("limit_cpu_count: programs count only the CPUs that the plan gives them")
	}
	for _, gap := range gaps {
		r.log.Warn().Msgf("limit_cpu_count: %s; %s", gap.What, gap.Remedy)
	}
}
