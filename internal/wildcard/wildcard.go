// Package wildcard finds the files that a job names by a pattern.
package wildcard

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path"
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

// Shell reads a pattern with *, ?, [a-z] and [!a-z].
func Shell(text job.Text, values *job.Values) Pattern {
	return split(strings.ReplaceAll(expand(text, values), "[!", "[^"))
}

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
	return Pattern{Folder: filepath.Clean(asPlain.Replace(marked[:cut])), rest: path.Clean(asEscaped.Replace(marked[cut:]))}
}

// mostNames bounds the memory that a pattern can take, since links between folders can multiply a few files
// without end. It leaves room for names that a queue does not count as inputs, such as folders.
const mostNames = 2 * job.MaxInputs

// ErrTooMany is the error of Names for a pattern that matches too much to list.
var ErrTooMany = errors.New("it matches more than 2,000,000 names")

// Names returns what matches, relative to the folder, with / between names, and sorted by bytes. If a
// folder cannot be read, it returns the other matches with that error.
func (p Pattern) Names() (names []string, err error) {
	names = []string{""}
	for part := range strings.SplitSeq(p.rest, "/") {
		folders := names
		names = nil
		for _, folder := range folders {
			entries, readErr := os.ReadDir(p.Path(folder))
			if readErr != nil && (errors.Is(readErr, fs.ErrPermission) || isFolder(p.Path(folder))) {
				err = cmp.Or(err, readErr)
			}
			for _, entry := range entries {
				if matches(part, entry.Name()) {
					names = append(names, path.Join(folder, entry.Name()))
				}
			}
			if len(names) > mostNames {
				return nil, ErrTooMany
			}
		}
	}
	slices.Sort(names)
	return names, err
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// matches is for one name of a path. As in a shell, a wildcard passes over names that begin with a dot,
// such as the ._NAME files in an archive from a Mac.
func matches(part, name string) bool {
	matched, _ := path.Match(part, name) // the job's reader has checked the pattern
	return matched && (!strings.HasPrefix(name, ".") || strings.HasPrefix(part, "."))
}

// Matches reports whether a file would be among the names. Its path must start where the folder's does.
func (p Pattern) Matches(file string) bool {
	name, err := filepath.Rel(p.Folder, file)
	return err == nil && slices.EqualFunc(strings.Split(p.rest, "/"), strings.Split(filepath.ToSlash(name), "/"), matches)
}

// Deeper returns the pattern that looks one level of folders further down.
func (p Pattern) Deeper() Pattern { return Pattern{p.Folder, "*/" + p.rest} }

// Path returns the path of one of the names.
func (p Pattern) Path(name string) string { return filepath.Join(p.Folder, name) }

// Ending returns the pattern for the names in a folder that end in this way.
func Ending(folder, ending string) Pattern { return Pattern{folder, "*" + ending} }
