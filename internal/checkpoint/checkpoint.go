// Package checkpoint finds a step's checkpoint files, tells which is the newest, and notices new ones.
package checkpoint

import (
	"cmp"
	"os"
	"slices"
	"strings"
	"time"

	"allot/internal/boinc"
	"allot/internal/job"
	"allot/internal/slotnames"
	"allot/internal/wildcard"
)

// Name is one entry of checkpoint_file, with its macros expanded.
type Name struct {
	Text    string // a path, or a pattern
	pattern *wildcard.Pattern
}

// NewName expands an entry. A job.xml has no patterns.
func NewName(text job.Text, values *job.Values, format job.Format) Name {
	name := Name{Text: text.Expand(values)}
	if pattern, isPattern := wildcard.Star(text, values); isPattern && format != job.XML {
		name.pattern = &pattern
	}
	return name
}

// IsPattern reports whether the name can stand for several files.
func (n Name) IsPattern() bool { return n.pattern != nil }

// Paths returns the name itself, or the files that match it. A pattern passes over what a fresh start
// has renamed to NAME.old, and over Allot's and the client's files, among them its links to inputs.
func (n Name) Paths() (paths []string) {
	if n.pattern == nil {
		return []string{n.Text}
	}
	names, _ := n.pattern.Names() // the program cannot read such a folder either
	for _, name := range names {
		path, isSetAside := n.pattern.Path(name), strings.HasSuffix(name, ".old") && !strings.HasSuffix(n.Text, ".old")
		if top, _, _ := strings.Cut(name, "/"); !isSetAside && slotnames.Fixed(top) == slotnames.Nobody && boinc.Resolve(path) == path {
			paths = append(paths, path)
		}
	}
	return paths
}

// Paths lists the paths of all the names, each once.
func Paths(names []Name) (paths []string) {
	listed := map[string]bool{}
	for _, name := range names {
		for _, path := range name.Paths() {
			if !listed[path] {
				listed[path], paths = true, append(paths, path)
			}
		}
	}
	return paths
}

// File is a checkpoint as it was at one look.
type File struct {
	Path string
	info os.FileInfo
	rank int // of its name in the job's list
}

// Is reports whether two looks found the same file, with no write in between.
func (f File) Is(other File) bool {
	return other.info != nil && f.info.ModTime().Equal(other.info.ModTime()) && f.info.Size() == other.info.Size() && os.SameFile(f.info, other.info)
}

// A file that got its name this soon after its last write is taken to have been finished then.
const renamedWithin = time.Second

// finishedAt is the time of the last write, or of the rename that followed it. GROMACS writes a new
// checkpoint, copies the old one to NAME_prev.cpt, and only then renames the new one. By the time of
// the last write alone, the old one would be the newest.
func (f File) finishedAt() time.Time {
	written := f.info.ModTime()
	if renamed := changedAt(f.info); renamed.After(written) && renamed.Sub(written) < renamedWithin {
		return renamed
	}
	return written
}

// Find returns the checkpoints that exist, the newest first. Of two with one time, the earlier in the
// job's list is first, and within a pattern the one with the higher number.
func Find(names []Name) (files []File) {
	listed := map[string]bool{}
	for rank, name := range names {
		for _, path := range name.Paths() {
			if info, err := os.Stat(path); err == nil && !listed[path] {
				listed[path], files = true, append(files, File{path, info, rank})
			}
		}
	}
	slices.SortFunc(files, func(a, b File) int {
		return cmp.Or(b.finishedAt().Compare(a.finishedAt()), cmp.Compare(a.rank, b.rank),
			cmp.Compare(len(b.Path), len(a.Path)), cmp.Compare(b.Path, a.Path))
	})
	return files
}

// Watch notices that a checkpoint was written.
type Watch struct {
	names []Name
	seen  map[string]File
}

// NewWatch returns a watch that treats the files which exist now as old, so that only later changes count.
func NewWatch(names []Name) Watch {
	w := Watch{names: names}
	w.Changed()
	return w
}

// Changed reports whether a file has been made or written since the last call.
func (w *Watch) Changed() (changed bool) {
	if len(w.names) == 0 {
		return false
	}
	before := w.seen
	w.seen = map[string]File{}
	for _, file := range Find(w.names) {
		w.seen[file.Path], changed = file, changed || !file.Is(before[file.Path])
	}
	return changed
}
