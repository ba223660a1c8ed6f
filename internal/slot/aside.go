package slot

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"allot/internal/slotnames"
	"allot/internal/taskfiles"
)

// SetAside renames each file that a program must not resume from to NAME.old, if it is there.
func (s *Slot) SetAside(paths ...string) error {
	for _, path := range paths {
		if err := s.renameToOld(path); err != nil {
			return err
		}
	}
	return nil
}

func (s *Slot) renameToOld(path string) error {
	if !isPresent(path) || isDeviceOrInherited(path) {
		return nil
	}
	path = filepath.Clean(path)
	old := path + ".old"
	if s.restarts.Automatic { // nobody will look at it, and it counts against the disk bound
		_ = taskfiles.RemoveAll(old)
	} else if isPresent(old) {
		if err := s.moveToOldDir([]string{old}); err != nil {
			return err
		}
	}
	if err := taskfiles.Rename(path, old); err != nil {
		return s.cannotMove(err)
	}
	s.log.Info().Msgf("starting afresh: moved %s to %s", path, old)
	return s.addInput(old)
}

// moveToOldDir gives each run a new folder, so that nothing is overwritten. A name such as part_3.old
// would not do for outputs: the next run's "cat part_*" would read it.
func (s *Slot) moveToOldDir(paths []string) error {
	var moved []string
	defer func() {
		if len(moved) > 0 {
			s.log.Info().Msgf("starting afresh: moved %s into %s", slotnames.Quote(moved), s.oldDir)
		}
	}()
	for _, path := range paths {
		if s.oldDir == "" {
			s.oldDir = unusedOldDir(".")
		}
		inside := strings.TrimPrefix(path, filepath.VolumeName(path))
		target := filepath.Join(s.oldDir, filepath.Join(string(filepath.Separator), inside)) // which drops any ".."
		if !isPresent(target) && taskfiles.MkdirAll(filepath.Dir(target), 0o777) == nil && taskfiles.Rename(path, target) == nil {
			moved = append(moved, path)
			continue
		}
		// It may be on another disk, or a file of the same name has been moved there already.
		target = filepath.Join(unusedOldDir(filepath.Dir(path)), filepath.Base(path))
		_ = taskfiles.MkdirAll(filepath.Dir(target), 0o777) // if this fails, so does Rename
		if err := taskfiles.Rename(path, target); err != nil {
			return s.cannotMove(err)
		}
		s.log.Info().Msgf("starting afresh: moved %s to %s", path, target)
	}
	return nil
}

// isDeviceOrInherited recognises /dev/null, and a name such as /dev/stdout for a file that the user's shell has opened for this run.
func isDeviceOrInherited(path string) bool {
	info, err := os.Stat(path)
	stdout, _ := os.Stdout.Stat()
	stderr, _ := os.Stderr.Stat()
	return err == nil && (!info.Mode().IsRegular() && !info.IsDir() || os.SameFile(info, stdout) || os.SameFile(info, stderr) ||
		strings.HasPrefix(path, "/dev/fd/") || strings.HasPrefix(path, "/proc/"))
}

func isPresent(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// unusedOldDir returns the first numbered folder that dir does not have yet.
func unusedOldDir(dir string) string {
	for n := 1; ; n++ {
		if name := filepath.Join(dir, slotnames.OldDir, strconv.Itoa(n)); !isPresent(name) {
			return name
		}
	}
}

func (s *Slot) cannotMove(err error) error {
	if s.restarts.Automatic {
		return fmt.Errorf("cannot start afresh: %w; let BOINC's user write to that folder", err)
	}
	return fmt.Errorf("cannot start afresh: %w; move it away yourself", err)
}
