package notice

import (
	"fmt"
	"math"
	"time"

	"allot/internal/advice"
	"allot/internal/job"
	"allot/internal/plural"
	"allot/internal/profile"
	"allot/internal/status"
)

const (
	// A grant below one CPU that slows a task this many times is too small, whatever time the workunit allows.
	hopelessSlowdown = 15
	// A step's own measurement outvotes those of earlier tasks once it has run for this many seconds.
	ownFiguresSeconds = 600
	// Almost any program keeps a CPU busy while it starts. So a step that has not finished is measured
	// only once it has used this much CPU, or has run for this long on a grant too small for that.
	startUpCPUSeconds, startUpWallSeconds = 5, 100
)

type problem struct{ cause, text string }

// problems lists what is worth ending a run for. ran is how long the running step has run, if one does.
func problems(now status.Snapshot, ran clocks, clock time.Time) (found []problem) {
	next := len(now.State.Shares)
	if now.Job.TasksAmong(next) == now.Job.TasksAmong(len(now.Job.Steps)) {
		return nil
	}
	if text := now.Terms.IgnoredSetting; text != "" && now.Activity.Step == nil {
		found = append(found, problem{Ignored, text})
	}
	// A starved task will often miss its deadline too, and one setting cures both.
	if text := starvation(now, ran); text != "" {
		return append(found, problem{CPU, text})
	}
	if text := lateness(now, clock); text != "" {
		return append(found, problem{Deadline, text})
	}
	return found
}

// starvation returns the notice for a grant that is far too small, or "".
func starvation(now status.Snapshot, ran clocks) string {
	if now.Terms.NoCPULimit || now.SlowedByHeat() { // more CPUs would only make a hot task's pauses longer
		return ""
	}
	grant := now.Plan.CPUs
	need, slowdown := jobNeed(now, ran)
	// The client aborts a task that is slower than its estimate by the ratio of these two figures. Half of
	// that is left for a host that is slower than the server expects.
	g := now.Terms.Grant
	risksLimit := g.FpopsEstimate > 0 && g.FpopsBound > 0 && slowdown > max(leastSlowdown(grant), g.FpopsBound/g.FpopsEstimate/2)
	if !risksLimit && !(grant < 1 && slowdown >= hopelessSlowdown) {
		return ""
	}
	machine := now.Machine()
	wanted := max(advice.CPUGrant(now.Need(), machine), advice.CPUGrant(advice.Need{CPUs: need, Measured: true}, machine))
	if wanted <= grant {
		return ""
	}
	harm := ""
	if risksLimit {
		harm = " and may be aborted at its time limit"
	}
	return Line(
		fmt.Sprintf("This task needs about %s and has %g, so it takes %.0f times as long%s", plural.Of(roughly(need), "CPU"), grant, slowdown, harm),
		fmt.Sprintf("Raise %s to %g%s", now.Terms.Wording.CPUSetting, wanted, InAppConfig(now.Terms.Name.App)))
}

// jobNeed returns the most CPUs that a step needs, and how many times as long the whole job takes for want of
// them. Finished steps count too: a short last step that needs a whole CPU does not slow a long GPU task.
func jobNeed(now status.Snapshot, ran clocks) (need, slowdown float64) {
	var weights, weightsSlowed, seconds, secondsAtFullSpeed float64
	allTimed := true
	for i := range now.Job.Steps {
		if step := &now.Job.Steps[i]; !step.Daemon {
			cpus, history := stepNeed(now, i, ran), historyOf(now, i)
			factor, took := max(1, cpus/now.Plan.CPUs), history.Typical().Seconds
			need, allTimed = max(need, cpus), allTimed && took > 0
			weights, weightsSlowed = weights+step.Weight, weightsSlowed+step.Weight*factor
			seconds, secondsAtFullSpeed = seconds+took, secondsAtFullSpeed+took/factor
		}
	}
	if allTimed { // many jobs leave every weight at 1, however long a step takes
		return need, seconds / secondsAtFullSpeed
	}
	return need, weightsSlowed / weights
}

func historyOf(now status.Snapshot, index int) profile.Step {
	if index < len(now.Use.Profile) {
		return now.Use.Profile[index]
	}
	return profile.Step{}
}

// leastSlowdown is larger for a grant of whole CPUs, which the server's estimate may have allowed for.
func leastSlowdown(grant float64) float64 {
	if grant < 1 {
		return 2
	}
	return 5
}

func roughly(cpus float64) float64 { return max(0.1, math.Round(10*cpus)/10) }

// stepNeed returns the CPUs that a step would use as it is planned. It prefers a measurement to what the job declares.
func stepNeed(now status.Snapshot, index int, ran clocks) float64 {
	step, planned, history := &now.Job.Steps[index], now.Plan.Steps[index], historyOf(now, index)
	need := planned.CPUNeed
	switch {
	case step == now.Activity.Step && isPastStartUp(ran) && !isOverdrawn(now) && (len(history.Samples) == 0 || ran.wall >= ownFiguresSeconds):
		need = sampleNeed(now.Use.Sample, step, planned.Workers) * ran.crowding()
	case len(history.Samples) > 0:
		need = sampleNeed(history.Typical(), step, planned.Workers)
	case history.Unfinished != nil:
		measured, seconds := sampleNeed(history.Unfinished.Sample, step, planned.Workers), history.Unfinished.Seconds
		if isPastStartUp(clocks{wall: seconds, cpu: seconds * min(measured, now.Plan.CPUs)}) {
			need = measured
		}
	}
	if step.Workers != nil && step.Workers.Packed { // packing is how the project meant it to run on few CPUs
		return min(need, float64(max(1, planned.Workers)))
	}
	return need
}

func isPastStartUp(ran clocks) bool {
	return ran.wall >= startUpWallSeconds || (ran.wall >= leastWallSeconds && ran.cpu >= startUpCPUSeconds)
}

// isOverdrawn reports whether the task has run unchecked, as it does while Allot itself is stopped. It is then held
// until it has paid that back, which would look like a great need.
func isOverdrawn(now status.Snapshot) bool {
	used := now.Use.UnderGrant
	return used.CPU.Seconds() > 2*now.Plan.CPUs*used.Running.Seconds()
}

func sampleNeed(used profile.Sample, step *job.Step, workers int) float64 {
	if w := step.Workers; w != nil && w.Packed && w.Units > 0 { // the figure is then that of a unit
		workers = w.Units
	}
	return used.MainCPU + used.WorkerCPU*float64(workers)
}

// lateness returns the notice for a deadline that will be missed, or "" if it will be met or no setting would help.
func lateness(now status.Snapshot, clock time.Time) string {
	if next := len(now.State.Shares); now.Activity.Step == nil {
		for now.Job.Steps[next].Daemon {
			next++
		}
		now.Activity = status.Activity{Step: &now.Job.Steps[next], Index: next}
	}
	switch late := now.Lateness(clock); {
	case late.Raise == "":
		return ""
	case late.OfCPUs:
		return Line(Capital(late.Problem), Capital(late.Raise)+InAppConfig(now.Terms.Name.App))
	default:
		return Line(Capital(late.Problem), Capital(late.Raise))
	}
}

// InAppConfig ends a remedy whose setting belongs in app_config.xml.
func InAppConfig(app string) string {
	if app != "" {
		app = " for the app " + Name(app)
	}
	return app + " in app_config.xml, then restart BOINC"
}
