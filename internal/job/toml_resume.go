package job

import (
	"slices"
	"strings"

	"allot/internal/lazy"
	"allot/internal/tomlfile"
	"allot/internal/typo"
)

// stopSignals are those that programs take as a request to save.
var stopSignals = []string{"TERM", "INT", "HUP", "QUIT", "USR1", "USR2", "ALRM", "XCPU"}

var mpiLauncher = lazy.Regexp(`(^|/)(mpirun|mpiexec)[^/]*$`)

// readResume reads how the step is stopped, and how it goes on.
func (r *reader) readResume(s *Step, t tomlfile.Table) {
	assign(&s.StopSignal, t.Get("stop_signal"), r.stopSignal)
	assign(&s.Launcher, t.Get("launcher"), r.flag)
	if v := t.Get("checkpoint_file"); v.Exists() {
		s.CheckpointFile, s.MoreCheckpointFiles = r.checkpointFiles(v)
	}
	assign(&s.CheckpointTiedToGPU, t.Get("checkpoint_portable"), r.opposite)
	assign(&s.ResumeCommand, t.Get("resume_command"), r.command(resumeScope))
}

func (r *reader) stopSignal(v tomlfile.Value) string {
	if _, isText := v.Raw().(string); !isText {
		v.Fail(`stop_signal takes a signal's name in quotes; give one such as "USR1"`)
	}
	name := strings.TrimPrefix(strings.ToUpper(strings.TrimSpace(r.name(v))), "SIG")
	switch {
	case name == "TERM":
		return ""
	case name == "KILL" || name == "STOP":
		v.Fail("no program can catch SIG%s, so none can save on it; use one of %s", name, strings.Join(stopSignals, ", "))
	case !slices.Contains(stopSignals, name):
		v.Fail("stop_signal cannot be %.60q; %s", name, typo.Suggest(name, stopSignals))
	}
	return name
}

func (r *reader) checkpointFiles(v tomlfile.Value) (first Text, more []Text) {
	items := []tomlfile.Value{v}
	if _, isList := v.Raw().([]any); isList {
		items = v.List(maxCheckpointNames)
	}
	if len(items) == 0 {
		v.Fail(`checkpoint_file lists no file; give names such as ["a.rst", "b.rst"], or leave it out`)
		return "", nil
	}
	var names []Text
	for _, item := range items {
		name := r.path(stepScope)(item)
		if strings.Trim(string(name), `*./\`) == "" && hasWildcard(name) {
			item.Fail(`checkpoint_file = %.60q would take every file for a checkpoint; give a part of the name too, as in "state_*.cpt"`, name)
		}
		if strings.Contains(string(name), "**") {
			item.Fail(`checkpoint_file does not search folders to any depth with **; write a * for each level, as in "*/state.cpt"`)
		} else if strings.ContainsAny(string(name), "?[") {
			item.Warn("only * is a wildcard in checkpoint_file, so %.60q must have its ? or [ in the file's name; use *", name)
		}
		names = append(names, name)
	}
	return names[0], append(more, names[1:]...)
}

func hasWildcard(name Text) bool { return strings.Contains(string(name), "*") }

func (r *reader) checkResume(s *Step, tables layers) {
	if s.IsQueue() {
		tables.refuse("is for a main program, and a queue has none; remove it, since a queue resumes with its unfinished units", "resume_command")
	}
	if s.CheckpointFile == "" {
		tables.refuse(`needs a checkpoint to resume from; add a line such as checkpoint_file = "state.cpt"`, "resume_command")
	}
	if s.CheckpointTiedToGPU && s.CheckpointFile == "" {
		tables.refuse(`needs the file to discard on another card; add a line such as checkpoint_file = "checkpoint"`, "checkpoint_portable")
	}
	for _, source := range []struct {
		name Text
		what string
	}{{s.ProgressFile, "file"}, {s.ProgressLog, "log"}} {
		if source.name != "" && slices.Contains(s.CheckpointFiles(), source.name) {
			tables.get("checkpoint_file").Warn("checkpoint_file is also the progress %s, so each report of progress counts as saved work", source.what)
		}
	}
	r.checkOwnCheckpoints(s, tables)
	if i := slices.IndexFunc(s.ResumeCommand, func(word Text) bool { return hasWildcard(word) && slices.Contains(s.CheckpointFiles(), word) }); i >= 0 {
		tables.get("resume_command").Warn("no shell runs resume_command, so %.60q stays as it is; write ${checkpoint} for the newest file", s.ResumeCommand[i])
	}
	if s.CheckpointFile != "" && !s.IsQueue() && !tables.get("launcher").Exists() && r.platform.system != "windows" && mpiLauncher().MatchString(string(s.Command[0])) {
		tables.get("command").Warn("%.60s kills its ranks before they can save on a signal; add launcher = true", s.Command[0])
	}
	if len(s.ResumeCommand) > 0 && tables.lastWith("command") > tables.lastWith("resume_command") {
		tables.get("command").Warn("this command replaces the step's, but the resume_command of line %d stays; give this table its own",
			tables.get("resume_command").Line)
	}
}
