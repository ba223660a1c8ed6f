package steps

import (
	"allot/internal/state"
	"allot/internal/terms"
)

// LimitTemperature slows the task as far as the temperature limit needs. Call it often while programs may run.
// A program that has been told to end is not slowed, since it has only a short time to save.
func (r *Runner) LimitTemperature(limit terms.TemperatureLimit, usesCard bool) {
	if r.stopping() {
		r.heat.Release()
	} else {
		r.heat.Govern(limit, usesCard)
	}
}

// NoteCardTemperature takes in a reading of the task's card. 0 means that there is none.
func (r *Runner) NoteCardTemperature(celsius float64) { r.heat.NoteCard(celsius) }

// Celsius returns the temperature that the limit goes by, or 0 with no limit or no sensor.
func (r *Runner) Celsius() float64 { return r.heat.Celsius() }

// Restore takes the runner's part of a saved state: the time spent cooling, and the highest temperature.
func (r *Runner) Restore(saved state.State) { r.heat.Restore(saved) }

// SaveTo fills in the runner's part of the state.
func (r *Runner) SaveTo(now *state.State) { r.heat.SaveTo(now) }
