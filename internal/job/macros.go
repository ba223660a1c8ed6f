package job

import (
	"fmt"
	"slices"
	"strings"

	"allot/internal/tomlfile"
	"allot/internal/typo"
)

// scope says how much is known where a text expands. Each one has the macros of those before it.
type scope int

const (
	paramScope    scope = iota // a parameter's own value
	constantScope              // what is settled when the file is read
	slotScope                  // outside any step
	stepScope
	workerScope
	resumeScope // resume_command, which has the macros of stepScope and ${checkpoint}
)

// macroScopes gives the first scope in which each macro has a value.
var macroScopes = map[string]scope{
	"$":     paramScope,
	"param": constantScope,
	"slot":  slotScope, "project_dir": slotScope, "file": slotScope, "dir": slotScope,
	"cpus": slotScope, "threads": slotScope, "gpu": slotScope, "boinc_gpu": slotScope,
	"gpus": slotScope, "gpu_vendor": slotScope, "opencl_device": slotScope,
	"workers": stepScope, "units": stepScope,
	"worker": workerScope, "unit": workerScope, "input": workerScope, "input_name": workerScope,
	"checkpoint": resumeScope,
}

// macroNames are those that a suggestion may offer, the likeliest first.
var macroNames = []string{
	"workers", "threads", "cpus", "gpu", "boinc_gpu", "slot", "project_dir", "param", "file", "dir", "worker", "units", "unit",
	"input", "input_name", "checkpoint", "gpus", "gpu_vendor", "opencl_device",
}

var scopeRemedies = map[scope]string{
	paramScope:    "a parameter is a plain value, so use the macro where the parameter is used",
	constantScope: "only ${param:NAME} can be used here",
	slotScope:     "it can be used only in a step",
	stepScope:     "it can be used only in the command, env and streams of [step.workers]",
}

// maxExpansion bounds what parameters may add to a job's texts, which could otherwise be gigabytes.
const maxExpansion = 16 << 20

func takesArgument(macro string) bool { return macro == "param" || macro == "file" || macro == "dir" }

// text reads a string whose macros all have a value in the scope.
func (r *reader) text(v tomlfile.Value, in scope) Text {
	text := v.Text()
	if r.file.Err() != nil {
		return "" // advice is costly, and only the first error counts
	}
	for rest := text; ; {
		before, after, found := strings.Cut(rest, "${")
		if !found {
			break
		}
		if rest = after; strings.HasSuffix(before, "$") {
			continue
		}
		macro, tail, closed := strings.Cut(after, "}")
		if !closed || strings.Contains(macro, "${") {
			v.Fail("%.60q opens a macro and does not close it; add the }, or write $${ for a plain ${ (macros do not nest)", "${"+macro)
			return ""
		}
		if problem := r.checkMacro(v, macro, in); problem != "" {
			v.Fail("%s", problem)
			return ""
		}
		rest = tail
	}
	warnOfText(v, text)
	return Text(text)
}

// checkMacro returns the cause and remedy if the macro is wrong.
func (r *reader) checkMacro(v tomlfile.Value, macro string, in scope) string {
	name, arg, hasArg := strings.Cut(macro, ":")
	first, known := macroScopes[name]
	switch {
	case !known:
		return fmt.Sprintf("unknown macro ${%.60s}; %s", macro, r.adviseOnMacro(name, arg))
	case takesArgument(name) && arg == "":
		return fmt.Sprintf("${%s} needs a name; write ${%s:NAME}", macro, name)
	case !takesArgument(name) && hasArg:
		return fmt.Sprintf("${%.60s} takes no name; write ${%s}", macro, name)
	case first == resumeScope && in != resumeScope:
		return fmt.Sprintf("${%s} has no value in %s; it can be used only in resume_command, which runs when there is a checkpoint", macro, v.Key)
	case first == workerScope && (in == resumeScope || in == slotScope && r.shape.inStep):
		return fmt.Sprintf("${%s} has no value in %s; %s", macro, v.Key, scopeRemedies[stepScope])
	case first > in:
		return fmt.Sprintf("${%.60s} has no value in %s; %s", macro, v.Key, scopeRemedies[in])
	}
	switch name {
	case "param":
		value, declared := r.job.Params[arg]
		if !declared {
			return fmt.Sprintf("${%.70s} names no parameter; %s", macro, r.adviseOnParam(arg))
		}
		if r.expansion += len(value); r.expansion > maxExpansion {
			return "parameters expand to more than 16 MiB; keep long text in a file"
		}
	case "dir":
		if len(r.dirs) == 0 {
			return fmt.Sprintf("${%.60s} names no folder unpacked by then; add an [[unpack]] with into = %.60q", macro, arg)
		}
		if !slices.Contains(r.dirs, arg) {
			return fmt.Sprintf("${%.60s} names no folder unpacked by then; %s", macro, typo.Suggest(arg, r.dirs))
		}
	case "unit", "units":
		if !r.shape.units {
			return fmt.Sprintf("${%s} has no value without units; use it in a step whose [step.workers] gives units", name)
		}
		if name == "units" && r.shape.inputs && in != workerScope {
			return fmt.Sprintf("${units} has no value in %s, since the inputs are counted only when the step starts; remove it", v.Key)
		}
	case "input", "input_name":
		if !r.shape.inputs {
			return fmt.Sprintf(`${%s} has no value without inputs; add a line such as inputs = "ligands/*.pdbqt" to [step.workers]`, name)
		}
	case "workers":
		if r.shape.inStep && !r.shape.workers {
			v.Warn("${workers} is 0 in a step with no [step.workers]; add that table, or use ${threads}")
		}
	}
	return ""
}

func (r *reader) adviseOnMacro(name, arg string) string {
	if _, isParam := r.job.Params[name]; isParam {
		return fmt.Sprintf("did you mean ${param:%s}?", name)
	}
	nearest, near := typo.Nearest(name, macroNames)
	switch {
	case !near:
		return "use one of " + strings.Join(macroNames, ", ") + ", or write $${ to leave it to a shell"
	case takesArgument(nearest) && arg != "":
		return fmt.Sprintf("did you mean ${%s:%.60s}?", nearest, arg)
	case takesArgument(nearest):
		return fmt.Sprintf("did you mean ${%s:NAME}?", nearest)
	}
	return fmt.Sprintf("did you mean ${%s}?", nearest)
}
