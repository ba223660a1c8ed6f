package usage

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/rs/zerolog"

	"allot/gpu"
	"allot/internal/background"
	"allot/internal/console"
	"allot/internal/job"
	"allot/internal/plural"
	"allot/internal/profile"
	"allot/internal/report"
	"allot/internal/state"
	"allot/internal/terms"
)

// History owns the profile of earlier tasks of the same kind, and adds this task's steps to it.
type History struct {
	job *job.Job
	log zerolog.Logger

	profile    profile.Profile
	dir        string                      // empty with learning off
	measured   map[int]Measurement         // of the steps that this run finished
	withOwn    []profile.Step              // the profile's steps with those measurements; nil until there is one
	unfinished map[int]*profile.Unfinished // the last that this run has kept of each step
	unsaved    []profileWrite
	writer     background.Worker[error]
	warnings   console.Repeats
}

type profileWrite func(p profile.Profile, dir string) error

// NewHistory returns a history that is empty until Load. It calls wake, from another goroutine, when a write has ended.
func NewHistory(j *job.Job, log zerolog.Logger, wake func()) *History {
	return &History{
		job: j, log: log, profile: profile.New(j), writer: background.NewWorker[error](wake),
		measured: map[int]Measurement{}, unfinished: map[int]*profile.Unfinished{},
	}
}

// Load reads the profile, unless learning is off, and returns its Steps. If it cannot, it says why.
func (h *History) Load(t *terms.Terms, card gpu.Assignment) (steps []profile.Step, problem string) {
	if t.Grant.Workers > 0 {
		h.profile.FixWidths()
	}
	dir, err := profile.Dir(t.Folders.Project)
	if t.NoLearning || h.job.NoLearning || err != nil { // an error means that the user has no home
		return h.Steps(), ""
	}
	p := &h.profile
	p.App, p.AppVersion, p.PlanClass = cmp.Or(t.Name.App, t.Folders.Absolute(h.job.File)), t.Name.AppVersion, t.Name.PlanClass
	p.UsesGPU, p.GPUUsage, h.dir = t.IsGPUApp(card.InUse()), t.Name.GPUUsage, dir
	if err := p.Load(dir); err != nil {
		return h.Steps(), fmt.Sprintf("cannot use the profile of earlier tasks, so the job's own figures count: %v", err)
	}
	return h.Steps(), ""
}

// Steps returns what earlier tasks used.
func (h *History) Steps() []profile.Step { return h.profile.Steps }

// WithThisTask returns the steps as the profile has them once this run's samples are stored.
func (h *History) WithThisTask() []profile.Step {
	if h.withOwn == nil {
		return h.profile.Steps
	}
	return h.withOwn
}

// Learn keeps the measurement of a step that ran to its end. Flush stores it.
func (h *History) Learn(index int, m Measurement) {
	h.measured[index] = m
	// A step that ended before it was looked at tells later tasks nothing, unless it had run out of memory.
	if h.dir != "" && m.memory == (state.Memory{}) && m.outgrown.MostWorkers == 0 {
		return
	}
	switch step := &h.job.Steps[index]; {
	case step.Workers == nil || m.surplus > 0: // its memory may not depend on the count, so only the total is known
	case m.WorkerMemory == 0:
		if m.MainMemory, m.WorkerMemory = divideAmongThreads(m, step, h.profile.Steps[index].Typical().WorkerMemory); m.WorkerMemory > 0 {
			m.Workers = m.memory.Workers
		}
	case m.outgrown.WorkerMemory > m.WorkerMemory+m.WorkerMemory/2: // before its retry, each worker was seen to be several processes
		m.WorkerMemory = m.outgrown.WorkerMemory
	}
	h.withOwn = slices.Clone(h.WithThisTask()) // snapshots share the old one
	h.withOwn[index] = h.withOwn[index].With(m.Sample)
	if h.dir != "" {
		h.unsaved = append(h.unsaved, func(p profile.Profile, dir string) error { return p.Record(dir, index, m.Sample) })
	}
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
	p, dir, writes := h.profile, h.dir, h.unsaved
	h.unsaved = nil
	h.writer.Start(func() (err error) {
		for _, write := range writes {
			err = cmp.Or(err, write(p, dir))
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
	text.WriteString("# Measured on this host. Memory has a margin of 10%. If other programs kept the CPUs busy, cpu is too low.\n")
	for index := range h.job.Steps {
		if m, ok := h.measured[index]; ok {
			text.WriteString(m.TOML(h.job.Steps[index].Name, m.widthLines()) + m.remark())
		}
	}
	return text.String()
}

// widthLines returns the lines that narrow a step that was wider than its plan.
func (m Measurement) widthLines() string {
	w := m.TooWide
	switch {
	case w == nil:
		return ""
	case w.HasFixedThreads():
		return fmt.Sprintf("# It had %s; %s.\n", w.Finding(), w.Advice())
	}
	return fmt.Sprintf("%s = \"all\" # It had %s. Measure its cpu again with this line.\n", report.CountKey, w.Finding())
}

// remark says why a step that was planned with workers has no figures for them.
func (m Measurement) remark() string {
	switch {
	case m.Workers > 0 || m.planned == 0:
		return ""
	case m.surplus > 0:
		return fmt.Sprintf("# These figures are for the whole step: it started %s of like size, though ${workers} was %d.\n",
			plural.Of(m.surplus, "process"), m.planned)
	}
	return fmt.Sprintf("# These figures are for the whole step: ${workers} was %d, but no worker process was seen.\n", m.planned)
}
