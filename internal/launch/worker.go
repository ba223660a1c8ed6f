package launch

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"allot/internal/job"
	"allot/internal/output"
	"allot/scheduler"
)

// Worker is a queue's persistent worker: a program that is started once, and is given one unit after another.
type Worker struct {
	*Process
	Feed *output.Feed

	step        *Step
	sharedFile  string // the stdout for which its units' output is held back, or ""
	errorsJoin  bool   // its stderr goes to the same file as its stdout, and so through the same pipe
	errorsApart bool   // each unit has another file for its stderr
	sizing      []string
}

// StartWorker starts a persistent worker, and gives it no unit yet. wake is called when its Feed has news.
func (l *Launcher) StartWorker(s Setting, step *Step, role scheduler.Role, workers int, wake func()) (*Worker, error) {
	spec, names, err := l.specFor(s, step, role, workers)
	if err != nil {
		return nil, err
	}
	w, name := &Worker{step: step, sizing: s.sizing(step, workers)}, filepath.Base(spec.Args[0])
	if streams := s.Job.Steps[step.Index].Workers.Streams; names.stderr.empty {
		w.errorsJoin, w.errorsApart = streams.Stderr == streams.Stdout, streams.Stderr != streams.Stdout
	} else {
		w.errorsJoin = names.stderr.path != "" && names.stderr == names.stdout
	}
	var passOn *os.File
	if names.stdout.path == "" {
		passOn, err = l.ownOutput(name)
	} else if step.mayHoldBack(names.stdout.path) {
		var isShared bool
		if isShared, err = names.stdout.isSharedFile(); isShared {
			w.sharedFile = names.stdout.path
		}
	}
	if err != nil {
		return nil, fmt.Errorf("cannot open its output: %w", err)
	}
	if w.Feed, err = output.NewFeed(passOn, w.errorsApart, wake); err != nil {
		return nil, fmt.Errorf("cannot make its pipes: %w", err)
	}
	spec.Stdin, spec.Stdout, spec.Stderr = w.Feed.Stdin, w.Feed.Stdout, w.Feed.Stderr
	if w.errorsJoin {
		spec.Stderr = spec.Stdout
	}
	w.Process, err = l.start(spec, enclosure{s.Box, step.container}, name, names, false)
	if w.Feed.Start(); err != nil {
		w.Feed.Close()
		return nil, err
	}
	return w, nil
}

// ownOutput returns a file that leads to Allot's standard output. Unless that is a regular file it leads
// through a relay, which deals with a slow reader.
func (l *Launcher) ownOutput(program string) (*os.File, error) {
	file, _, err := l.openOutput(sink{}, os.Stdout, relayed{name: "the output of " + program, follow: true})
	return file, err
}

// Give opens the files of a role's unit, and hands the unit to the worker.
func (w *Worker) Give(s Setting, role scheduler.Role, workers int) error {
	values := s.workerValues(w.step, role, workers)
	stdout, stderr, err := w.open(s.Job.Steps[w.step.Index].Workers.Streams, values)
	if err != nil {
		return fmt.Errorf("cannot open its output: %w", err)
	}
	line := strconv.Itoa(role.Unit)
	if w.step.InputOf != nil {
		line += "\t" + values.Input
	}
	w.Feed.Give(line, stdout, stderr)
	return nil
}

// open returns nil for a stream that does not go by unit.
func (w *Worker) open(streams job.Streams, values *job.Values) (stdout, stderr io.WriteCloser, err error) {
	var names streamNames
	if w.sharedFile == "" || w.errorsApart {
		names = resolveStreams(streams, values, true, true)
	}
	if w.sharedFile != "" {
		spool := w.step.Shared.Spool(values.Unit, w.sharedFile)
		if stdout = spool; w.errorsJoin {
			w.stderr = spool.Tail
		}
	} else if names.stdout.path != "" {
		if stdout, err = names.stdout.open(); err != nil {
			return nil, nil, err
		} else if w.errorsJoin {
			w.stderr = output.Watch(names.stdout.path)
		}
	}
	if w.errorsApart {
		stderr, err = names.stderr.open()
		w.stderr = output.Watch(names.stderr.path)
	}
	if err != nil && stdout != nil {
		stdout.Close()
	}
	return stdout, stderr, err
}

// Outdated reports whether a worker that started now would be sized differently.
func (w *Worker) Outdated(s Setting, workers int) bool {
	return !slices.Equal(w.sizing, s.sizing(w.step, workers))
}

// sizing lists a worker's threads, and what the job passes to it through macros that follow the grant.
// ALLOT_CPUS and ALLOT_WORKERS are left out, or every change of the grant would cost every worker a new start.
func (s Setting) sizing(run *Step, workers int) []string {
	step, values := &s.Job.Steps[run.Index], s.sizedValues(run.Index, workers)
	sizing := append(job.ExpandAll(step.Workers.Command, values), strconv.Itoa(values.Threads), step.Workers.Streams.Stdout.Expand(values))
	for _, variable := range slices.Concat(s.Job.Env, step.Env, step.Workers.Env) {
		sizing = append(sizing, variable.Value.Expand(values))
	}
	return sizing
}

// sizedValues returns what the macros stand for in all the workers of a step.
func (s Setting) sizedValues(index, workers int) *job.Values {
	values := s.Values(index)
	values.Workers, values.Threads = workers, s.Plan.Steps[index].WorkerThreads
	return values
}

// workerValues adds those of one worker and its unit. For a unit with an input, that reads the disk.
func (s Setting) workerValues(run *Step, role scheduler.Role, workers int) *job.Values {
	values := s.sizedValues(run.Index, workers)
	values.Worker, values.Unit, values.Units = role.Worker, role.Unit, role.Units
	if run.InputOf != nil {
		SetInput(values, run.InputOf(role.Unit))
	}
	return values
}
