package cache

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/natefinch/atomic"
)

// acceptFirstRelease judges an entry that the first release built. It has no manifest, but NAME.whole
// was made just after the build. If nothing has a later change time, the entry is as it was built.
func (s *search) acceptFirstRelease(e entry, r record) verdict {
	built := birthTime(e.wholeFile())
	files, err := scan(string(e))
	if err == nil {
		err = s.checkUnchangedSince(built, e, files)
	}
	switch {
	case err == nil:
		return s.adopt(e, r, built, files)
	case s.Task.Resumed:
		s.warnf("an older Allot built its entry in the cache, and %v. %s", err, keptForTheTask)
		return fit
	}
	s.warnf("an older Allot built its entry in the cache, and %v. This task gets the original", err)
	return untrusted
}

func (s *search) checkUnchangedSince(built int64, e entry, files manifest) error {
	switch {
	case built == 0:
		return errors.New("the file system does not tell when")
	case s.Private:
		return errors.New("`setup` may have read another task's files")
	}
	if path := files.firstChangedAfter(built, e, "."); path != "" {
		return fmt.Errorf("%.200q has changed since", path)
	}
	for _, input := range s.Inputs {
		if input.Kind != FileInKey && input.changedAfter(built) {
			return fmt.Errorf("%.200q, which `setup` names, has changed since", input.Path)
		}
	}
	return nil
}

// firstChangedAfter prefers a file to the folder around it, and passes over the bytecode that Python has
// renewed. path is that of the first item. It returns "" if nothing has changed.
func (m manifest) firstChangedAfter(moment int64, e entry, path string) string {
	for child := range m.children {
		if changed := child.firstChangedAfter(moment, e, filepath.Join(path, child[0].name)); changed != "" {
			return changed
		}
	}
	if it := m[0]; it.Changed <= moment || it.Mode.IsDir() && it.name == bytecodeFolder || isSoundBytecode(filepath.Join(string(e), path)) {
		return ""
	}
	return path
}

func (input Input) changedAfter(moment int64) bool {
	path, err := realPath(input.Path)
	if input.Path == "" || errors.Is(err, fs.ErrNotExist) {
		return false
	}
	now, err := workingFolder.stamp(path)
	switch {
	case err != nil:
		return true
	case now.Mode.IsRegular():
		return now.Changed > moment
	case !now.Mode.IsDir() || input.Kind == HostFile:
		return false
	}
	files, err := scan(path)
	return err != nil || files.lastChange() > moment
}

// adopt gives an unchanged entry of the first release what a new one has. If that cannot be written,
// or another task is at it, the entry is still fit.
func (s *search) adopt(e entry, r record, built int64, files manifest) verdict {
	inputs, err := s.fingerprints()
	if err != nil {
		return unfit
	}
	unlock, _ := e.tryBuild()
	if unlock == nil {
		return fit
	}
	defer unlock()
	if now, _ := e.record(); now.Built == 0 && files.save(e.manifestFile()) == nil {
		r.Built, r.SetupWords, r.Inputs = built, s.SetupWords, inputs
		mark, _ := json.Marshal(r)
		_ = atomic.WriteFile(e.wholeFile(), bytes.NewReader(mark))
	}
	return fit
}
