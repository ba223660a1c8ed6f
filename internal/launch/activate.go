package launch

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"allot/internal/conda"
	"allot/internal/job"
	"allot/internal/unpack"
)

// ClearedEnvironment returns the variables from which a conda environment is activated for the steps
// with clear_env, or nil if there is no such step.
func (s Setting) ClearedEnvironment() []string {
	if !slices.ContainsFunc(s.Job.Steps, func(step job.Step) bool { return step.ClearEnv }) {
		return nil
	}
	return s.helperEnvironment(true)
}

func (s Setting) activation(archive int, step *job.Step) (changes conda.Changes, isConda bool) {
	if changes, isConda = s.Activated[archive]; isConda && step.ClearEnv {
		return *changes.Cleared, true
	}
	return changes, isConda
}

// activate sets the variables of the conda environments. As on PATH, the first archive wins. All that
// Allot and the job set comes afterwards, so that no package can raise the number of threads.
func (e environment) activate(s Setting, step *job.Step) {
	for index := range slices.Backward(s.Job.Unpacks) {
		changes, _ := s.activation(index, step)
		for _, name := range changes.Unset {
			delete(e, name)
		}
		maps.Copy(e, changes.Set)
	}
}

// addPrograms puts the activated folders on PATH, even on one that the job has set.
func (e environment) addPrograms(s Setting, step *job.Step, values *job.Values) {
	for index, archive := range slices.Backward(s.Job.Unpacks) {
		if changes, isConda := s.activation(index, step); isConda {
			e.prepend("PATH", changes.PathFirst...)
			e["PATH"] = strings.Join(append(filepath.SplitList(e["PATH"]), changes.PathLast...), string(filepath.ListSeparator))
		} else if archive.Activate {
			e.prepend("PATH", unpack.ProgramDirs(values.Dir(archive.Into))...)
		}
	}
}
