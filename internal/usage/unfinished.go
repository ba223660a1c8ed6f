package usage

import (
	"cmp"

	"allot/internal/advice"
	"allot/internal/profile"
	"allot/internal/status"
)

// An unfinished step is stored again once it has been measured for this many times as long. With the
// default checkpoint period, that makes seven writes in a step of a day.
const remeasureFactor = 4

// NoteUnfinished takes in the step in progress, so that 'allot tune' has figures even if the task is
// killed. Flush stores them. Call it about once a second.
func (h *History) NoteUnfinished(now status.Snapshot) {
	h.keepUnfinished(now, func(stored float64) float64 {
		if stored < rateSettles.Seconds() {
			return rateSettles.Seconds()
		}
		return max(remeasureFactor*stored, stored+now.Terms.CheckpointPeriod.Seconds())
	})
}

// NoteLastUnfinished takes in the step that a run is stopped in. What a program used before it failed says little.
func (h *History) NoteLastUnfinished(last status.Snapshot) {
	if last.Ending.Err == nil {
		h.keepUnfinished(last, func(float64) float64 { return status.CapEvensOut.Seconds() })
	}
}

// keepUnfinished queues the running step's figures for storing, once it has been measured for long enough. dueAt says
// how long that is, given how long the stored figures were measured for.
func (h *History) keepUnfinished(now status.Snapshot, dueAt func(storedSeconds float64) float64) {
	index, seconds := len(now.State.Shares), now.State.Step.Seen.Averages.Seconds
	if h.dir == "" || index >= len(h.job.Steps) || now.Use.Step != &h.job.Steps[index] {
		return
	}
	step := h.profile.Steps[index]
	step.Unfinished = cmp.Or(h.unfinished[index], step.Unfinished)
	if stored := cmp.Or(step.Unfinished, &profile.Unfinished{}); !step.Wants(seconds) || seconds < dueAt(stored.Seconds) {
		return
	}
	declared := advice.Declared(cmp.Or(now.Sized, h.job), index, h.profile.Steps, now.Machine())
	u := profile.Unfinished{Task: now.TaskName(), Sample: now.Use.Sample, Seconds: seconds, Declared: declared}
	h.unfinished[index] = &u
	h.unsaved = append(h.unsaved, func(p profile.Profile, dir string) error { return p.RecordUnfinished(dir, index, u) })
}
