package launch

import (
	"fmt"
	"os"
	"path/filepath"

	"allot/internal/boinc"
	"allot/internal/console"
	"allot/internal/job"
	"allot/internal/output"
	"allot/internal/proc"
	"allot/internal/taskfiles"
)

// streamNames holds the files of a program's streams. An empty path is inherited.
type streamNames struct {
	stdin          string
	stdout, stderr sink
	lasting        bool // they are a daemon's
	lineBuffered   bool // stdout is to be a terminal
}

type sink struct {
	path       string
	empty      bool // before the program starts
	makeFolder bool
	heldBack   bool // path stands in for a shared file
}

func resolveStreams(streams job.Streams, values *job.Values, isUnit, makeFolders bool) streamNames {
	resolve := func(name job.Text, values *job.Values) string {
		if name == "" {
			return ""
		}
		return boinc.Resolve(name.Expand(values))
	}
	// An output that is named after a linked input belongs beside the link, and not in the project's folder.
	forOutput := *values
	forOutput.Input = values.ListedInput
	// A unit that runs again must not leave its output twice.
	out := func(name job.Text) sink {
		return sink{path: resolve(name, &forOutput), empty: isUnit && name.DependsOnUnit(), makeFolder: makeFolders}
	}
	return streamNames{stdin: resolve(streams.Stdin, values), stdout: out(streams.Stdout), stderr: out(streams.Stderr)}
}

// holdBack gives a queue's unit a file of its own in place of a stdout that it shares with other units.
// A separate stderr is a log, and stays as it is.
func (n *streamNames) holdBack(shared *output.SharedFiles, unit int) error {
	if isShared, err := n.stdout.isSharedFile(); !isShared {
		return err
	}
	path, err := shared.Hold(unit, n.stdout.path)
	own := sink{path: path, heldBack: true}
	if n.stderr.path == n.stdout.path {
		n.stderr = own
	}
	n.stdout = own
	return err
}

// isSharedFile reports whether all units write to one regular file here. It makes that file, so that it
// exists even if no unit prints.
func (to sink) isSharedFile() (bool, error) {
	if to.path == "" || to.empty {
		return false, nil
	}
	file, err := to.open()
	if err != nil {
		return false, err
	}
	defer file.Close()
	info, err := file.Stat()
	return err == nil && info.Mode().IsRegular(), err
}

func (to sink) open() (*os.File, error) {
	if err := refusePipe(to.path); err != nil {
		return nil, err
	}
	const flags = os.O_WRONLY | os.O_CREATE | os.O_APPEND
	if to.empty { // on Windows, O_TRUNC would cancel O_APPEND
		_ = taskfiles.Truncate(to.path, 0) // it may not be there; OpenFile reports any other error
	}
	file, err := taskfiles.OpenFile(to.path, flags, 0o666)
	if os.IsNotExist(err) && to.makeFolder && taskfiles.MkdirAll(filepath.Dir(to.path), 0o777) == nil {
		file, err = taskfiles.OpenFile(to.path, flags, 0o666)
	}
	if err == nil && to.heldBack {
		output.MarkWriter(file)
	}
	return file, err
}

// connect gives spec the streams that it lacks, and lets p read the last of its output. A program writes
// straight to a file, with no pipe through Allot, so that a flood of output costs us nothing.
func (l *Launcher) connect(spec *proc.Spec, p *Process, names streamNames, followStdout bool) (closeOurEnds func(), err error) {
	var opened []*os.File
	closeOurEnds = func() {
		for _, file := range opened {
			file.Close()
		}
	}
	closeLater := func(file, own *os.File) *os.File {
		if file != own {
			opened = append(opened, file)
		}
		return file
	}
	if spec.Stdin == nil {
		stdin, err := openInput(names.stdin)
		if err != nil {
			return closeOurEnds, fmt.Errorf("cannot open its input: %w", err)
		}
		spec.Stdin = closeLater(stdin, os.Stdin)
	}
	if names.lineBuffered {
		terminal, err := l.openTerminal(p, names.stdout)
		if err != nil {
			return closeOurEnds, fmt.Errorf("cannot open its output: %w", err)
		} else if terminal != nil {
			spec.Stdout = closeLater(terminal, nil)
		}
		if terminal != nil && names.stderr.path != "" && names.stderr.path == names.stdout.path { // so that the two stay in order
			spec.Stderr, p.stderr = terminal, p.stdout.Tail
		}
	}
	if spec.Stdout == nil {
		stdout, followed, err := l.openOutput(names.stdout, os.Stdout, relayed{"the output of " + p.name, followStdout, names.lasting})
		if err != nil {
			return closeOurEnds, fmt.Errorf("cannot open its output: %w", err)
		}
		spec.Stdout, p.stdout = closeLater(stdout, os.Stdout), followed
	}
	if spec.Stderr == nil {
		stderr, followed, err := l.openOutput(names.stderr, os.Stderr, relayed{"the error output of " + p.name, true, names.lasting})
		if err != nil {
			return closeOurEnds, fmt.Errorf("cannot open its output: %w", err)
		}
		spec.Stderr, p.stderr = closeLater(stderr, os.Stderr), followed.Tail
	}
	return closeOurEnds, nil
}

// refusePipe rejects a named pipe, since opening it would block the loop until somebody opens the other end.
func refusePipe(path string) error {
	if info, err := os.Stat(path); err == nil && info.Mode()&os.ModeNamedPipe != 0 {
		return fmt.Errorf("%s is a named pipe; let the program or a shell open it", path)
	}
	return nil
}

func openInput(path string) (*os.File, error) {
	switch {
	case path != "":
		if err := refusePipe(path); err != nil {
			return nil, err
		}
		return taskfiles.Open(path)
	case console.IsTerminal(os.Stdin): // the kernel would stop a background group that read from it
		return taskfiles.Open(os.DevNull)
	}
	return os.Stdin, nil
}

// relayed describes a stream, in case it must pass through Allot.
type relayed struct {
	name            string
	follow, lasting bool
}

func (l *Launcher) openOutput(to sink, inherited *os.File, stream relayed) (*os.File, output.Followed, error) {
	if to.path != "" {
		file, err := to.open()
		return file, output.FollowFile(to.path), err
	}
	destination := console.Patient(inherited)
	if inherited == os.Stderr && l.clientLog != nil {
		return inherited, output.Followed{Tail: l.clientLog.Watch()}, nil
	} else if info, err := inherited.Stat(); err == nil && info.Mode().IsRegular() {
		return inherited, output.FollowFile(output.PathOf(inherited)), nil
	} else if inherited == os.Stderr || (l.screen.Live() && console.IsTerminal(inherited)) {
		destination = l.screen.ForPrograms()
	} else if !stream.follow {
		return inherited, output.Followed{}, nil
	}
	readEnd, writeEnd, err := output.PipeLike(inherited)
	if err != nil {
		return nil, output.Followed{}, err
	}
	return writeEnd, l.relays.Start(readEnd, destination, stream.name, stream.lasting), nil
}
