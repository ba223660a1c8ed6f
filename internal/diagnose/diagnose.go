// Package diagnose explains the failures that come from how an app was packaged. The system's own
// words mislead there: it says "no such file" of a script whose interpreter is missing.
package diagnose

import (
	"cmp"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"allot/internal/proc"
	"allot/internal/textfile"
)

// Refusal returns why the system has refused to start a program, with the remedy, or "" if its file does not show that.
func Refusal(spec proc.Spec, err error) string { return refusalCause(spec, "it", err) }

// Script returns what is wrong with the first line of a script that has exited with an error, or "".
func Script(spec proc.Spec, code int) string { return scriptCause(spec, code) }

// Run is how and when a program was started.
type Run struct {
	Spec    proc.Spec
	Started time.Time
}

// Failure returns why a program that did start has failed, with the remedy, or "" if nothing points to its packaging.
func (r Run) Failure(exit proc.Exit, lastErrors []string) string {
	// The links come first, since the other checks read files, and that changes their access times.
	linkCause := r.softLinkCause(exit, lastErrors)
	return cmp.Or(scriptCause(r.Spec, exit.Code), linkCause, r.innerProgramCause(exit, lastErrors))
}

// notFound is the status of a shell or of env that could not find a program.
const notFound = 127

// innerProgramCause explains a shell's "not found" for a file that exists.
func (r Run) innerProgramCause(exit proc.Exit, lastErrors []string) string {
	if exit.Code != notFound {
		return ""
	}
	for _, name := range fileNamesIn(strings.Join(lastErrors, "\n")) {
		inner := proc.Spec{Path: inFolder(r.Spec.Dir, name), Dir: r.Spec.Dir}
		// A shell names its own script too, and that has started.
		if _, isLink := readSoftLink(inner.Path); isLink || slices.Contains(r.Spec.Args, name) {
			continue
		}
		if cause := refusalCause(inner, strconv.Quote(name), syscall.ENOENT); cause != "" {
			return cause
		}
	}
	return ""
}

// Interpreter returns the program that a script's #! line names, or "".
func Interpreter(script string) string {
	interpreter, _, _ := shebang(textfile.Head(script, 256))
	return interpreter
}

// shebang splits a #! line as the kernel does: into the interpreter and at most one argument.
func shebang(head string) (interpreter, argument string, found bool) {
	line, _, _ := strings.Cut(head, "\n")
	if line, found = strings.CutPrefix(line, "#!"); !found {
		return "", "", false
	}
	line = strings.Trim(line, " \t")
	if end := strings.IndexAny(line, " \t"); end >= 0 {
		return line[:end], strings.TrimLeft(line[end:], " \t"), true
	}
	return line, "", true
}

// inFolder returns our path to the file that a program in dir finds by name. An empty dir is the slot.
func inFolder(dir, name string) string {
	if dir == "" || name == "" || filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(dir, name)
}
