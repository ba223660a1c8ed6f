// Package launch decides how a program starts: its arguments, variables, streams and priority.
package launch

import (
	"fmt"
	"os"
	"path/filepath"
	"time"

	"allot/internal/console"
	"allot/internal/diagnose"
	"allot/internal/job"
	"allot/internal/output"
	"allot/internal/proc"
	"allot/scheduler"
)

// Starter starts a process inside the task's confinement.
type Starter interface {
	Start(proc.Spec) (proc.Family, error)
	// Place returns the CPUs that a program is to count, and whether to start it pinned to them.
	Place(proc.CPUShare) (cpus []int, pinned bool)
}

// Launcher starts the programs of one run. One goroutine must make all calls.
type Launcher struct {
	starter   Starter
	screen    *console.Screen
	clientLog *output.Log // nil unless a client keeps our standard error in a file
	relays    output.Relays
	pythonDir string // holds our sitecustomize.py, once that is written
}

// New returns a launcher whose programs share screen, or clientLog if there is one, with Allot's log.
func New(starter Starter, screen *console.Screen, clientLog *output.Log) *Launcher {
	return &Launcher{starter: starter, screen: screen, clientLog: clientLog}
}

// Step is what the programs of one run of a step have in common.
type Step struct {
	Index                        int
	ProgressFile, CheckpointFile string // absolute; empty with none
	// ResumeFrom is the checkpoint that the main program resumes from. It is empty with none.
	ResumeFrom string
	// InputOf returns the path of a unit's file. It is nil unless the step has inputs.
	InputOf func(unit int) string
	// Shared holds back the output that a queue's units write to one file. It is nil for other steps.
	Shared *output.SharedFiles

	inherited environment // kept, since a queue may start thousands of programs
	container *container  // nil unless the step has an image
}

// mayHoldBack reports whether a unit's output can wait for the unit's end. A unit that resumes from a
// checkpoint does not print its earlier rows again, and a write to the progress file is a sign of life.
func (s *Step) mayHoldBack(stdout string) bool {
	path, _ := filepath.Abs(stdout)
	return s.Shared != nil && s.CheckpointFile == "" && path != s.ProgressFile
}

// Helper is a copy of Allot that does heavy work inside the task's confinement.
type Helper struct {
	Name string // for messages
	Spec proc.Spec
	// Trusted says that it exits with 0 only when its work is done, and never in answer to a signal.
	Trusted bool
	// Unconfined keeps it out of the task's sandbox, since it must write to the cache.
	Unconfined bool
}

// StartProgram starts a step's main program or one of its workers. workers is how many this run of the step has.
func (l *Launcher) StartProgram(s Setting, step *Step, role scheduler.Role, workers int) (*Process, error) {
	spec, names, err := l.specFor(s, step, role, workers)
	if err != nil {
		return nil, err
	}
	if role.Kind == scheduler.QueueUnit && step.mayHoldBack(names.stdout.path) {
		if err := names.holdBack(step.Shared, role.Unit); err != nil {
			return nil, fmt.Errorf("cannot open its output: %w", err)
		}
	}
	definition := &s.Job.Steps[step.Index]
	names.lasting = definition.Daemon
	names.lineBuffered = definition.LineBuffered && role.Kind == scheduler.Main
	followStdout := definition.ProgressPattern != "" && definition.ProgressLog == "" && role.Kind == scheduler.Main
	return l.start(spec, enclosure{s.Box, step.container}, filepath.Base(spec.Args[0]), names, followStdout)
}

// StartHelper starts a helper.
func (l *Launcher) StartHelper(s Setting, helper Helper) (*Process, error) {
	spec := helper.Spec
	spec.Env = s.helperEnvironment(false)
	spec.Stdin, spec.Stdout, spec.Stderr = nil, nil, nil // so that start connects them, and follows its errors
	s.setPriority(&spec, job.PriorityUnset)
	if helper.Unconfined {
		s.Box = nil
	}
	return l.start(spec, enclosure{box: s.Box}, "allot", streamNames{}, false)
}

