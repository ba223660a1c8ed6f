package launch

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"allot/internal/boinc"
	"allot/internal/console"
	"allot/internal/job"
	"allot/internal/output"
	"allot/internal/proc"
)

// streamNames holds the files of a program's streams. An empty path is inherited.
type streamNames struct {
	stdin          string
	stdout, stderr sink
}

type sink struct {
	path       string
	empty      bool // before the program starts
	makeFolder bool
}

func resolveStreams(streams job.Streams, values *job.Values, isUnit, makeFolders bool) streamNames {
	resolve := func(name job.Text) string { return boinc.Resolve(name.Expand(values)) }
	// A unit that runs again must not leave its output twice.
	out := func(name job.Text) sink {
		return sink{resolve(name), isUnit && strings.Contains(string(name), "${unit}"), makeFolders}
	}
	return streamNames{resolve(streams.Stdin), out(streams.Stdout), out(streams.Stderr)}
}

// connect gives spec its streams, and lets p read the last of its output. A program writes straight to
// a file, with no pipe through Allot, so that a flood of output costs us nothing.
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
	stdin, err := openInput(names.stdin)
	if err != nil {
		return closeOurEnds, fmt.Errorf("cannot open its input: %w", err)
	}
	spec.Stdin = closeLater(stdin, os.Stdin)
	stdout, stdoutTail, err := l.openOutput(names.stdout, os.Stdout, followStdout)
	if err != nil {
		return closeOurEnds, fmt.Errorf("cannot open its output: %w", err)
	}
	spec.Stdout, p.stdout = closeLater(stdout, os.Stdout), stdoutTail
	stderr, stderrTail, err := l.openOutput(names.stderr, os.Stderr, true)
	if err != nil {
		return closeOurEnds, fmt.Errorf("cannot open its output: %w", err)
	}
	spec.Stderr, p.stderr = closeLater(stderr, os.Stderr), stderrTail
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
		return os.Open(path)
	case console.IsTerminal(os.Stdin): // the kernel would stop a background group that read from it
		return os.Open(os.DevNull)
	}
	return os.Stdin, nil
}

func (l *Launcher) openOutput(to sink, inherited *os.File, follow bool) (*os.File, output.Tail, error) {
	if to.path != "" {
		if err := refusePipe(to.path); err != nil {
			return nil, nil, err
		}
		const flags = os.O_WRONLY | os.O_CREATE | os.O_APPEND
		if to.empty { // on Windows, O_TRUNC would cancel O_APPEND
			_ = os.Truncate(to.path, 0) // it may not be there; OpenFile reports any other error
		}
		file, err := os.OpenFile(to.path, flags, 0o666)
		if os.IsNotExist(err) && to.makeFolder && os.MkdirAll(filepath.Dir(to.path), 0o777) == nil {
			file, err = os.OpenFile(to.path, flags, 0o666)
		}
		return file, output.Watch(to.path), err
	}
	var destination io.Writer = inherited
	if inherited == os.Stderr && l.clientLog != nil {
		return inherited, l.clientLog.Watch(), nil
	} else if info, err := inherited.Stat(); err == nil && info.Mode().IsRegular() {
		return inherited, output.Watch(output.PathOf(inherited)), nil
	} else if inherited == os.Stderr || (l.screen.Live() && console.IsTerminal(inherited)) {
		destination = l.screen.ForPrograms()
	} else if !follow {
		return inherited, nil, nil
	}
	readEnd, writeEnd, err := output.PipeLike(inherited)
	if err != nil {
		return nil, nil, err
	}
	return writeEnd, l.relays.Start(readEnd, destination), nil
}
