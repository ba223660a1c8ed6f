package report

// Temperature is how a task fared under a temperature limit.
type Temperature struct {
	LimitCelsius   float64 `json:"limit_celsius"`
	PeakCelsius    float64 `json:"peak_celsius"`    // of the CPU or the task's card; 0 with no sensor
	CoolingSeconds float64 `json:"cooling_seconds"` // the part of held_seconds that the limit took
}
