package progress

import (
	"cmp"
	"slices"

	"allot/internal/job"
	"allot/internal/state"
	"allot/plan"
)

// Tracker owns how far a task has come: what would survive a restart, plus what the step's present
// run has done since. It does no I/O.
type Tracker struct {
	job      *job.Job
	shares   []float64 // for each finished step, how much of its work it did
	unpacked float64   // the small progress that unpacking shows, until the steps pass it
	step     stepProgress
}

// stepProgress has the meanings of the same fields of state.Step.
type stepProgress struct {
	fraction, saved, furthest float64
	seconds                   float64
	counted                   *float64
	stalls                    int
	stalledAt                 float64
	card                      string

	reported bool // in its present run
}

// Observation is one look at a running step or helper.
type Observation struct {
	Reading      Reading
	HasReading   bool
	Seconds      float64 // of the step's time limit that are used
	Checkpointed bool    // it has saved work since the last look
}

// NewTracker returns the tracker of a job that has not begun.
func NewTracker(j *job.Job) *Tracker { return &Tracker{job: j} }

// Restore takes the tracker's part of a saved state, and falls back to what that run had saved.
func (t *Tracker) Restore(saved state.State) {
	s := saved.Step
	t.shares, t.unpacked = slices.Clone(saved.Shares), 0
	if !saved.Prepared {
		t.unpacked = saved.Progress
	}
	t.step = stepProgress{
		fraction: s.Fraction, furthest: s.Furthest, seconds: s.Seconds, counted: s.Counted,
		stalls: s.Stalls, stalledAt: s.StalledAt, card: s.Card,
	}
	if step := t.currentStep(); s.Saved != nil {
		t.step.saved = *s.Saved
	} else if step.IsQueue() || step.CheckpointFile != "" { // an older Allot kept only one figure
		t.step.saved = s.Fraction
	}
	t.FallBack()
}

// Resumed returns the progress with which a task goes on from a saved state.
func Resumed(j *job.Job, saved state.State) float64 {
	t := NewTracker(j)
	t.Restore(saved)
	return t.whole()
}

// currentStep returns the first step that is not finished, or an empty one.
func (t *Tracker) currentStep() *job.Step {
	if index := len(t.shares); index < len(t.job.Steps) {
		return &t.job.Steps[index]
	}
	return &job.Step{}
}

func (t *Tracker) whole() float64 {
	return max(t.unpacked, ofSteps(t.job, len(t.shares), t.step.fraction))
}

// ofSteps returns the job's progress when some steps are finished and the next has done this fraction.
func ofSteps(j *job.Job, finished int, fraction float64) float64 {
	if finished == 0 && fraction == 0 { // plan.Fraction takes a job with no steps, as after bad input, for done
		return 0
	}
	return plan.Fraction(j, append(slices.Repeat([]float64{1}, finished), fraction))
}

// SaveTo fills in the tracker's part of the state. Later calls change nothing that it has handed out.
func (t *Tracker) SaveTo(now *state.State) {
	now.Shares, now.Progress = slices.Clip(t.shares), t.whole()
	from, to := t.step, &now.Step
	to.Fraction, to.Seconds, to.Counted = from.fraction, from.seconds, from.counted
	to.Saved, to.Furthest = &from.saved, from.furthest
	to.Stalls, to.StalledAt, to.Card = from.stalls, from.stalledAt, from.card
}

// NextStep passes over daemons, and returns the index of the first step that is not finished.
func (t *Tracker) NextStep() (index int, left bool) {
	for len(t.shares) < len(t.job.Steps) && t.job.Steps[len(t.shares)].Daemon {
		t.shares = append(t.shares, 1)
	}
	return len(t.shares), len(t.shares) < len(t.job.Steps)
}

// NoteStep takes in a look at the running step. card is the model of GPU that it runs on, if any.
func (t *Tracker) NoteStep(o Observation, card string) {
	s, isQueue := &t.step, t.currentStep().IsQueue()
	if reading := o.Reading; o.HasReading {
		if reading.Fraction > s.stalledAt+state.Headway {
			s.stalls = 0
		}
		// Only the program knows where it has resumed, so its first report counts even if it is lower.
		// A queue's count is always exact.
		if !s.reported || isQueue {
			s.saved = min(s.saved, reading.Fraction)
			t.FallBack()
		}
		s.fraction, s.reported, s.counted = max(s.fraction, reading.Fraction), true, nil
		if reading.Total > 0 {
			s.counted = &reading.Fraction
		}
	}
	if s.seconds = o.Seconds; o.Checkpointed {
		s.card = cmp.Or(card, s.card)
	}
	if o.Checkpointed || isQueue {
		s.saved = s.fraction
	}
}

// Raise makes the whole job's progress at least the part that unpacking has earned.
func (t *Tracker) Raise(unpacked float64) { t.unpacked = max(t.unpacked, unpacked) }

// FallBack ends a run of a step that will run again. What it did after its last checkpoint is lost.
func (t *Tracker) FallBack() {
	s := &t.step
	s.furthest, s.fraction, s.reported = max(s.furthest, s.fraction), s.saved, false
}

// LoseCheckpoint notes that the step's checkpoint file is not there, so that it starts from nothing.
func (t *Tracker) LoseCheckpoint() {
	t.step.saved = 0
	t.FallBack()
}

// IsCounting reports whether the step's last report was a count such as 1200/5000.
func (t *Tracker) IsCounting() bool { return t.step.counted != nil }

// RaiseCount takes in a count that the step's last run reported after Allot's last look. It reports
// whether that was news.
func (t *Tracker) RaiseCount(reading Reading) (raised bool) {
	if raised = t.IsCounting() && reading.Total > 0 && reading.Fraction > *t.step.counted; raised {
		t.step.counted = &reading.Fraction
	}
	return raised
}

// Stalled counts a stall, and returns how many there have been since the step last got further.
func (t *Tracker) Stalled() int {
	t.step.stalledAt = max(t.step.furthest, t.step.fraction)
	t.step.stalls++
	return t.step.stalls
}

// MoveToCard notes the model of GPU that the step now has. If its checkpoint was made on another, it returns that.
func (t *Tracker) MoveToCard(card string) (before string, moved bool) {
	before = t.step.card
	if moved = before != "" && card != "" && before != card; moved {
		t.step.card = card
	}
	return before, moved
}

// RestartStep forgets how far the step had come.
func (t *Tracker) RestartStep() { t.step = stepProgress{} }

// FinishStep moves on to the next step. One that counted its work earns the share that it last counted.
func (t *Tracker) FinishStep() {
	share := 1.0
	if t.IsCounting() {
		share = *t.step.counted
	}
	t.shares, t.step = append(t.shares, share), stepProgress{}
}
