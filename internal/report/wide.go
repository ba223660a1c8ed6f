package report

import (
	"fmt"

	"allot/internal/plural"
)

// Wide is a step that kept more threads or processes busy than its plan has, and was held back.
type Wide struct {
	StepNumber int    `json:"step_number"` // from 1
	Busy       int    `json:"busy_threads"`
	Planned    int    `json:"planned_threads"`
	Remedy     string `json:"remedy"`
}

// The remedies, as the user of each kind of job spells them. The first three make a program count only
// its planned CPUs. The others are for a program that stays wide even so, and must be told its threads.
const (
	CountKey         = "limit_cpu_count"
	CountFlag        = "--limit-cpu-count"
	CountWrapperFlag = "--allot-limit-cpu-count"

	ThreadsMacro    = "${threads}"
	ThreadsXMLMacro = "$NTHREADS"
	ThreadsVariable = "ALLOT_THREADS"
)

// HasFixedThreads reports whether the step was too wide even though it could count only its planned CPUs.
func (w Wide) HasFixedThreads() bool {
	return w.Remedy == ThreadsMacro || w.Remedy == ThreadsXMLMacro || w.Remedy == ThreadsVariable
}

// Finding says what was seen.
func (w Wide) Finding() string {
	return fmt.Sprintf("%s busy where the plan has %d", plural.Of(w.Busy, "thread"), w.Planned)
}

// Advice says what to change. It is empty for a remedy that this version does not know.
func (w Wide) Advice() string {
	switch w.Remedy {
	case CountKey:
		return fmt.Sprintf(`set %s = "all" in step %d`, w.Remedy, w.StepNumber)
	case CountFlag, CountWrapperFlag:
		return "add " + w.Remedy
	case ThreadsMacro, ThreadsXMLMacro:
		return fmt.Sprintf("step %d has a fixed number of threads: pass it %s", w.StepNumber, w.Remedy)
	case ThreadsVariable:
		return "the program has a fixed number of threads: have it read " + w.Remedy
	}
	return ""
}
