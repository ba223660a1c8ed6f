package launch

import (
	"strings"

	"allot/internal/console"
	"allot/internal/diagnose"
	"allot/internal/output"
	"allot/internal/proc"
)

// Process is a program that was started.
type Process struct {
	family     proc.Family
	name       string
	run        diagnose.Run
	stdout     output.Followed
	stderr     output.Tail // nil if we do not follow it
	noTerminal error
	inImage    bool
}

// NoTerminal says why a step with line_buffered has got no terminal, if it has not.
func (p *Process) NoTerminal() error { return p.noTerminal }

// Family names the program with all that descend from it.
func (p *Process) Family() proc.Family { return p.family }

// Name is the program's file name.
func (p *Process) Name() string { return p.name }

// LikelyCause explains an ended program's failure if that came from how the app was packaged, or returns "".
func (p *Process) LikelyCause(exit proc.Exit) string {
	if p.inImage { // its paths mean other files than they do to us
		return ""
	}
	return p.run.Failure(exit, p.LastErrors())
}

// Output returns the end of each stream that is followed, without Allot's own lines. With ended, it
// includes what was still on its way.
func (p *Process) Output(ended bool) (tails []string) {
	for _, tail := range []output.Tail{p.stdout.Tail, p.stderr} {
		if tail != nil {
			tails = append(tails, console.WithoutLog(tail(ended)))
		}
	}
	return tails
}

// SizedOutput is Output with the size that the standard output had at that moment, or 0 if it is not followed.
func (p *Process) SizedOutput(ended bool) (tails []string, size int64) {
	if p.stdout.Size == nil {
		return p.Output(ended), 0
	}
	// Read again if output arrived meanwhile, but only three times, since a program may never stop printing.
	for range 3 {
		before := p.stdout.Size()
		if tails, size = p.Output(ended), p.stdout.Size(); size == before || ended {
			break
		}
	}
	return tails, size
}

// LastErrors returns the last lines of an ended program's error output.
func (p *Process) LastErrors() []string { return p.Errors(true) }

// Errors is LastErrors for a program that may still run.
func (p *Process) Errors(ended bool) []string {
	if p.stderr == nil {
		return nil
	}
	const lines, columns = 12, 300
	tail := strings.FieldsFunc(console.WithoutLog(p.stderr(ended)), func(r rune) bool { return r == '\n' || r == '\r' })
	tail = tail[max(0, len(tail)-lines):]
	for i, line := range tail {
		// A NUL would end the text that the client uploads.
		tail[i] = strings.ToValidUTF8(strings.ReplaceAll(line[max(0, len(line)-columns):], "\x00", ""), "?")
	}
	return tail
}
