package shipment

import (
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"

	"allot/internal/job"
)

// lister builds a Shipment.
type lister struct {
	*Shipment
	app     map[string]*File
	brought map[string]bool // see broughtByArchives
}

func (l *lister) at(line int) string {
	if line == 0 {
		return l.Job.File
	}
	return fmt.Sprintf("%s:%d", l.Job.File, line)
}

func (l *lister) warn(line int, format string, args ...any) {
	if text := l.at(line) + ": " + fmt.Sprintf(format, args...); !slices.Contains(l.Warnings, text) {
		l.Warnings = append(l.Warnings, text)
	}
}

// listOutputs leaves a program's output in the slot, where it has the same name as at the desk. The target of
// a link would have no extension, and many programs choose a format by that.
func (l *lister) listOutputs() {
	for _, output := range l.Job.Outputs {
		l.Outputs = append(l.Outputs, Output{Output: output, Copy: true})
	}
	link := func(name string) {
		name = job.CleanName(name)
		if !l.isOutput(name) {
			l.Outputs = append(l.Outputs, Output{Output: job.Output{Name: name}})
		}
		l.Outputs[slices.IndexFunc(l.Outputs, func(o Output) bool { return o.Name == name })].Copy = l.Job.HasInput(name)
	}
	if zip := l.Job.Zip; zip != nil {
		link(zip.Archive)
	}
	for _, step := range l.Job.Steps {
		for _, name := range step.Uploads { // the client uploads early only from the project's folder
			link(name)
		}
	}
}

func (l *lister) isMentioned(name string, as ...role) bool {
	return slices.ContainsFunc(l.mentions, func(m mention) bool { return m.name == name && slices.Contains(as, m.role) })
}

// locate returns the file for a logical name, if there is one beside the job.
func (l *lister) locate(name string) (File, bool) {
	if file, found := describe(name, filepath.Join(l.Folder, l.Platform.Name, name)); found {
		file.ForPlatform = true
		return file, true
	}
	return describe(name, filepath.Join(l.Folder, name))
}

func describe(name, source string) (File, bool) {
	info, err := os.Stat(source)
	if err != nil || !info.Mode().IsRegular() {
		return File{Name: name}, false
	}
	return File{Name: name, Source: source, Size: uint64(info.Size()), Executable: info.Mode()&0o100 != 0}, true
}

// finish decides what is copied, and puts the lists in order.
func (l *lister) finish() {
	self, _ := describe(JobName(l.Job), filepath.Join(l.Folder, filepath.Base(l.Job.File)))
	self.Executable = false
	l.App = []File{self}
	for _, name := range slices.Sorted(maps.Keys(l.app)) {
		l.App = append(l.App, l.withRole(*l.app[name]))
	}
	for _, input := range l.Job.Inputs {
		sample, _ := l.locate(input.Name)
		sample = l.withRole(sample)
		sample.Executable = false // a template has no way to say so
		l.Inputs = append(l.Inputs, sample)
	}
}

// withRole links a file only if Allot is the one to open it, or to find its path, wherever the job names it.
func (l *lister) withRole(file File) File {
	name := file.Name
	file.IsProgram = l.isMentioned(name, program)
	if file.Physical != "" {
		return file
	}
	file.Executable = file.Executable || file.IsProgram // a folder that came from Windows or from a zip has no modes
	onlyThroughAllot := (l.isMentioned(name, resolved, archive, program) || l.isQueueInput(name)) && !l.isMentioned(name, word, written)
	// A program looks for its modules and libraries in its own folder, which for a link is the project's.
	needsNeighbours := (file.IsProgram || isScript(name)) && len(l.Job.Files) > 0
	// "files" is for what programs open by themselves, so an entry there asks for a copy.
	isListed := slices.ContainsFunc(l.Job.Files, func(entry job.FilePattern) bool {
		matches, _ := path.Match(job.CleanName(entry.Pattern), name)
		return job.CleanName(entry.Pattern) == name || matches && l.isQueueInput(name)
	})
	file.Copy = !onlyThroughAllot || needsNeighbours || isListed && !l.isMentioned(name, archive) || l.isOutput(name)
	return file
}
