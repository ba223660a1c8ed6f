package launch

import (
	"errors"
	"os"

	"allot/internal/console"
	"allot/internal/output"
)

// openTerminal returns a terminal whose output goes to a program's stdout. It returns nil if that is a
// terminal already, or if the host has none to give.
func (l *Launcher) openTerminal(p *Process, to sink) (terminal *os.File, err error) {
	if to.path == "" && console.IsTerminal(os.Stdout) {
		return nil, nil
	}
	source, terminal, err := output.LineBufferedPipe()
	if err != nil {
		if !errors.Is(err, errors.ErrUnsupported) { // the job's reader has warned of that
			p.noTerminal = err
		}
		return nil, nil
	}
	file, name := os.Stdout, "the output of "+p.name
	if to.path != "" {
		if file, err = to.open(); err != nil {
			source.Close()
			terminal.Close()
			return nil, err
		}
	}
	if info, err := file.Stat(); file != os.Stdout || err == nil && info.Mode().IsRegular() {
		p.stdout = l.relays.StartToFile(source, file, name)
	} else {
		p.stdout = l.relays.Start(source, console.Patient(file), name, false)
	}
	return terminal, nil
}
