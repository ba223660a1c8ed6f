package usage

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/rs/zerolog"

	"allot/gpu"
	"allot/internal/background"
	"allot/internal/console"
	"allot/internal/job"
	"allot/internal/profile"
	"allot/internal/state"
	"allot/internal/terms"
)

// History owns the profile of earlier tasks of the same kind, and adds this task's steps to it.
type History struct {
	job *job.Job
	log zerolog.Logger

	profile  profile.Profile
	dir      string                 // empty with learning off
	measured map[int]profile.Sample // of the steps that this run finished
	unsaved  []stepSample
	writer   background.Worker[error]
	warnings console.Repeats
}

type stepSample struct {
	step   int
	sample profile.Sample
}

// NewHistory returns a history that is empty until Load. It calls wake, from another goroutine, when a write has ended.
func NewHistory(j *job.Job, log zerolog.Logger, wake func()) *History {
	return &History{job: j, log: log, profile: profile.New(j), measured: map[int]profile.Sample{}, writer: background.NewWorker[error](wake)}
}

// Load reads the profile, unless learning is off. If it cannot, it says why.
func (h *History) Load(t *terms.Terms, card gpu.Assignment) (problem string) {
	dir, err := profile.Dir(t.Folders.Project)
	if t.NoLearning || h.job.NoLearning || err != nil { // an error means that the user has no home
		return ""
	}
	p := &h.profile
	p.App, p.AppVersion, p.PlanClass = cmp.Or(t.Name.App, t.Folders.Absolute(h.job.File)), t.Name.AppVersion, t.Name.PlanClass
	p.UsesGPU, p.GPUUsage, h.dir = card.InUse(), t.Name.GPUUsage, dir
	if err := p.Load(dir); err != nil {
		return fmt.Sprintf("cannot use the profile of earlier tasks, so the job's own figures count: %v", err)
	}
	return ""
}

// Steps returns what earlier tasks used.
func (h *History) Steps() []profile.Step { return h.profile.Steps }

// Learn keeps the measurement of a step that ran to its end. Flush stores it.
func (h *History) Learn(index int, m Measurement) {
	h.measured[index] = m.Sample
	// A step that ended before it was looked at says nothing, unless it had run out of memory.
	if h.dir == "" || (m.memory == state.Memory{} && m.outgrown.MostWorkers == 0) {
		return
	}
	if step := &h.job.Steps[index]; step.Workers != nil && m.WorkerMemory == 0 {
		m.MainMemory, m.WorkerMemory = divideAmongThreads(m, step, h.profile.Steps[index].Typical().WorkerMemory)
	}
	h.unsaved = append(h.unsaved, stepSample{index, m.Sample})
}

// divideAmongThreads moves memory from the main program to workers that were not seen as processes.
// Otherwise a later plan would count that memory twice, or again start more workers than fit. A worker
// keeps the size that earlier tasks measured. If the step had run out of memory, the workers share all
// that the job does not declare for the main program.
func divideAmongThreads(m Measurement, step *job.Step, earlier uint64) (main, worker uint64) {
	workers := uint64(max(1, m.memory.Workers))
	worker = min(earlier, m.MainMemory/workers)
	if m.outgrown.MostWorkers > 0 {
		undeclared := m.MainMemory - min(m.MainMemory, step.Memory)
		worker = max(undeclared/workers, m.outgrown.WorkerMemory)
	}
	return m.MainMemory - min(m.MainMemory, workers*max(worker, step.Workers.Memory)), worker
}

// Flush starts to store what has been learned, unless a write is under way.
func (h *History) Flush() {
	if len(h.unsaved) == 0 || h.writer.Busy() {
		return
	}
	p, dir, samples := h.profile, h.dir, h.unsaved
	h.unsaved = nil
	h.writer.Start(func() (err error) {
		for _, s := range samples {
			err = cmp.Or(err, p.Record(dir, s.step, s.sample))
		}
		return err
	})
}

// Collect takes in a write that has ended.
func (h *History) Collect() {
	if err, _ := h.writer.Take(); err != nil && h.warnings.Within(1) {
		h.log.Warn().Msgf("cannot keep what this task used for later ones: %v", err)
	}
}

// Busy reports whether a write is under way.
func (h *History) Busy() bool { return h.writer.Busy() }

// Measured returns what this run's finished steps used, as lines for a job.toml.
func (h *History) Measured() string {
	if len(h.measured) == 0 {
		return ""
	}
	var text strings.Builder
	text.WriteString("# Measured on this host. Memory has a margin of 10%.\n")
	for index := range h.job.Steps {
		if sample, ok := h.measured[index]; ok {
			text.WriteString(sample.TOML(h.job.Steps[index].Name))
		}
	}
	return text.String()
}
