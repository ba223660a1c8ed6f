package usage

import (
	"time"

	"allot/internal/job"
	"allot/internal/profile"
	"allot/internal/state"
)

// pace holds the first and the latest gain of progress in this run. That leaves out the start-up, and
// the leap of a program that resumes by itself.
type pace struct {
	start         float64 // the progress that the task began with, or last fell back to
	first, latest milestone
}

type milestone struct{ wall, progress float64 }

func (p pace) seconds() float64 { return p.latest.wall - p.first.wall }

// NotePace takes in the progress of a running step.
func (m *Meter) NotePace(now state.State) {
	p := &m.pace
	known := max(p.latest.progress, p.start)
	if now.Progress < known { // the step has fallen back to what it had saved
		*p = pace{start: now.Progress}
	}
	if now.Progress <= known {
		return
	}
	if p.latest = (milestone{now.Wall, now.Progress}); p.first.progress == 0 {
		p.first = p.latest
	}
}

// SecondsLeft extends this run's pace to the end of the job. With no pace yet, it adds up what the
// steps that are left took in earlier tasks. It returns nil if it cannot tell.
func (m *Meter) SecondsLeft(j *job.Job, finished int, learned []profile.Step) *float64 {
	if p := m.pace; p.latest.progress > p.first.progress {
		perWhole := p.seconds() / (p.latest.progress - p.first.progress)
		return new(min(perWhole*(1-p.latest.progress), 1e9))
	}
	now := m.source.Usage()
	var seconds float64
	for index := finished; index < len(learned); index++ {
		if len(learned[index].Samples) == 0 && !j.Steps[index].Daemon {
			return nil
		}
		takes := learned[index].Typical().Seconds
		if m.run.Step == &j.Steps[index] {
			takes = takes*(1-m.run.Fraction) - usedBetween(m.run.atStart, now).Running.Seconds()
		}
		seconds += max(0, takes)
	}
	if seconds == 0 {
		return nil
	}
	// A learned time has no pauses for heat in it. Those of a run's first minute are mostly its slow start.
	if now.Running >= time.Minute {
		seconds *= slowdownByHeat(now)
	}
	return &seconds
}
