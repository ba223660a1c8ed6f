package slot

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"allot/internal/boinc"
	"allot/internal/ending"
	"allot/internal/job"
	"allot/internal/state"
)

// startAfresh forgets earlier runs. The programs' checkpoints and the zipped outputs are moved aside,
// not deleted.
func (s *Slot) startAfresh(earlier state.State, paths []string) (state.State, *ending.Ending) {
	if zip := s.job.Zip; zip != nil {
		paths = append(paths, boinc.Resolve(zip.Archive))
	}
	for _, path := range paths {
		if err := s.SetAside(path); err != nil {
			return earlier, ending.CannotSave(err)
		}
	}
	state.Remove()
	_ = os.Remove(boinc.WrapperCheckpointFile)
	return state.State{Removed: earlier.Removed, Afresh: true}, nil
}

// SetAside renames a file that a program must not resume from, if there is one.
func (s *Slot) SetAside(path string) error {
	if _, err := os.Lstat(path); err != nil {
		return nil
	}
	path = filepath.Clean(path)
	_ = os.RemoveAll(path + ".old")
	if err := os.Rename(path, path+".old"); err != nil {
		return fmt.Errorf("cannot start afresh: %w; move it away yourself", err)
	}
	s.log.Info().Msgf("starting afresh: moved %s to %[1]s.old", path)
	return nil
}

// OwesFreshStart reports whether a fresh start has yet to reach checkpoints that only a plan can name.
// The state must then be saved at once, so that the next run knows of it if this one gets no further.
func (s *Slot) OwesFreshStart() bool {
	return s.afresh && len(s.cleared) == 0 && slices.ContainsFunc(s.job.Steps, func(step job.Step) bool { return step.CheckpointFile.DependsOnGrant() })
}

// ClearCheckpoints is for files whose name depends on the grant. A task that started afresh sets each
// aside when a plan first names it, since a later grant can lead back to an earlier task's file. It
// reports whether there is news, which must be saved before a program starts.
func (s *Slot) ClearCheckpoints(paths func() []string) (news bool, err error) {
	if !s.afresh {
		return false, nil
	}
	for _, path := range paths() {
		if slices.Contains(s.cleared, path) {
			continue
		}
		if err := s.SetAside(path); err != nil {
			return false, err
		}
		s.cleared, news = append(s.cleared, path), true
	}
	return news, nil
}
