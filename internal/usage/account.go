// Package usage owns what a task has used: CPU, memory and time, its pace, and the profile that later
// tasks learn from. A running task holds one Account, which joins the rest.
package usage

import (
	"github.com/rs/zerolog"

	"allot/gpu"
	"allot/internal/job"
	"allot/internal/proc"
	"allot/internal/profile"
	"allot/internal/state"
	"allot/internal/status"
	"allot/internal/terms"
)

// Group is the task's processes, as an Account reads them.
type Group interface {
	Source
	ThreadSource
}

// Account follows what a task uses. It measures each step, watches whether the step keeps more threads busy
// than planned, and adds what it finds to the profile that later tasks plan from. One goroutine must make all calls.
type Account struct {
	*Meter
	job     *job.Job
	width   *WidthWatch
	history *History
}

// NewAccount starts from the totals in saved, so that even a run that never calls Restore reports the CPU time
// on record. It calls wake, from another goroutine, when there is something to Collect.
func NewAccount(j *job.Job, group Group, saved state.State, log zerolog.Logger, wake func()) *Account {
	a := &Account{Meter: NewMeter(group, log), job: j, width: NewWidthWatch(group), history: NewHistory(j, log, wake)}
	a.Meter.Restore(saved)
	return a
}

// Restore takes the account's part of a saved state.
func (a *Account) Restore(saved state.State) {
	a.Meter.Restore(saved)
	a.width.Restore(saved)
}

// SaveTo fills in the account's part of the state.
func (a *Account) SaveTo(now *state.State) {
	a.Meter.SaveTo(now)
	a.width.SaveTo(now)
}

// LoadHistory returns what earlier tasks used in each step. If their profile cannot be read, it says why.
func (a *Account) LoadHistory(t *terms.Terms, card gpu.Assignment) (steps []profile.Step, problem string) {
	return a.history.Load(t, card)
}

// Describe fills in the account's part of a snapshot that already has its State.
func (a *Account) Describe(now *status.Snapshot) {
	now.SecondsLeft = a.SecondsLeft(a.job, len(now.State.Shares), a.history.Steps())
	now.Use = a.Use(a.history.WithThisTask())
}

// BeginStep starts to follow a run of the step that is about to start. countsLimited says that its programs
// count only their planned CPUs.
func (a *Account) BeginStep(now status.Snapshot, index int, countsLimited bool) {
	earlier := now.State.Step
	a.Meter.BeginStep(Start{Step: &a.job.Steps[index], Fraction: earlier.Fraction, Outgrown: earlier.Outgrown})
	a.width.BeginStep(now, index, countsLimited)
}

// Review stores what has been learned so far, warns of a deadline or a grant that the task will not meet, and
// looks at the step's threads. Call it about once a second. ofStep leaves out the daemons.
func (a *Account) Review(now status.Snapshot, ofStep proc.Scope) {
	a.history.NoteUnfinished(now)
	a.history.Flush()
	a.Warn(now)
	a.width.Look(now, ofStep)
}

// FinishStep ends the measurement of a step. Later tasks learn from it only if the step ran to its end, since
// one that was cut off at its time limit says nothing of how long the work takes.
func (a *Account) FinishStep(now status.Snapshot, index int, ranToItsEnd bool) {
	measured := a.Meter.FinishStep()
	measured.TooWide = now.DescribeWidth(a.width.FinishStep())
	if ranToItsEnd {
		a.history.Learn(index, measured)
	}
}

// FinishRun starts the run's last write of the profile. The figures of an unfinished step are left out if the
// disk has no room to spare.
func (a *Account) FinishRun(last status.Snapshot, diskHasRoom bool) {
	if diskHasRoom {
		a.history.NoteLastUnfinished(last)
	}
	a.history.Flush()
}

// Measured returns what this run's finished steps used, as lines for a job.toml.
func (a *Account) Measured() string { return a.history.Measured() }

// Collect takes in a write of the profile that has ended.
func (a *Account) Collect() { a.history.Collect() }

// Busy reports whether the profile is being written.
func (a *Account) Busy() bool { return a.history.Busy() }
