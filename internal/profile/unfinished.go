package profile

import (
	"slices"

	"allot/internal/size"
)

// Unfinished is what a task has used of a step that no task has run to its end here. It is kept apart
// from the samples, which plans and the time left are made from: its duration is only a part, and its
// memory may not have peaked. An older Allot does not know the field, and so passes over it.
type Unfinished struct {
	Task   string `json:"task"`
	Sample Sample `json:"sample"`
	// Seconds is the running time that the sample's averages cover.
	Seconds  float64  `json:"measured_seconds"`
	Declared Declared `json:"declared"`
}

// Declared is what the job says of the work that the task has not reached. 'allot tune' has no job file to find it in.
type Declared struct {
	LaterCPUs float64 `json:"later_cpus"` // the need of the later steps that had no sample
	Memory    uint64  `json:"memory_bytes"`
	GPUMemory uint64  `json:"gpu_memory_bytes"`
}

func (u *Unfinished) isAbsurd() bool {
	if u == nil {
		return false
	}
	figures := []float64{u.Seconds, u.Declared.LaterCPUs}
	return u.Sample.isAbsurd() || slices.Min(figures) < 0 || slices.Max(figures) > mostFigure || max(u.Declared.Memory, u.Declared.GPUMemory) > size.Max
}

// Wants reports whether the step would keep an unfinished measurement of this length. It keeps only the
// longest, and only until it has a sample. So no task counts twice, however often it restarts.
func (s Step) Wants(seconds float64) bool {
	return len(s.Samples) == 0 && (s.Unfinished == nil || seconds > s.Unfinished.Seconds)
}

// IsPartlyMeasured reports whether all that is known of the step comes from an unfinished run of it.
func (s Step) IsPartlyMeasured() bool { return len(s.Samples) == 0 && s.Unfinished != nil }

// RecordUnfinished stores the measurement if the step wants it, and otherwise writes nothing.
func (p Profile) RecordUnfinished(dir string, step int, u Unfinished) error {
	return p.update(dir, step, func(s *Step) (changed bool) {
		if changed = s.Wants(u.Seconds); changed {
			s.Unfinished = &u
		}
		return changed
	})
}
