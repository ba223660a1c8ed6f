package cli

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"allot/internal/boinc"
	"allot/internal/fspath"
	"allot/internal/inputs"
	"allot/internal/job"
	"allot/internal/launch"
	"allot/internal/plural"
	"allot/internal/terms"
	"allot/internal/unpack"
	"allot/wrapper"
)

// findInputs lists the inputs of a step that are there now. They need not be: a workunit, an archive or an earlier step may bring them.
func findInputs(setup *wrapper.Setup, index int) (paths []string, warning string, err error) {
	j := setup.Job
	if !j.Steps[index].HasInputs() {
		return nil, "", nil
	}
	values := setup.Values(launch.NoStep)
	given := terms.Terms{Folders: terms.Folders{Slot: values.Slot, Project: values.ProjectDir}}
	source := launch.Setting{Job: j, Terms: &given, Plan: setup.Plan}.Inputs(index)
	names, err := source.List()
	if _, none := errors.AsType[inputs.NoMatchError](err); none {
		return nil, warnOfNoInputs(j, index, source, err), nil
	}
	for _, name := range names {
		paths = append(paths, source.Path(name))
	}
	return paths, "", err
}

// warnOfNoInputs returns "" if an earlier step or an archive may yet bring the files.
func warnOfNoInputs(j *job.Job, index int, source inputs.Source, noMatch error) string {
	if j.TasksAmong(index) > 0 {
		return ""
	}
	warning, slot := noMatch.Error(), terms.Folders{Slot: source.Values.Slot}
	source.Folder = slot.Absolute(source.Folder)
	for _, u := range j.Unpacks {
		into, name, example := slot.Absolute(u.Into), u.Archive.Expand(source.Values), ""
		if u.Image || !overlap(source.Folder, into) {
			continue
		}
		if len(u.Setup) > 0 { // it may make the files
			return ""
		}
		found, err := unpack.Holds(boinc.Resolve(name), func(entry string) bool {
			example = filepath.Join(u.Into, strings.ReplaceAll(entry, `\`, "/"))
			return source.Matches(slot.Absolute(example))
		})
		if found || err != nil {
			return ""
		}
		warning = source.Errorf("matches no file that %s brings, such as %.200q; correct the pattern, or `into`", name, example).Error()
	}
	return warning + "; the task would fail in this folder"
}

// overlap reports whether one of two folders holds the other.
func overlap(a, b string) bool {
	_, aHoldsB := fspath.NameIn(a, b)
	_, bHoldsA := fspath.NameIn(b, a)
	return aHoldsB || bHoldsA
}

// warnOfMaxFailed returns a warning if a queue would succeed even though every unit fails.
func warnOfMaxFailed(j *job.Job, index int, view stepView) string {
	if view.Units == 0 || view.MaxFailed < view.Units {
		return ""
	}
	return fmt.Sprintf("%s has %s and max_failed = %d, so it succeeds even if every unit fails; lower max_failed",
		j.StepLabel(index), plural.Of(view.Units, "unit"), view.MaxFailed)
}
