// Package shipment works out which files travel with a job, and which of them the client must copy into
// the slot. Without <copy_file/> the slot gets only a link, a line of text that only Allot follows.
package shipment

import (
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"allot/internal/job"
	"allot/internal/slotnames"
)

// File is a file that goes from the project to the task.
type File struct {
	Name       string // the logical name
	Source     string // where it is on this host; empty for an input with no sample
	Size       uint64
	Executable bool
	Copy       bool // the slot gets a copy, and not a link
	IsProgram  bool // a command begins with it
	// ForPlatform says that it comes from the folder for one platform, beside the job.
	ForPlatform bool
	// Physical is its name in the version.xml beside the job, which then also decides Copy.
	Physical string
}

// Output is a file that goes back.
type Output struct {
	job.Output
	Copy bool // it is written in the slot, and the client moves it when the task ends
}

// Shipment is the files of a job on one platform.
type Shipment struct {
	Job      *job.Job
	Platform Platform
	Folder   string // the job's
	App      []File // the job itself, and then the others by name
	Inputs   []File
	Outputs  []Output

	// VersionFlags are those of the version.xml beside the job, such as "beta".
	VersionFlags []string

	// Problems would make every task fail, as a file does that is neither there nor declared.
	Problems []error
	Warnings []string

	mentions []mention
	images   []Image // see Images
}

// MostAppFiles keeps a version's description, with a signature for each file, within the server's 256 KiB.
const MostAppFiles = 200

// List finds the files beside the job. A file in the folder with the platform's name takes the place of the one beside the job.
func List(j *job.Job, p Platform) (*Shipment, error) {
	folder, err := filepath.Abs(filepath.Dir(j.File))
	if err != nil {
		return nil, err
	}
	l := &lister{Shipment: &Shipment{Job: j, Platform: p, Folder: folder, mentions: mentionsOf(j)}, app: map[string]*File{}}
	l.listOutputs()
	for _, list := range []func() error{l.addExistingVersion, l.addListed, l.addMentioned, l.addQueueInputs} {
		if err := list(); err != nil {
			l.Problems = append(l.Problems, err)
			break
		}
	}
	l.finish()
	if err := l.checkNames(); err != nil {
		l.Problems = append(l.Problems, err)
	}
	return l.Shipment, nil
}

// JobName is the logical name under which the task finds its job.
func JobName(j *job.Job) string {
	if j.Format == job.XML {
		return "job.xml"
	}
	return "job.toml"
}

// Incoming lists the app's files and the inputs.
func (s *Shipment) Incoming() []File { return slices.Concat(s.App, s.Inputs) }

// Find returns the incoming file with this logical name.
func (s *Shipment) Find(name string) (File, bool) {
	name = job.CleanName(name)
	for _, file := range s.Incoming() {
		if file.Name == name {
			return file, true
		}
	}
	return File{}, false
}

// Names lists the logical names of all the files, outputs too.
func (s *Shipment) Names() (names []string) {
	for _, file := range s.Incoming() {
		names = append(names, file.Name)
	}
	for _, output := range s.Outputs {
		names = append(names, output.Name)
	}
	return names
}

// UnshippedPrograms lists the commands' programs that are no file of the app, and run in no image. They come from an archive or the host.
func (s *Shipment) UnshippedPrograms() (names []string) {
	for _, m := range s.mentions {
		if _, isShipped := s.Find(m.name); m.role == program && !m.inImage && !isShipped && !slices.Contains(names, m.name) {
			names = append(names, m.name)
		}
	}
	return names
}

// checkNames refuses a name that BOINC could not deliver.
func (s *Shipment) checkNames() error {
	for _, name := range s.Names() {
		if err := job.CheckLogicalName(name); err != nil {
			return fmt.Errorf("%s: %w", s.Job.File, err)
		}
		// The project may want the list of failed units.
		if owner := slotnames.Fixed(name); name == "stderr.txt" || owner != slotnames.Nobody && name != "allot_failed.txt" {
			return fmt.Errorf("%s: %q is the name of a file that BOINC or Allot keeps in the slot; choose another", s.Job.File, name)
		}
	}
	return nil
}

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

func (s *Shipment) isOutput(name string) bool {
	return slices.ContainsFunc(s.Outputs, func(o Output) bool { return o.Name == name })
}

func (l *lister) isMentioned(name string, as ...role) bool {
	return slices.ContainsFunc(l.mentions, func(m mention) bool { return m.name == name && slices.Contains(as, m.role) })
}

// BelongsToTask reports whether a name is no file of the app, even if a run at the desk has left such a file.
func (s *Shipment) BelongsToTask(name string) bool {
	top, _, _ := strings.Cut(name, "/")
	isWritten := slices.ContainsFunc(s.mentions, func(m mention) bool {
		matches, _ := path.Match(m.name, name) // a checkpoint_file may be a pattern
		return m.role == written && (matches || m.name == name)
	})
	return isWritten || s.Job.HasInput(name) || s.isOutput(name) || name == JobName(s.Job) || slotnames.Fixed(top) != slotnames.Nobody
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
