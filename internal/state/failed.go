package state

import (
	"slices"

	"allot/internal/report"
)

// FailedFile lists for people the units that have failed for good. Allot never reads it.
const FailedFile = "allot_failed.txt"

// Failed describes units that have failed for good.
type Failed struct {
	Count int                 `json:"count"`
	First []report.FailedUnit `json:"first"`           // as many as a report takes
	Bytes int64               `json:"bytes,omitempty"` // of their lines in FailedFile
}

// Plus returns the units of both.
func (f Failed) Plus(later Failed) Failed {
	if later.Count == 0 {
		return f
	}
	first := slices.Concat(f.First, later.First)
	return Failed{f.Count + later.Count, first[:min(len(first), report.MostFailedUnits)], f.Bytes + later.Bytes}
}
