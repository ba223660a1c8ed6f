package launch

import (
	"path/filepath"

	"allot/internal/fspath"
	"allot/internal/inputs"
	"allot/internal/job"
	"allot/internal/wildcard"
)

// Inputs says where the files of a step with inputs are.
func (s Setting) Inputs(index int) inputs.Source {
	workers := s.Job.Steps[index].Workers
	pattern := wildcard.Shell(workers.Inputs, s.Values(NoStep))
	pattern.Folder = filepath.Clean(s.throughCache(pattern.Folder+"/", fspath.Exists))
	return inputs.Source{Pattern: pattern, JobFile: s.Job.File, Workers: workers, Values: s.Values(index), Task: s.Names(len(s.Job.Unpacks))}
}

// SetInput fills in the macros of a unit's file, which may be the client's link to one.
func SetInput(values *job.Values, path string) {
	values.Input, values.InputName, values.ListedInput = asArgument(values.File(path)), inputs.NameOf(path), path
}
