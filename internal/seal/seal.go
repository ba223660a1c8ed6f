// Package seal records what a sandboxed task was when the client handed it over: its job, and the files that its
// links led to. Steps can rewrite all of that in the slot, so the record is kept where they cannot write.
//
// It also moves the task's outputs. No sandbox can let a step make one file in the project's folder and no other.
// So while the task runs, the links to its outputs lead into the slot.
package seal

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"allot/internal/atomicfile"
	"allot/internal/boinc"
	"allot/internal/fspath"
	"allot/internal/job"
	"allot/internal/slotnames"
	"allot/internal/terms"
	"allot/internal/textfile"
)

const (
	version = 1
	// Dir is in the project's folder, and has a seal for each slot. One stays until the next task replaces it, since
	// only the client knows for certain that it will not start a task again.
	Dir = "allot_seals"
)

// Seal is never changed, so any goroutine may use it. It is for the current folder.
type Seal struct {
	record
	folders terms.Folders
}

type record struct {
	Version int      `json:"version"`
	Task    string   `json:"task"`
	Job     string   `json:"job"`
	Inputs  []string `json:"inputs"` // paths in the project's folder
	Outputs []output `json:"outputs"`
}

type output struct {
	Name string `json:"name"` // of the link in the slot
	File string `json:"file"` // in the project's folder
}

// Applies reports whether a task has links of the client's.
func Applies(t *terms.Terms) bool { return t.Folders.Reused && t.Folders.Project != "" }

func pathIn(folders terms.Folders) string {
	return filepath.Join(folders.Project, Dir, "slot_"+filepath.Base(folders.Slot)+".json")
}

// fingerprint covers only the job's file, since a step cannot change the command line. Nor can it change a file in the
// project's folder, so the name of such a file is enough.
func fingerprint(j *job.Job, folders terms.Folders) string {
	path := followed(boinc.Resolve(j.File))
	if filepath.Dir(path) == followed(folders.Project) {
		return j.File + " " + filepath.Base(path)
	}
	text, _ := textfile.ReadUpTo(path, textfile.MaxTyped) // it has just been read as the job
	return fmt.Sprintf("%s %x", j.File, sha256.Sum256(text))
}

// followed returns the real, absolute path of a file that need not exist.
func followed(path string) string {
	if !filepath.IsAbs(path) {
		dir, _ := os.Getwd()
		path = dir + "/" + path
	}
	return slotnames.FollowAbsolute(path)
}

// Load returns the task's seal, or nil if it has none. One that a power cut has damaged counts as none.
func Load(j *job.Job, t *terms.Terms) (*Seal, error) {
	s := &Seal{folders: t.Folders}
	data, err := os.ReadFile(pathIn(t.Folders))
	switch {
	case err != nil || json.Unmarshal(data, &s.record) != nil || s.Task != t.Name.Task:
		return nil, nil
	case s.Version != version:
		return nil, fmt.Errorf("%s is from a later Allot; put that one back into the app version", pathIn(t.Folders))
	case s.Job != fingerprint(j, t.Folders):
		return nil, errors.New("the job is not the one that this task began with in the sandbox, and a step may have replaced it; " +
			"this task cannot go on, and the project will send its work out again")
	}
	return s, nil
}

// Make seals a task from the links in its slot.
func Make(j *job.Job, t *terms.Terms, names slotnames.Task) (*Seal, error) {
	s, rule := &Seal{record{Version: version, Task: t.Name.Task, Job: fingerprint(j, t.Folders)}, t.Folders}, slotnames.New(names)
	_ = filepath.WalkDir(".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
		case entry.IsDir() && slotnames.Fixed(name) == slotnames.Allot:
			return fs.SkipDir
		case entry.IsDir():
		case rule.IsOutputLink(name):
			s.addOutput(name, rule.Follow(boinc.Resolve(name)))
		default:
			s.addInput(name, rule)
		}
		return nil
	})
	return s, s.save()
}

func (s *Seal) save() error {
	data, _ := json.Marshal(s.record) // cannot fail for plain fields
	path := pathIn(s.folders)
	err := os.MkdirAll(filepath.Dir(path), 0o775)
	if err == nil {
		err = atomicfile.Replace(path, data)
	}
	if err != nil {
		return fmt.Errorf("cannot write the sandbox's record: %w", err)
	}
	return nil
}

// addInput takes a link that leads into the project's folder, whether or not the file there is itself a link.
func (s *Seal) addInput(name string, rule *slotnames.Rule) {
	target, err := os.Readlink(name)
	if err != nil {
		target = boinc.Resolve(name)
	} else if !filepath.IsAbs(target) {
		target = filepath.Join(filepath.Dir(name), target)
	}
	if file, ok := fspath.NameIn(rule.Follow(s.folders.Project), rule.Place(target)); ok && file != "." {
		s.Inputs = append(s.Inputs, file)
	}
}

// addOutput does not trust a link that already leads into the slot, since a step may have made it. Such a link must
// not name a file that exists in the project's folder.
func (s *Seal) addOutput(name, target string) {
	o := output{name, filepath.Base(target)}
	if _, err := os.Lstat(s.final(o)); err != nil || target != o.staged() {
		s.Outputs = append(s.Outputs, o)
	}
}

// Readable lists the files in the project's folder that are the task's to read.
func (s *Seal) Readable() (paths []string) {
	for _, name := range s.Inputs {
		paths = append(paths, filepath.Join(s.folders.Project, name))
	}
	return paths
}

// Project is the project's folder.
func (s *Seal) Project() string { return s.folders.Project }

// Delivered lists where the outputs are once they have been handed to the client.
func (s *Seal) Delivered() (paths []string) {
	for _, o := range s.Outputs {
		paths = append(paths, s.final(o))
	}
	return paths
}
