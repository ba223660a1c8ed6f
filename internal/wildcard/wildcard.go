// Package wildcard finds the files that a job names by a pattern.
package wildcard

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"allot/internal/job"
)

// Pattern is a job's pattern with its macros expanded.
type Pattern struct {
	// Folder is the part before the first name with a wildcard. It is absolute, or relative to the current folder.
	Folder string
	rest   string // in the syntax of path.Match
}

// No path holds a NUL, so one can mark a character that is not to act as a wildcard.
var (
	markAll   = strings.NewReplacer("*", "\x001", "?", "\x002", "[", "\x003", `\`, "\x004")
	markOther = strings.NewReplacer("?", "\x002", "[", "\x003", `\`, "\x004")
	asPlain   = strings.NewReplacer("\x001", "*", "\x002", "?", "\x003", "[", "\x004", `\`)
	asEscaped = strings.NewReplacer("\x001", `\*`, "\x002", `\?`, "\x003", `\[`, "\x004", `\\`)
)

// Shell reads a pattern with *, ? and [a-z].
func Shell(text job.Text, values *job.Values) Pattern { return split(expand(text, values)) }

// Star reads a name in which only * is a wildcard, and reports whether it has one.
func Star(text job.Text, values *job.Values) (_ Pattern, isPattern bool) {
	marked := markOther.Replace(expand(text, values))
	return split(marked), strings.Contains(marked, "*")
}

func expand(text job.Text, values *job.Values) string {
	return filepath.ToSlash(text.ExpandPattern(values, func(path string) string { return markAll.Replace(filepath.ToSlash(path)) }))
}

func split(marked string) Pattern {
	fixed := marked
	if first := strings.IndexAny(marked, "*?["); first >= 0 {
		fixed = marked[:first]
	}
	cut := strings.LastIndexByte(fixed, '/') + 1
	return Pattern{Folder: filepath.Clean(asPlain.Replace(marked[:cut])), rest: asEscaped.Replace(marked[cut:])}
}

// Names returns what matches, relative to the folder, with / between names, and sorted by bytes. As in a
// shell, a wildcard passes over names that begin with a dot, such as the ._NAME files in an archive from a Mac.
func (p Pattern) Names() []string {
	names, _ := fs.Glob(os.DirFS(p.Folder), p.rest) // the job's reader has checked the pattern
	parts := strings.Split(p.rest, "/")
	names = slices.DeleteFunc(names, func(name string) bool {
		for i, part := range strings.Split(name, "/") {
			if strings.HasPrefix(part, ".") && !strings.HasPrefix(parts[min(i, len(parts)-1)], ".") {
				return true
			}
		}
		return false
	})
	slices.Sort(names)
	return names
}

// Path returns the path of one of the names.
func (p Pattern) Path(name string) string { return filepath.Join(p.Folder, name) }

// Ending returns the pattern for the names in a folder that end in this way.
func Ending(folder, ending string) Pattern { return Pattern{folder, "*" + ending} }
