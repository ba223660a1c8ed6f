package shipment

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"allot/internal/fspath"
	"allot/internal/job"
	"allot/internal/wildcard"
)

// addListed adds what the key "files" matches.
func (l *lister) addListed() error {
	for _, entry := range l.Job.Files {
		pattern, matchesAny := job.CleanName(entry.Pattern), false
		for _, folder := range []string{l.Folder, filepath.Join(l.Folder, l.Platform.Name)} {
			if _, err := os.Stat(folder); err != nil || folder != l.Folder && !filepath.IsLocal(pattern) {
				break
			}
			paths, err := l.matches(folder, job.Literal(pattern))
			if err != nil {
				return fmt.Errorf("%s: cannot list %.200q: %w", l.at(entry.Line), entry.Pattern, err)
			}
			for _, source := range paths {
				if err := l.addTree(nameInSlot(folder, source), source, entry, 0); err != nil {
					return err
				}
			}
			matchesAny = matchesAny || len(paths) > 0
		}
		if !matchesAny {
			l.Problems = append(l.Problems, fmt.Errorf("%s: files: %.200q matches nothing in %s; correct the name and its letter case, or remove it",
				l.at(entry.Line), entry.Pattern, l.Folder))
		}
	}
	return nil
}

// matches returns the paths that a pattern matches. A relative one starts at folder.
func (l *lister) matches(folder string, text job.Text) (paths []string, err error) {
	pattern := wildcard.Shell(text, namesInSlot(l.Job))
	if !filepath.IsAbs(pattern.Folder) {
		pattern.Folder = filepath.Join(folder, pattern.Folder)
	}
	if text == "." {
		return []string{pattern.Folder}, nil
	}
	names, err := pattern.Names()
	for _, name := range names {
		paths = append(paths, pattern.Path(name))
	}
	return paths, err
}

// nameInSlot keeps a path that is inside the job's folder. Any other lands at the top of the slot, as with cp -r.
func nameInSlot(folder, source string) string {
	if name, ok := fspath.NameIn(folder, source); ok {
		return filepath.ToSlash(name)
	}
	return filepath.Base(source)
}

// deepestFolder ends a walk through links that form a loop.
const deepestFolder = 16

// addTree adds a file, or all the files in a folder. It passes over what belongs to the desk alone.
func (l *lister) addTree(name, source string, entry job.FilePattern, depth int) error {
	isSpelledOut := name == job.CleanName(entry.Pattern)
	file, isFile := describe(name, source)
	switch {
	case source == filepath.Join(l.Folder, filepath.Base(l.Job.File)):
		return nil
	case isSpelledOut && (l.Job.HasInput(name) || l.isOutput(name)):
		return fmt.Errorf("%s: %.200q is an input or an output, so it is no file of the app; remove it from files", l.at(entry.Line), name)
	case !isSpelledOut && (l.BelongsToTask(name) || l.isUnpackedInto(name) || IsPlatform(name) || isLitter(source)):
		return nil
	case isFile:
		return l.addFile(file, entry.Line)
	case depth > deepestFolder:
		return fmt.Errorf("%s: %.200q is more than %d folders deep; check for a link that leads back", l.at(entry.Line), source, deepestFolder)
	}
	children, err := os.ReadDir(source)
	if err != nil {
		return fmt.Errorf("%s: cannot ship %.200q, which is no file or folder that can be read: %w", l.at(entry.Line), name, err)
	}
	for _, child := range children {
		if strings.HasPrefix(child.Name(), ".") {
			continue
		}
		if err := l.addTree(path.Join(name, child.Name()), filepath.Join(source, child.Name()), entry, depth+1); err != nil {
			return err
		}
	}
	return nil
}

func (l *lister) addFile(file File, line int) error {
	if forPlatform, _ := l.locate(file.Name); forPlatform.ForPlatform {
		file = forPlatform
	}
	if other := l.app[file.Name]; other != nil && other.Physical != "" {
		return nil
	} else if other != nil && other.Source != file.Source {
		return fmt.Errorf("%s: %.200q and %.200q would both be %.200q in the slot; rename one, or leave it out", l.at(line), other.Source, file.Source, file.Name)
	}
	l.app[file.Name] = &file
	if len(l.app) >= MostAppFiles { // the job is one more
		return fmt.Errorf("%s: the app has more than %d files, which a BOINC server cannot describe; put them in one archive, and [[unpack]] that", l.at(line), MostAppFiles)
	}
	return nil
}

// isUnpackedInto reports whether a name lies in the folder of one of the job's archives.
func (l *lister) isUnpackedInto(name string) bool {
	return slices.ContainsFunc(l.Job.Unpacks, func(u job.Unpack) bool { return strings.HasPrefix(name+"/", u.Into+"/") })
}
