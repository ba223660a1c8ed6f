package rehearsal

import (
	"time"

	"allot/internal/job"
	"allot/internal/report"
)

// record is all that was seen of the task.
type record struct {
	Options
	job     *job.Job
	outcome outcome
	cutIn   int      // the step that was cut short, or noStep
	endedIn int      // the step that ran last, or noStep if the task unpacked or zipped then
	failure string   // why the task failed
	errors  []string // the programs' last lines, if it did
	steps   []stepRecord
	runs    []runRecord
	suspend *suspendRecord // nil if no step ran for long enough

	files     fileRecord
	notFound  []notFound
	unwatched error // why no file was watched

	sandbox       *report.Sandbox // of the last run that had one
	closedEntries []string        // Allot's messages about entries of read and write that it has left out

	peakDisk      uint64
	leftovers     []string // as Allot's log tells of them
	survivors     string   // the processes that outlived Allot
	outputFaults  []error
	absentOutputs []string // once the steps have finished; the optional ones too
	newFiles      []string // at the top of the slot
}

type outcome int

const (
	finished outcome = iota
	cutShort
	failed
)

// runRecord is one start of the task.
type runRecord struct {
	cpus       float64
	peakMemory uint64 // of the steps, so far
	tooWide    *report.Wide
}

type suspendRecord struct {
	rested     bool
	thenFailed bool // the task failed just after it was resumed
}

// stepRecord is one step, through all starts. Its times count only while the step may run.
type stepRecord struct {
	began    time.Time
	ran      time.Duration
	waited   time.Duration // for a CPU, by the program that has waited longest
	finished bool
	readings []reading // each change of its progress

	checkpoints  int     // that it saved without being asked
	savedAtLeast float64 // the progress that its last checkpoint must hold
	savedAt      time.Duration
	quit         *quitRecord // nil unless the task was told to quit in this step
}

type reading struct {
	at       time.Duration
	fraction float64 // of the step
	restart  bool    // it came after the quit
}

// quitRecord is the quit in a step, and the restart after it.
type quitRecord struct {
	at    time.Duration
	took  time.Duration // until the programs had ended
	saved bool          // in answer to the quit

	checkpoints  int           // before the quit
	lost         time.Duration // the run time since the last of those
	savedAtLeast float64
	reuse        *reuse
}

// fraction is the step's latest progress.
func (s *stepRecord) fraction() float64 {
	if len(s.readings) == 0 {
		return 0
	}
	return s.readings[len(s.readings)-1].fraction
}

// fractionBelow is the furthest progress that was seen below a bound.
func (s *stepRecord) fractionBelow(bound float64) (fraction float64) {
	for _, r := range s.readings {
		if r.fraction < bound {
			fraction = max(fraction, r.fraction)
		}
	}
	return fraction
}

func (r *record) ran() (total time.Duration) {
	for _, step := range r.steps {
		total += step.ran
	}
	return total
}

func canSave(step *job.Step) bool { return step.IsQueue() || step.CheckpointFile != "" }
