// Package shipment works out which files travel with a job, and which of them the client must copy into
// the slot. Without <copy_file/> the slot gets only a link, a line of text that only Allot follows.
package shipment

import (
	"fmt"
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

func (s *Shipment) isOutput(name string) bool {
	return slices.ContainsFunc(s.Outputs, func(o Output) bool { return o.Name == name })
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
