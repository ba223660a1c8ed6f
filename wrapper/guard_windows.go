package wrapper

import (
	"cmp"
	"os"
	"slices"

	"allot/internal/console"
	"allot/internal/frontend"
	"allot/internal/job"
	"allot/internal/proc"
)

// Guard runs the task in this very process: if that dies, the kernel ends the Job Object.
func Guard(options Options, _ proc.Spec) (status int, err error) {
	if cmp.Or(options.Confine, "auto") == "auto" && !options.NoCPULimit && hasTimeLimits(options) {
		// Windows does not say how long its cap held a task back, and a step must not lose that time.
		options.Confine = "pauses"
		log := console.NewLog(os.Stderr, options.JSON)
		log.Info().Msg("the job has time limits, so it is confined with pauses, which they leave out")
	}
	return Run(options), nil
}

// hasTimeLimits leaves it to Run to say what is wrong with a job.
func hasTimeLimits(options Options) bool {
	j, err := frontend.LoadJob(frontend.Options(options))
	return err == nil && slices.ContainsFunc(j.Steps, func(s job.Step) bool { return s.TimeLimit > 0 || s.StallTimeout > 0 })
}
