package archives

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"allot/internal/cache"
	"allot/internal/lazy"
	"allot/internal/terms"
)

// setupInputs collects the paths that a set-up command names, and so may read. It reads none of them.
type setupInputs struct {
	folders  terms.Folders
	inputs   []cache.Input
	unlisted bool // it may read any file in the slot or the project's folder, and those differ with each task
}

// addFile keeps a file that is named twice, as the key of the first release does.
func (s *setupInputs) addFile(path string) {
	s.inputs = append(s.inputs, cache.Input{Path: path, Kind: cache.FileInKey})
}

// addUnpacked leaves an archive that went into the slot itself to addPathsIn, which sees the name that follows.
func (s *setupInputs) addUnpacked(dir string) {
	if dir != s.folders.Slot {
		s.addOnce(dir, cache.UnpackedFolder)
	}
}

// addProgram adds the program that a bare name finds on searchPath. One in the archive would be found
// first, and then this input does no harm.
func (s *setupInputs) addProgram(name, searchPath string) {
	if filepath.Base(name) != name {
		return
	}
	for _, dir := range filepath.SplitList(searchPath) {
		if path, err := exec.LookPath(filepath.Join(dir, name)); err == nil && filepath.IsAbs(path) {
			s.addOnce(path, cache.HostFile)
			return
		}
	}
}

// These end a path in the text of a shell script, in an option or in a list of folders.
const (
	quotes     = "\"'`"
	delimiters = quotes + " \t\r\n;|&<>(),=" + string(filepath.ListSeparator)
)

// addPathsIn adds the absolute paths in a word of the command, or in a variable. The word may be a
// script, and then it is not certain where a path ends. So each likely end is tried: a path at which
// there is nothing does no harm.
func (s *setupInputs) addPathsIn(text string) {
	for start := range text {
		rest := text[start:]
		// The names of the task's own folders may hold any character.
		known := max(folderAtStart(rest, s.folders.Slot), folderAtStart(rest, s.folders.Project))
		afterDelimiter := start == 0 || strings.Contains(delimiters, text[start-1:start])
		if isPath := known > 0 || afterDelimiter && filepath.IsAbs(rest); !isPath {
			continue
		}
		path := cutAt(rest, known, delimiters)
		// With a wildcard or a shell's variable, it may be anything in the folder before that.
		if wild := strings.IndexAny(path[known:], "*?[{$%"); wild >= 0 {
			dir := filepath.Dir(path[:known+wild])
			s.addPath(dir)
			s.unlisted = s.unlisted || dir == s.folders.Project
		}
		s.addPath(filepath.Clean(path))
		// A path may hold spaces if it is in quotes, or is the whole word, or the value of an option.
		if before := text[:start]; !strings.ContainsAny(before, " \t\n/") || strings.Contains(quotes, before[start-1:]) {
			s.addPath(filepath.Clean(cutAt(rest, known, quotes+"\n")))
		}
	}
}

// cutAt ends text before the first of chars that comes after its first skip bytes.
func cutAt(text string, skip int, chars string) string {
	if end := strings.IndexAny(text[skip:], chars); end >= 0 {
		return text[:skip+end]
	}
	return text
}

// folderAtStart returns the length of dir if text begins with that folder, and otherwise 0.
func folderAtStart(text, dir string) int {
	rest, found := strings.CutPrefix(text, dir)
	if !found || filepath.Dir(dir) == dir || rest != "" && !os.IsPathSeparator(rest[0]) && !strings.Contains(delimiters, rest[:1]) {
		return 0
	}
	return len(dir)
}

// processOwnPath matches paths that lead to another file in each process, such as its log.
var processOwnPath = lazy.Regexp(`^/(dev/(stdin|stdout|stderr|fd)|proc)(/|$)`)

func (s *setupInputs) addPath(path string) {
	switch {
	case path == s.folders.Slot:
		s.unlisted = true
	case path == s.folders.Project: // it holds the files of all tasks, and BOINC never changes what a name there stands for
		s.addOnce(path, cache.HostFile)
	case processOwnPath().MatchString(path):
	case folderAtStart(path, s.folders.Slot) > 0 || folderAtStart(path, s.folders.Project) > 0:
		s.addOnce(path, cache.TaskPath)
	default:
		s.addOnce(path, cache.HostFile)
	}
}

func (s *setupInputs) addOnce(path string, kind cache.InputKind) {
	if !slices.ContainsFunc(s.inputs, func(input cache.Input) bool { return input.Path == path }) {
		s.inputs = append(s.inputs, cache.Input{Path: path, Kind: kind})
	}
}
