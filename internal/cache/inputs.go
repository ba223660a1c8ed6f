package cache

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"allot/internal/diskfull"
)

// Input is a path that a set-up command may read. An entry records a fingerprint of each, and serves
// only tasks for which they are the same. They are not in Key, since the command may also write to a
// path that it names, and only the build shows whether it does.
type Input struct {
	Path string
	Kind InputKind
}

// InputKind says how a set-up command names a path.
type InputKind int

// If the command changes an input of the first two kinds, it must run for every task. If it changes
// one of the other two, that is taken to be its output, such as a log.
const (
	FileInKey      InputKind = iota // by ${file:}; Key has its content too
	UnpackedFolder                  // by ${dir:}
	TaskPath                        // a file or folder in the slot or the project's folder
	HostFile                        // any other path; a folder there, such as /usr, is not read
)

// These stand in a record in place of a fingerprint.
const (
	anOutput = "output"
	unsteady = "unsteady" // it could not be read to its end
)

func (s *search) fingerprint(input Input) (string, error) {
	info, err := os.Stat(input.Path)
	if err != nil || info.IsDir() && input.Kind == HostFile {
		return "", nil
	}
	if e, found := entryAround(input.Path); found {
		r, _ := e.record()
		return fmt.Sprint("entry ", r.Built), nil
	}
	content, err := s.cache.fingerprint(input.Path, s.reading)
	if info.IsDir() {
		return content, err
	}
	// Only the owner's right to run a file counts, since the rest of its mode follows the umask.
	return fmt.Sprintf("%s %o", content, info.Mode()&0o100), err
}

func (s *search) fingerprints() ([]string, error) {
	var all []string
	for _, input := range s.Inputs {
		one, err := s.fingerprint(input)
		if errors.Is(err, ErrUnusable) || diskfull.Caused(err) || errors.Is(err, errUnread) {
			return nil, err
		} else if err != nil {
			one = unsteady
		}
		all = append(all, one)
	}
	return all, nil
}

// hasSameInputs compares the task's inputs with those of a build. ownEntry leaves out folders, in which
// the task's steps may have worked since it got the entry.
func (s *search) hasSameInputs(r record, ownEntry bool) bool {
	if r.SetupWords != s.SetupWords || len(r.Inputs) != len(s.Inputs) {
		return false
	}
	for i, then := range r.Inputs {
		if then == anOutput || ownEntry && strings.HasPrefix(then, folderPrefix) {
			continue
		}
		if now, err := s.fingerprint(s.Inputs[i]); err != nil || now != then {
			s.mustRead = s.mustRead || errors.Is(err, errUnread)
			return false
		}
	}
	return true
}

// steadyInputs takes the fingerprints from before a build, and returns those to record. It also
// reports whether they say all about the build, so that other tasks may have its entry.
func (s *search) steadyInputs(before []string) (inputs []string, shared bool, err error) {
	if inputs, err = s.fingerprints(); err != nil {
		return nil, false, err
	}
	if shared = !s.Private; !shared {
		s.warnf("no other task can share it, since `setup` may read any of the task's files; name its files with ${file:}")
	}
	for i, input := range s.Inputs {
		if inputs[i] == before[i] && inputs[i] != unsteady && !liesInChangedEntry(input.Path) {
			continue
		}
		if inputs[i] = anOutput; shared && (input.Kind == FileInKey || input.Kind == UnpackedFolder) {
			shared = false
			s.warnf("no other task can share it, since %.200q did not stay as it was; keep `setup` from writing there", input.Path)
		}
	}
	return inputs, shared, nil
}

func liesInChangedEntry(path string) bool {
	e, found := entryAround(path)
	return found && e.compare().describe() != ""
}