// start is the one place where a spec becomes a process.
func (l *Launcher) start(spec proc.Spec, in enclosure, name string, names streamNames, followStdout bool) (*Process, error) {
	p := &Process{name: name}
	closeOurEnds, err := l.connect(&spec, p, names, followStdout)
	defer closeOurEnds()
	if err != nil {
		return nil, err
	}
	p.run, p.inImage = diagnose.Run{Spec: spec, Started: time.Now()}, in.container != nil
	enclosed, err := in.enclose(l.place(spec))
	if err != nil {
		return nil, err
	}
	if p.family, err = l.starter.Start(enclosed); err != nil {
		return nil, in.startError(spec, err)
	}
	return p, nil
}

func startError(spec proc.Spec, err error) error {
	if cause := diagnose.Refusal(spec, err); cause != "" {
		return fmt.Errorf("cannot start %s: %s", spec.Args[0], cause)
	}
	return fmt.Errorf("cannot start %s: %w%s", spec.Args[0], err, startHint(err))
}

// Relays returns the streams that pass through Allot.
func (l *Launcher) Relays() *output.Relays { return &l.relays }

func (l *Launcher) specFor(s Setting, run *Step, role scheduler.Role, workers int) (spec proc.Spec, names streamNames, err error) {
	step, values, folders := &s.Job.Steps[run.Index], s.Values(run.Index), s.Terms.Folders
	command, streams := step.Command, step.Streams
	if role.Kind != scheduler.Main {
		command, streams = step.Workers.Command, step.Workers.Streams
		values = s.workerValues(run, role, workers)
	} else if run.ResumeFrom != "" && len(step.ResumeCommand) > 0 {
		command, values.Checkpoint = step.ResumeCommand, asArgument(s.pathFor(step, run.ResumeFrom))
	}
	if run.container == nil {
		if run.container, err = s.containerOf(step); err != nil {
			return spec, names, err
		}
	}
	if command[0] == job.EntryPoint {
		if command, err = run.container.entryPoint(step.AppendArgs && len(s.Terms.Args) > 0); err != nil {
			return spec, names, err
		}
	}
	if role.Kind != scheduler.Server {
		spec.Stop = proc.StopRule{Signal: run.StopSignal(step), Launcher: step.Launcher, ChildrenWork: step.WaitForChildren}
	}
	spec.Args = job.ExpandAll(command, values)
	if step.AppendArgs && role.Kind != scheduler.Server {
		for _, arg := range s.Terms.Args {
			spec.Args = append(spec.Args, job.PassedArgument(arg).Expand(values))
		}
	}
	spec.Dir, spec.Scratch = folders.Absolute(step.Dir.Expand(values)), s.Scratch
	if s.setPriority(&spec, step.Priority); s.LimitsAllCounts(step) {
		spec.Share = s.cpuShare(run.Index, role, values)
	}
	s.adapt(&spec, step, len(command), values)
	environment, err := l.environmentFor(s, run, role, values)
	if err != nil {
		return spec, names, err
	}
	spec.Env = environment.list()
	stat := os.Stat
	if c := run.container; c != nil {
		stat = c.stat
		spec.Args[0], err = c.findProgram(command[0], spec.Args[0], environment["PATH"], spec.Dir)
	} else {
		spec.Args[0], err = findProgram(command[0], spec.Args[0], environment["PATH"])
	}
	if err != nil {
		return spec, names, err
	}
	// The path stays relative if it can. A script gets it as $0, and the client's folder may have spaces in its name.
	spec.Path = spec.Args[0]
	if spec.Dir != "" {
		spec.Path = folders.Absolute(spec.Path)
		spec.Args[0] = spec.Path
		if info, err := stat(spec.Dir); err != nil || !info.IsDir() {
			return spec, names, fmt.Errorf("its folder %s does not exist", spec.Dir)
		}
	}
	return spec, resolveStreams(streams, values, role.Kind == scheduler.QueueUnit, s.Job.Format != job.XML), nil
}
