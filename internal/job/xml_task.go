package job

import (
	"math"
	"slices"
	"strings"
	"time"

	"allot/internal/stockxml"
	"allot/internal/tomlfile"
)

// xmlTask is a <task> as the file gives it.
type xmlTask struct {
	application, commandLine, execDir  xmlValue[string]
	stdin, stdout, stderr              xmlValue[string]
	checkpoint, fractionDone           xmlValue[string]
	weight, timeLimit                  xmlValue[float64]
	priority                           xmlValue[int64]
	daemon, appendArgs, forwardSlashes xmlValue[bool]
	multiProcess                       xmlValue[bool] // changes nothing: Allot always holds the whole tree
	setenv                             []xmlValue[string]
}

func (t *xmlTask) fields(r *xmlReader) xmlFields {
	text, number, flag := stockxml.Element.Text, stockxml.Element.Float, stockxml.Element.Bool
	return xmlFields{
		"application":            t.application.reader(r, text),
		"command_line":           t.commandLine.reader(r, text),
		"exec_dir":               t.execDir.reader(r, text),
		"stdin_filename":         t.stdin.reader(r, text),
		"stdout_filename":        t.stdout.reader(r, text),
		"stderr_filename":        t.stderr.reader(r, text),
		"checkpoint_filename":    t.checkpoint.reader(r, text),
		"fraction_done_filename": t.fractionDone.reader(r, text),
		"weight":                 t.weight.reader(r, number),
		"time_limit":             t.timeLimit.reader(r, number),
		"priority":               t.priority.reader(r, stockxml.Element.Int),
		"daemon":                 t.daemon.reader(r, flag),
		"append_cmdline_args":    t.appendArgs.reader(r, flag),
		"forward_slashes":        t.forwardSlashes.reader(r, flag),
		"multi_process":          t.multiProcess.reader(r, flag),
		"setenv": func(e stockxml.Element) error {
			if value, ok := e.Text(); ok {
				t.setenv = append(t.setenv, xmlValue[string]{value, e.Line})
			}
			return nil
		},
	}
}

func (r *xmlReader) readTask(e stockxml.Element) error {
	if e.IsEmpty() {
		r.warn(e.Line, "<task/> is ignored; give it an <application>")
		return nil
	}
	var t xmlTask
	if err := e.Children(r.children(t.fields(r))); err != nil {
		return err
	}
	if t.application.value == "" {
		r.cannotResolve(e.Line, "this <task> has no <application>; name its program"+r.firstWarningFrom(e.Line))
	}
	args, commandLine := r.arguments(t.commandLine)
	step := Step{
		Name:           nameAfter(t.application.value),
		Line:           e.Line,
		Command:        append([]Text{r.program(t.application)}, args...),
		CommandLine:    commandLine,
		Weight:         1,
		Daemon:         t.daemon.value,
		Dir:            r.withMacros(t.execDir),
		Env:            r.environment(t.setenv),
		ClearEnv:       len(t.setenv) > 0,
		AppendArgs:     t.appendArgs.value,
		ForwardSlashes: t.forwardSlashes.value,
		Streams:        Streams{r.plainName(t.stdin), r.plainName(t.stdout), r.plainName(t.stderr)},
		Priority:       r.priority(t.priority),

		NoThreadVariables: true,
	}
	if step.Daemon {
		for _, line := range []int{t.weight.line, t.timeLimit.line, t.checkpoint.line, t.fractionDone.line} {
			if line != 0 {
				r.warn(line, "a daemon has no weight, time limit, checkpoint or progress, so this tag is ignored; remove it")
			}
		}
	} else {
		step.Weight, step.TimeLimit = r.weight(t.weight), r.timeLimit(t.timeLimit)
		step.CheckpointFile, step.ProgressFile = r.plainName(t.checkpoint), r.plainName(t.fractionDone)
	}
	r.job.Steps = append(r.job.Steps, step)
	return nil
}

// firstWarningFrom gives an error the likely reason why a tag that the user wrote is missing.
func (r *xmlReader) firstWarningFrom(line int) string {
	for _, w := range r.warnings {
		if w.line >= line {
			return " (" + w.text + ")"
		}
	}
	return ""
}

func (r *xmlReader) program(application xmlValue[string]) Text {
	before, after, inProject := strings.Cut(application.value, "$PROJECT_DIR")
	if !inProject {
		r.warnOfMacroInName(application)
		return r.resolved(application).text()
	}
	if before != "" {
		r.warn(application.line, "%s before $PROJECT_DIR is ignored; remove it", stockxml.Quote(before))
	}
	return "${project_dir}" + r.plainName(xmlValue[string]{after, application.line})
}

// plainName is for the tags in which the stock wrapper expands nothing.
func (r *xmlReader) plainName(name xmlValue[string]) Text {
	r.warnOfMacroInName(name)
	return Literal(name.value)
}

func (r *xmlReader) environment(setenv []xmlValue[string]) []Variable {
	if len(setenv) == 0 {
		return nil
	}
	r.warn(setenv[0].line, "with <setenv>, the program inherits only PATH and LD_LIBRARY_PATH; set HOME and any other variable that it needs")
	var env []Variable
	firstLine := map[string]int{}
	for _, entry := range setenv {
		name, value, found := strings.Cut(entry.value, "=")
		switch {
		case !found || name == "":
			r.warn(entry.line, "<setenv> %s sets nothing; write NAME=value", stockxml.Quote(entry.value))
		case firstLine[name] != 0:
			// The stock wrapper passes both, and getenv finds the first.
			r.warn(entry.line, "%s is already set on line %d, which counts; keep only one", stockxml.Quote(name), firstLine[name])
		default:
			firstLine[name] = entry.line
			r.warnOfVariable(name, value, entry.line)
			env = append(env, Variable{name, r.withMacros(xmlValue[string]{value, entry.line})})
		}
	}
	slices.SortFunc(env, func(a, b Variable) int { return strings.Compare(a.Name, b.Name) })
	return env
}

func (r *xmlReader) weight(weight xmlValue[float64]) float64 {
	if weight.line == 0 {
		return 1
	}
	if !(weight.value >= 0 && weight.value <= tomlfile.MaxNumber) {
		r.warn(weight.line, "<weight> is ignored: %v is no share of the work; give 0 to %v", weight.value, tomlfile.MaxNumber)
		return 1
	}
	return math.Abs(weight.value) // not -0
}

func (r *xmlReader) timeLimit(limit xmlValue[float64]) time.Duration {
	switch {
	case limit.value == 0:
		return 0
	case !(limit.value > 0 && limit.value <= tomlfile.MaxDuration.Seconds()):
		r.warn(limit.line, "<time_limit> is ignored: a task cannot run for %v seconds; give 0 for no limit", limit.value)
		return 0
	}
	r.warn(limit.line, "a task that reaches its <time_limit> is stopped and counts as a success; make sure that its output is usable by then")
	return time.Duration(max(1, math.Round(limit.value*1000))) * time.Millisecond
}

func (r *xmlReader) priority(priority xmlValue[int64]) Priority {
	switch {
	case priority.line == 0:
		return PriorityLowest
	case priority.value < int64(PriorityLowest) || priority.value > int64(PriorityHighest):
		r.warn(priority.line, "<priority> %d counts as 3, which changes nothing; give 1 (lowest) to 5", priority.value)
		return PriorityNormal
	}
	return Priority(priority.value)
}
