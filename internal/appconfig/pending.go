package appconfig

import (
	"math"
	"strconv"
	"strings"
	"unicode"

	"allot/internal/lazy"
)

// Task is a task of some version, with the figures that it has now.
type Task struct {
	// Version's Cmdline is the CmdlineTail of all the task's arguments.
	Version
	// WorkunitCmdline is the part of those that the file cannot change. It is nil if unknown.
	WorkunitCmdline *string
}

// Change is a value in the file that a task does not have.
type Change struct {
	Tag     string
	Line    int
	InFile  string
	InForce string // empty for a command line
}

// Pending returns what the task would get from the file if the client were restarted, and does not have now.
// A value that was taken out of the file is no change: the client keeps it until the project sends the version again.
func (c *Config) Pending(t Task) (changes []Change) {
	o := c.Apply(t.Version)
	compare := func(tag string, line int, inFile, inForce float64) {
		// The client hands a number over with six decimals.
		if line > 0 && inForce > 0 && inFile > 0 && math.Abs(inFile-inForce) > 1e-6 {
			changes = append(changes, Change{tag, line, strconv.FormatFloat(inFile, 'g', 7, 64), strconv.FormatFloat(inForce, 'g', 7, 64)})
		}
	}
	compare(o.CPUsTag, o.CPUsLine, o.CPUs, t.CPUs)
	compare(o.GPUsTag, o.GPUsLine, o.GPUs, t.GPUs)
	if o.CmdlineLine > 0 && !t.hasCmdline(o.Cmdline) {
		changes = append(changes, Change{Tag: "cmdline", Line: o.CmdlineLine, InFile: o.Cmdline})
	}
	return changes
}

// hasCmdline misses the removal of a <cmdline>'s first words unless the workunit's are known.
func (t Task) hasCmdline(cmdline string) bool {
	if t.WorkunitCmdline != nil {
		return t.Cmdline == CmdlineTail(*t.WorkunitCmdline+" "+cmdline)
	}
	tail := CmdlineTail(cmdline)
	return tail == "" || strings.HasSuffix(" "+t.Cmdline, " "+tail)
}

var addedDevices = lazy.Regexp(`( --device \d+)+$`)

// CmdlineTail returns a form in which a command line can be compared with the joined arguments that a task got
// from it. It has no quotes, which Linux and Windows read differently; only ASCII, since a Windows client has its
// own code page; and no --device flags that the client has added. A <cmdline> comes last and has at most 255
// bytes, so the end is enough.
func CmdlineTail(line string) string {
	const kept = 512
	line = strings.Map(func(r rune) rune {
		if r == '"' || r == '\'' || r > unicode.MaxASCII {
			return ' '
		}
		return r
	}, line)
	line = addedDevices().ReplaceAllString(" "+strings.Join(strings.Fields(line), " "), "")
	return strings.TrimSpace(line[max(0, len(line)-kept):])
}
