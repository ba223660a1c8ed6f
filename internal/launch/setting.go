package launch

import (
	"cmp"
	"math"
	"path/filepath"
	"strings"

	"allot/gpu"
	"allot/internal/boinc"
	"allot/internal/conda"
	"allot/internal/job"
	"allot/internal/proc"
	"allot/internal/sandbox"
	"allot/internal/terms"
	"allot/plan"
)

// Setting is all that a program's command, variables and files can depend on. Nobody changes it.
type Setting struct {
	Job       *job.Job
	Terms     *terms.Terms
	Plan      plan.Plan
	Card      gpu.Assignment
	Unpacked  map[string]string     // the folder of each cached archive, by its "into"
	Activated map[int]conda.Changes // of each conda environment, by the index of its archive
	Scratch   string                // the folder for files that Allot and its programs exchange
	Box       *sandbox.Box          // nil unless the task has a sandbox or an image
}

// NoStep asks Values for the macros outside any step.
const NoStep = -1

// Values returns what the macros stand for in a step's main program.
func (s Setting) Values(step int) *job.Values {
	folders := s.Terms.Folders
	v := &job.Values{
		Threads: s.wholeCPUs(), CPUs: s.Plan.CPUs,
		Slot: folders.Slot, ProjectDir: s.projectDir(), Params: s.Job.Params,
		File: boinc.Resolve,
		Dir:  func(into string) string { return cmp.Or(s.Unpacked[into], filepath.Join(folders.Slot, into)) },
	}
	if step < 0 {
		s.Card.FillIn(v)
		return v
	}
	definition := &s.Job.Steps[step]
	s.Card.For(definition).FillIn(v)
	v.Workers, v.Threads = s.Plan.Steps[step].Workers, s.Plan.Steps[step].Threads
	if definition.Workers != nil {
		v.Units = definition.Workers.Units
	}
	v.File = func(name string) string { return s.pathFor(definition, boinc.Resolve(name)) }
	return v
}

// pathFor returns the path by which a step's programs find a file.
func (s Setting) pathFor(step *job.Step, path string) string {
	if step.Dir != "" {
		path = s.Terms.Folders.Absolute(path)
	}
	if step.ForwardSlashes {
		return filepath.ToSlash(path)
	}
	return filepath.FromSlash(path)
}

// asArgument keeps a program from taking a file's name for an option.
func asArgument(path string) string {
	if strings.HasPrefix(path, "-") {
		return "./" + path
	}
	return path
}

// StepFile returns the absolute path of a file that a step names, or "" if it names none.
func (s Setting) StepFile(step int, name job.Text) string {
	return s.Terms.Folders.Absolute(name.Expand(s.Values(step)))
}

// OwnProgressFile is where a program reports progress if its step names no progress_file.
func (s Setting) OwnProgressFile() string { return filepath.Join(s.Scratch, "allot_progress") }

// HelperThreads is how many threads a helper may run. A grant of 1.5 can be used only by two.
func (s Setting) HelperThreads() int { return int(math.Ceil(min(s.Plan.CPUs, s.Terms.Host.CPUs))) }

func (s Setting) wholeCPUs() int { return max(1, int(s.Plan.CPUs)) }

func (s Setting) projectDir() string {
	if s.Job.Format == job.XML {
		return cmp.Or(s.Terms.Folders.Project, ".") // as the stock wrapper has it
	}
	return cmp.Or(s.Terms.Folders.Project, s.Terms.Folders.Slot)
}

// setPriority gives the idle policy to the programs that would have it as the client's own apps. A task
// with a card or with less than one CPU often waits, and must get its turn when it wakes.
func (s Setting) setPriority(spec *proc.Spec, priority job.Priority) {
	spec.Nice = s.niceness(priority)
	isLowest := spec.Nice != nil && *spec.Nice == lowestNiceness
	spec.Idle = isLowest && s.Terms.Priority.Background && !s.Card.Given && s.Plan.CPUs >= 1
}

const lowestNiceness = 19

// niceness follows the volunteer's cc_config.xml first, then the job. nil keeps our own.
func (s Setting) niceness(priority job.Priority) *int {
	switch rules := s.Terms.Priority; {
	case rules.Keep:
		return nil
	case rules.Special != job.PriorityUnset && s.Job.Format != job.XML && (s.Card.Given || s.Plan.CPUs < 1):
		priority = rules.Special
	case rules.Forced != job.PriorityUnset:
		priority = rules.Forced
	case priority != job.PriorityUnset || !rules.Background:
	case s.Card.Given: // as the client has it, so that the card is kept fed
		priority = job.PriorityLow
	default:
		priority = job.PriorityLowest
	}
	switch priority {
	case job.PriorityUnset:
		return nil
	case job.PriorityNormal:
		return normalNiceness
	}
	return &[]int{job.PriorityLowest: lowestNiceness, job.PriorityLow: 10, job.PriorityHigh: -10, job.PriorityHighest: -15}[min(priority, job.PriorityHighest)]
}
