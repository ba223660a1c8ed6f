package progress

import (
	"cmp"
	"slices"

	"allot/internal/job"
	"allot/internal/state"
	"allot/plan"
)

// Tracker owns how far a task has come, over all of its runs. It does no I/O.
type Tracker struct {
	job    *job.Job
	shares []float64 // for each finished step, how much of its work it did
	most   float64   // of the whole job, that was ever reported
	step   stepProgress
}

// stepProgress has the meanings of the same fields of state.Step.
type stepProgress struct {
	fraction, seconds float64
	counted           *float64
	stalls            int
	stalledAt         float64
	card              string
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

// Restore takes the tracker's part of a saved state.
func (t *Tracker) Restore(saved state.State) {
	s := saved.Step
	t.shares, t.most = slices.Clone(saved.Shares), saved.Progress
	t.step = stepProgress{s.Fraction, s.Seconds, s.Counted, s.Stalls, s.StalledAt, s.Card}
}

// SaveTo fills in the tracker's part of the state. Later calls change nothing that it has handed out.
func (t *Tracker) SaveTo(now *state.State) {
	now.Shares, now.Progress = slices.Clip(t.shares), t.most
	from, to := t.step, &now.Step
	to.Fraction, to.Seconds, to.Counted = from.fraction, from.seconds, from.counted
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
	s := &t.step
	if reading := o.Reading; o.HasReading {
		if reading.Fraction > s.stalledAt+state.Headway {
			s.stalls = 0
		}
		s.fraction, s.counted = max(s.fraction, reading.Fraction), nil
		if reading.Total > 0 {
			s.counted = &reading.Fraction
		}
	}
	if s.seconds = o.Seconds; o.Checkpointed {
		s.card = cmp.Or(card, s.card)
	}
	t.Raise(0)
}

// Raise brings the whole job's progress up to date, and to at least this much.
func (t *Tracker) Raise(least float64) {
	done := append(slices.Repeat([]float64{1}, len(t.shares)), t.step.fraction)
	t.most = max(t.most, least, plan.Fraction(t.job, done))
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
	t.step.stalledAt = t.step.fraction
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
	t.Raise(0)
}
