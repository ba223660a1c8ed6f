package job

import (
	"cmp"
	"slices"
)

// FilePattern is one entry of "files": a file, a folder or a pattern, relative to the job's folder.
type FilePattern struct {
	Line    int // 0 if it comes from the command line
	Pattern string
}

// Input is a file that differs between workunits.
type Input struct {
	Line int
	Name string // a clean logical name
}

// Output is a file that goes back to the project.
type Output struct {
	Line     int
	Name     string // a clean logical name
	MaxSize  uint64 // 0: the job gives none
	Optional bool
}

const defaultOutputLimit = 1_000_000_000

// Limit is the most bytes that the output may have.
func (o Output) Limit() uint64 { return cmp.Or(o.MaxSize, defaultOutputLimit) }

// HasInput reports whether a clean name is one of the job's inputs.
func (j *Job) HasInput(name string) bool {
	return slices.ContainsFunc(j.Inputs, func(input Input) bool { return input.Name == name })
}

// NewOutputs lists the declared outputs that a task makes from nothing. The others are inputs that it changes.
func (j *Job) NewOutputs() (names []string) {
	for _, output := range j.Outputs {
		if !j.HasInput(output.Name) {
			names = append(names, output.Name)
		}
	}
	return names
}

// Declare adds files, inputs and outputs that a command line names.
func (j *Job) Declare(files, inputs, outputs []string) error {
	for _, pattern := range files {
		if err := CheckFilePattern(pattern); err != nil {
			return err
		}
		j.Files = append(j.Files, FilePattern{Pattern: pattern})
	}
	for _, name := range slices.Concat(inputs, outputs) {
		if err := checkTaskFile(CleanName(name)); err != nil {
			return err
		}
	}
	for _, name := range inputs {
		if name = CleanName(name); !j.HasInput(name) {
			j.Inputs = append(j.Inputs, Input{Name: name})
		}
	}
	for _, name := range outputs {
		if name = CleanName(name); !slices.ContainsFunc(j.Outputs, func(o Output) bool { return o.Name == name }) {
			j.Outputs = append(j.Outputs, Output{Name: name})
		}
	}
	return nil
}
