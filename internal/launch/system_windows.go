package launch

import (
	"errors"
	"path/filepath"
	"strings"

	"golang.org/x/sys/windows"

	"allot/internal/boinc"
	"allot/internal/fspath"
	"allot/internal/job"
	"allot/internal/lazy"
	"allot/internal/proc"
)

const tempVariable, defaultTemp, homeVariable = "TMP", "", "USERPROFILE"

// systemCountVariable is the one in which the system tells the number of CPUs.
const systemCountVariable = "NUMBER_OF_PROCESSORS"

// essentialVariables are what a program needs to start, and keeps with clear_env. Without SystemRoot,
// sockets and random numbers fail.
var essentialVariables = []string{"PATH", "PATHEXT", "SYSTEMROOT", "SYSTEMDRIVE", "WINDIR", "COMSPEC", "TEMP", "TMP"}

// normalNiceness must be asked for, or a program would get the lower class that the client gave us.
var normalNiceness = new(0)

// adapt fits a command to this system. own is how many of its words are the job's.
func (s Setting) adapt(spec *proc.Spec, step *job.Step, own int, values *job.Values) {
	if s.Job.Format == job.XML {
		spec.CommandLine = unsplit(spec.Args[0], step.CommandLine, spec.Args[own:], values)
		return
	}
	if spec.Dir == "" {
		for i := 1; i < own; i++ {
			spec.Args[i] = s.throughCache(spec.Args[i], fspath.Exists)
		}
	} else if dir := s.throughCache(step.Dir.Expand(values)+"/", fspath.Exists); filepath.IsAbs(dir) {
		spec.Dir = dir
	}
	program := s.throughCache(spec.Args[0], func(string) bool { return true })
	if file, ok := proc.Program(program); ok && boinc.Resolve(program) == program {
		program = file
	}
	spec.Args[0] = program
}

var macroCall = lazy.Regexp(`\$\{[^}]*\}`)

// unsplit returns a job.xml's command line as its author wrote it, for the program or cmd.exe to split.
// A word is quoted only if a macro has brought in a space or the like.
func unsplit(program string, pieces []job.Text, passed []string, values *job.Values) string {
	var line strings.Builder
	for _, piece := range pieces {
		written := boinc.LocalText(string(piece))
		text := job.Text(written).Expand(values)
		literal := macroCall().ReplaceAllString(written, "")
		isBroughtIn := func(r rune) bool { return strings.ContainsRune(" \t&^%,;=()", r) && !strings.ContainsRune(literal, r) }
		if text == "\n" { // Windows does not take it for a space
			text = " "
		} else if !strings.Contains(written, `"`) && strings.ContainsFunc(text, isBroughtIn) {
			text = proc.Quote(program, text)
		}
		line.WriteString(text)
	}
	for _, arg := range passed {
		line.WriteString(" " + proc.Quote(program, arg))
	}
	return strings.TrimLeft(line.String(), " ")
}

func startHint(err error) string {
	switch {
	case errors.Is(err, windows.ERROR_BAD_EXE_FORMAT), errors.Is(err, windows.ERROR_EXE_MACHINE_TYPE_MISMATCH):
		return "; it must be a Windows program, a .bat or a .cmd, so name a script's interpreter first"
	case errors.Is(err, windows.ERROR_ACCESS_DENIED), errors.Is(err, windows.ERROR_VIRUS_INFECTED):
		return "; a virus scanner may have blocked it"
	case errors.Is(err, windows.ERROR_COMMITMENT_LIMIT):
		return "; enlarge the page file, or declare more memory in the job so that fewer workers start"
	}
	return ""
}
