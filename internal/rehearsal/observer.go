package rehearsal

import (
	"slices"
	"time"

	"allot/internal/boinc"
	"allot/internal/job"
	"allot/internal/progress"
	"allot/internal/state"
	"allot/plan"
)

// observer turns the task's statuses and its saved state into the records of its steps.
type observer struct {
	job   *job.Job
	steps []stepRecord
	saved state.State

	current     int // the step that runs; noStep while the task unpacks or zips
	lookedAt    time.Time
	stepsMemory uint64 // the most in any status of a step
	setUpMemory uint64 // the peak before the first step
}

const (
	noStep   = -1
	rounding = 1e-6 // of the fraction in a status
)

func newObserver(j *job.Job) *observer {
	return &observer{job: j, steps: make([]stepRecord, len(j.Steps)), current: noStep, lookedAt: time.Now()}
}

// look takes in the time since the last look, which counts for the step only if it was free to run. The status
// must be read first: it may then be older than the state, but never of a later step.
func (o *observer) look(status boinc.Status, isNew, free bool) {
	elapsed := time.Since(o.lookedAt)
	o.lookedAt = o.lookedAt.Add(elapsed)
	if o.current != noStep && free {
		o.steps[o.current].ran += elapsed
	}
	before, earlierStep := o.saved, o.current
	if now, err := state.Load(); err == nil {
		o.follow(now)
	}
	if o.current == noStep || o.current != earlierStep {
		return
	}
	step := &o.steps[o.current]
	if saved := o.saved.Step.Saved; saved != nil && o.saved.CheckpointCPU != before.CheckpointCPU {
		// Allot looks once a second, so the checkpoint may be older than the progress that it found at the same look.
		step.checkpoints, step.savedAt, step.savedAtLeast = step.checkpoints+1, step.ran, step.fractionBelow(*saved-rounding)
	}
	if !isNew {
		return
	}
	o.stepsMemory = max(o.stepsMemory, status.Memory)
	if fraction := o.stepFraction(status.Fraction); fraction > rounding && fraction != step.fraction() {
		step.readings = append(step.readings, reading{at: step.ran, fraction: fraction, restart: step.quit != nil})
	}
}

func (o *observer) follow(now state.State) {
	if now.Prepared && !o.saved.Prepared {
		o.setUpMemory = now.PeakMemory
	}
	o.saved, o.current = now, noStep
	for index := range o.steps {
		if index < len(now.Shares) {
			o.steps[index].finished = true
		} else if now.Prepared && !o.job.Steps[index].Daemon {
			if o.current = index; o.steps[index].began.IsZero() {
				o.steps[index].began = time.Now()
			}
			return
		}
	}
}

func (o *observer) stepFraction(ofJob float64) float64 {
	if !showsProgress(o.job, o.current) {
		return 0
	}
	done := slices.Repeat([]float64{1}, o.current+1)
	from, to := plan.Fraction(o.job, done[1:]), plan.Fraction(o.job, done)
	return min(1, (ofJob-from)/(to-from))
}

// showsProgress is false for a step whose progress does not reach the client, however well it reports.
func showsProgress(j *job.Job, index int) bool {
	at := func(fraction float64) float64 {
		return progress.ForPrediction(j, state.State{Shares: slices.Repeat([]float64{1}, index), Step: state.Step{Fraction: fraction}})
	}
	return at(1) > at(0.5)
}

// peakMemory leaves out unpacking, which no job plans for. The state's peak is sampled more often than the statuses.
func (o *observer) peakMemory() uint64 {
	if o.saved.PeakMemory > o.setUpMemory {
		return o.saved.PeakMemory
	}
	return o.stepsMemory
}
