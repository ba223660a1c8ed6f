package state

import "slices"

// Width compares the threads that a step kept busy with those of its plan. A process of one thread counts as one.
type Width struct {
	Step    int `json:"step"` // its index
	Planned int `json:"planned_threads"`
	// The figures hold for one grant, and with or without limit_cpu_count = "all".
	Grant        float64 `json:"grant_cpus"`
	CountLimited bool    `json:"cpu_count_limited,omitempty"`

	Seconds     float64 `json:"seconds"`      // for which the step was watched
	WideSeconds float64 `json:"wide_seconds"` // the part of those in which it was wider than planned, and held back
	Busy        float64 `json:"busy_threads"` // on average in that part
}

// TooWide reports whether the step was wider than its plan for more than a burst.
func (w Width) TooWide() bool { return w.WideSeconds >= max(1.5, w.Seconds/3) }

func (w Width) isAbsurd() bool {
	figures := []float64{float64(w.Step), float64(w.Planned), w.Grant, w.Seconds, w.WideSeconds, w.Busy}
	return slices.Min(figures) < 0 || slices.Max(figures) > 1e12
}
