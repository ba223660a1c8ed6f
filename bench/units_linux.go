package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"allot/internal/testkit"
)

// A queueStyle is a way to run the units of units/units.py.
type queueStyle string

const (
	plainLoop       queueStyle = "plain loop" // one process, and no wrapper
	persistentStyle queueStyle = "persistent"
	processAUnit    queueStyle = "process a unit"
	earlierQueue    queueStyle = "earlier" // the earlier Allot, which starts a process for each unit
)

// unitsOutput is the file in the slot that gets a line from each finished unit.
const unitsOutput = "units.txt"

// unitProgram is units/units.py with all that it needs, where an unprivileged user can run it.
type unitProgram struct {
	python, folder string
	turns          string // of its loop, for one unit
}

func newUnitProgram(t *trial) unitProgram {
	p := unitProgram{folder: testkit.TempDir(t)}
	t.output(exec.Command("cp", "-r", filepath.Join(testkit.Root(), "bench", "units", "units.py"),
		filepath.Join(testkit.Root(), "python", "allot"), p.folder))
	// The tasks' user cannot write bytecode, and would compile these modules at every start.
	t.output(exec.Command(*pythonPath, "-m", "compileall", "-q", p.folder))
	prefix := t.output(exec.Command(*pythonPath, "-c", "import numpy, sys; print(sys.prefix)"))
	t.output(exec.Command("chmod", "-R", "a+rX", p.folder))

	p.python = *pythonPath
	if !anyoneCanEnter(prefix) {
		copied := filepath.Join(testkit.TempDir(t), "python")
		if exec.Command("cp", "--archive", "--link", "--no-target-directory", prefix, copied).Run() != nil {
			t.output(exec.Command("cp", "--archive", "--no-target-directory", prefix, copied)) // another file system
		}
		p.python = filepath.Join(copied, "bin", filepath.Base(*pythonPath))
	}
	return p
}

// withUnitsOf returns the program with units that take this long at the host's present speed.
func (p unitProgram) withUnitsOf(t *trial, seconds float64) unitProgram {
	p.turns = t.output(exec.Command(*pythonPath, pythonFile("spin.py"), fmt.Sprint(seconds)))
	return p
}

func anyoneCanEnter(dir string) bool {
	info, err := os.Stat(dir)
	return err == nil && info.Mode()&0o001 != 0 && (dir == "/" || anyoneCanEnter(filepath.Dir(dir)))
}

func (p unitProgram) command(args ...string) []string {
	return append([]string{p.python, filepath.Join(p.folder, "units.py"), p.turns}, args...)
}

// job returns a job.toml that runs so many units.
func (p unitProgram) job(style queueStyle, units int) string {
	command, keys := p.command("one", "${unit}"), ""
	if style == persistentStyle {
		command, keys = p.command("queue"), "persistent = true\n"
	}
	return fmt.Sprintf("[[step]]\n[step.workers]\ncommand = ['%s']\nunits = %d\nstdout = %q\n%s",
		strings.Join(command, "', '"), units, unitsOutput, keys)
}

// finishedUnits counts the lines of unitsOutput. One worker runs the units in order, so each line
// must begin with its own number.
func finishedUnits(t *trial, output string) (units int) {
	for line := range strings.Lines(output) {
		if !strings.HasPrefix(line, fmt.Sprint(units, " ")) {
			t.Fatalf("want the result of unit %d, but found %q", units, line)
		}
		units++
	}
	return units
}
