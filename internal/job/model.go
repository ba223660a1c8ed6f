// Package job reads job.toml and job.xml into one model.
package job

import (
	"fmt"
	"slices"
	"time"
)

// Job is everything that one task does. Readers fill in the defaults, so a zero is never "unset"
// unless the field says so.
type Job struct {
	File     string // as the user named it, for messages
	Format   Format
	Digest   string // changes when the job's meaning does, but not with its comments or layout
	Warnings []string

	Params map[string]string // after the command line's overrides
	Env    []Variable        // for every program, before the step's own

	Files   []FilePattern
	Inputs  []Input
	Outputs []Output

	Unpacks  []Unpack
	Steps    []Step
	Zip      *Zip
	Credit   *Credit
	Trickles []Trickle
	Cache    Cache
	Sandbox  *Sandbox // nil unless the job asks for one

	GPUs     int   // how many cards a task needs; 0: the job does not say
	GPUFence Fence // for every program, unless its step sets it

	Grace          time.Duration // how long a program may take to save after SIGTERM
	MaxProcesses   int
	GraphicsStatus bool
	NoLearning     bool // plan from what the job declares, never from what earlier tasks used
}

// StepLabel names a step for a message.
func (j *Job) StepLabel(index int) string {
	return fmt.Sprintf("step %d (%s)", index+1, j.Steps[index].Name)
}

// TasksAmong counts the first steps as the stock wrapper does, which leaves out daemons.
func (j *Job) TasksAmong(steps int) (tasks int) {
	for i := range j.Steps[:min(steps, len(j.Steps))] {
		if !j.Steps[i].Daemon {
			tasks++
		}
	}
	return tasks
}

// Format is the syntax that a job was written in.
type Format int

// The formats of a job file.
const (
	TOML Format = iota
	XML
)

// Defaults and bounds of job-wide settings.
const (
	defaultGrace        = 30 * time.Second
	MaxGrace            = 45 * time.Second // the client kills a task 60 s after it asks it to quit
	DefaultMaxProcesses = 4096
)

// Variable is one environment variable.
type Variable struct {
	Name  string
	Value Text
}

// Step is one program, or one pool of workers, run to its end before the next starts.
type Step struct {
	Name    string // never empty: the program's name if the job gives none
	Line    int
	Command []Text // empty for a queue
	Image   string // the logical name of the image that its programs run in; empty with none
	Weight  float64
	Daemon  bool // starts before the first step and runs beside all of them

	// CommandLine is a job.xml's arguments unsplit, for Windows. It is cut into words and what
	// stands between them, so that a macro's value can be kept in its word.
	CommandLine []Text

	CPU           float64
	Memory        uint64
	GPUMemory     uint64
	GPUCapability int // the least CUDA compute capability, as major*100 + minor; 0: any
	GPUFence      Fence
	Threads       int // 0: the plan decides
	Workers       *Workers

	Dir            Text
	Env            []Variable
	ClearEnv       bool // inherit only what a program needs to start
	AppendArgs     bool // append the arguments that the command line passes through
	ForwardSlashes bool
	Streams        Streams
	Priority       Priority
	LimitCPUCount  bool // make Python's os.cpu_count() return the grant

	LimitAllCPUCounts bool // make every way to count CPUs give the planned number
	NoThreadVariables bool // leave out the variables that can contradict the program's own choice of threads

	ProgressFile    Text
	ProgressPattern string  // a regular expression with the group "done", and "total" unless there is a ProgressTotal
	ProgressTotal   float64 // for reports that give only a count; 0: none
	ProgressLog     Text    // the file in which the pattern is searched; empty: the program's output
	LineBuffered    bool    // the program's standard output is a terminal

	CheckpointFile      Text
	MoreCheckpointFiles []Text   // the rest of a list
	CheckpointTiedToGPU bool     // on another model of card, the step starts afresh
	ResumeCommand       []Text   // runs in place of Command when there is a checkpoint
	Uploads             []string // logical names of outputs to upload before the task ends

	StopSignal string // such as "USR1"; empty: the image's, or else TERM
	Launcher   bool   // the main process only starts the processes that do the work

	WaitForChildren bool
	TimeLimit       time.Duration // 0: none. Reaching it counts as success.
	StallTimeout    time.Duration // 0: no watchdog
	StallRestarts   int           // stalls that restart the step; the next one fails it
}

// IsQueue reports whether the step runs each of its units once, with no main program.
func (s *Step) IsQueue() bool { return len(s.Command) == 0 }

// HasPool reports whether Allot, and not the step's program, starts the workers.
func (s *Step) HasPool() bool { return s.Workers != nil && len(s.Workers.Command) > 0 }

// HasInputs reports whether the step is a queue whose units are files.
func (s *Step) HasInputs() bool { return s.Workers != nil && s.Workers.Inputs != "" }

// CheckpointFiles lists the names and patterns of the step's checkpoints.
func (s *Step) CheckpointFiles() []Text {
	if s.CheckpointFile == "" {
		return nil
	}
	return append([]Text{s.CheckpointFile}, s.MoreCheckpointFiles...)
}

// ChoosesCheckpoint reports whether Allot, and not the program, decides which checkpoint the step resumes from.
func (s *Step) ChoosesCheckpoint() bool {
	return slices.ContainsFunc(s.ResumeCommand, func(word Text) bool { return word.Uses("checkpoint") })
}

// Streams names a program's standard streams by logical name. An empty one is inherited.
type Streams struct {
	Stdin, Stdout, Stderr Text
}

// Workers describes the part of a step that grows with the grant.
type Workers struct {
	Units    int // 0: the job gives none
	Packed   bool
	CPU      float64
	Memory   uint64
	Min, Max int
	Even     bool

	Command []Text
	Env     []Variable
	Streams Streams
	Retries int // further runs of a failed unit, or restarts of a crashed worker

	Persistent bool // a queue's worker is started once, and is given one unit after another

	Inputs     Text // a pattern for the files that are a queue's units. Units is then 0.
	InputsLine int
	MaxFailed  int // units that may fail for good without failing the step
}

// Priority is a scheduling priority on job.xml's scale.
type Priority int

// The priorities, lowest first.
const (
	PriorityUnset Priority = iota
	PriorityLowest
	PriorityLow
	PriorityNormal
	PriorityHigh
	PriorityHighest
)

// Unpack is an archive to unpack before the first step.
type Unpack struct {
	Line     int
	Archive  Text   // a logical name
	Into     string // "." for the slot itself; also the NAME of ${dir:NAME}
	Cache    bool
	Setup    []Text
	Activate bool
	Conda    bool // activating also sets what "conda activate" would
	Optional bool // a missing archive is skipped
	Remove   bool // delete the archive's slot entry once it is unpacked
	Image    bool // it stands for the image of one or more steps
}

// Cache bounds the unpacked archives that stay on the host between tasks.
type Cache struct {
	MaxSize uint64
	MaxAge  time.Duration
}

// Zip collects outputs into one archive after the last step.
type Zip struct {
	Line     int
	Archive  string   // a logical name
	Patterns []string // unanchored regular expressions for top-level names
}

// Credit is the job's own measure of its work.
type Credit struct {
	Work    float64
	PerUnit float64
	Trickle time.Duration // 0: no credit trickle
}

// Trickle sends a file's text to the project whenever it has changed.
type Trickle struct {
	Variety string
	File    Text
	Every   time.Duration // at most this often
}
