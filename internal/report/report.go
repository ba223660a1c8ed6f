// Package report describes a finished task, for its project and its user.
package report

import (
	"encoding/json"
	"fmt"
	"unicode/utf16"

	"allot/internal/atomicfile"
)

const (
	// File holds the Report, in the task's folder.
	File = "allot_report.json"
	// LinePrefix starts the last line of standard error, which holds the same JSON.
	LinePrefix = "allot_report: "
	// Version changes only if a field changes its meaning.
	Version = 1
)

// Why a run ended.
const (
	Done         = "done"
	Failed       = "failed"
	BadInput     = "bad_input"
	MemoryLimit  = "memory_limit"
	ProcessLimit = "process_limit"
	Stalled      = "stalled"
	DoesNotFit   = "does_not_fit"
	Waiting      = "waiting"
	Quit         = "quit"
	Aborted      = "aborted"
	ClientDied   = "client_died"
	Signal       = "signal"
)

// Report covers all runs of a task so far.
type Report struct {
	Version     int    `json:"version"`
	Allot       string `json:"allot"`
	App         string `json:"app,omitempty"`
	Task        string `json:"task,omitempty"`
	EndReason   string `json:"end_reason"`
	Error       string `json:"error,omitempty"`
	Step        string `json:"step,omitempty"` // the one that it ended in, unless it is done
	Confinement string `json:"confinement"`

	CPUs        float64 `json:"cpus"`                // declared
	MeanCPUs    float64 `json:"mean_cpus,omitempty"` // the average grant, if it changed
	CPUsUsed    float64 `json:"cpus_used"`           // on average
	CPUsWanted  float64 `json:"cpus_wanted,omitempty"`
	CPUSeconds  float64 `json:"cpu_seconds"`
	WallSeconds float64 `json:"wall_seconds"` // not suspended
	HeldSeconds float64 `json:"held_seconds"` // the part of it that the CPU limit or the temperature limit took away
	TooWide     *Wide   `json:"too_wide,omitempty"`

	PeakMemory  uint64 `json:"peak_memory_bytes"`
	MemoryLimit uint64 `json:"memory_limit_bytes"`
	Workers     int    `json:"workers"` // of the widest step
	Starts      int    `json:"starts"`

	GPU         *GPU         `json:"gpu,omitempty"`
	Temperature *Temperature `json:"temperature,omitempty"`
	Sandbox     *Sandbox     `json:"sandbox,omitempty"`

	FailedUnits int          `json:"failed_units,omitempty"`
	FirstFailed []FailedUnit `json:"first_failed_units,omitempty"`

	FractionDone float64 `json:"fraction_done"`
	Credit       float64 `json:"credit"` // an estimate: only the project's server grants credit
}

// GPU is the task's card in the last run. Utilization, power and temperature are the whole card's.
type GPU struct {
	Name        string  `json:"name"`
	Utilization float64 `json:"utilization"`       // 0 to 1, on average
	PeakMemory  uint64  `json:"peak_memory_bytes"` // of the task's processes
	Watts       float64 `json:"watts"`             // on average
	PeakCelsius int     `json:"peak_celsius"`
	WrongCard   bool    `json:"wrong_card,omitempty"` // the task was seen on another

	OwnUtilization *float64 `json:"own_utilization,omitempty"` // the task's part of the card's time, where the driver tells
	NoReadings     bool     `json:"no_readings,omitempty"`     // only the name is known, so the zeros mean nothing
}

// Line returns the report as one line of ASCII, which the client passes on unchanged.
func (r Report) Line() string {
	data, _ := json.Marshal(r) // cannot fail: every number is finite
	return LinePrefix + asciiOnly(string(data))
}

// Save writes the report to File.
func (r Report) Save() error {
	data, _ := json.MarshalIndent(r, "", "  ")
	return atomicfile.Replace(File, append(data, '\n'))
}

// asciiOnly uses JSON's escapes, since the client turns each byte above 127 into an XML entity.
func asciiOnly(text string) string {
	var out []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		if unit < 128 {
			out = append(out, byte(unit))
		} else {
			out = fmt.Appendf(out, `\u%04x`, unit)
		}
	}
	return string(out)
}
