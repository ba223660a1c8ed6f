package report

// MostFailedUnits keeps the report's line within the part of the log that reaches the project.
const MostFailedUnits = 20

// FailedUnit is a unit of a queue that has failed for good.
type FailedUnit struct {
	StepNumber int    `json:"step_number"` // from 1
	Unit       int    `json:"unit"`
	Input      string `json:"input,omitempty"`
}
