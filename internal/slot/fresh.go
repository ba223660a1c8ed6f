package slot

import (
	"os"
	"slices"

	"allot/internal/boinc"
	"allot/internal/checkpoint"
	"allot/internal/ending"
	"allot/internal/job"
	"allot/internal/state"
)

// startAfresh forgets earlier runs. The programs' checkpoints and outputs are moved aside, not deleted.
func (s *Slot) startAfresh(earlier state.State, paths []string) (state.State, *ending.Ending) {
	if s.restarts.Fresh && !earlier.Closed && (isPresent(state.File) || isPresent(boinc.WrapperCheckpointFile)) {
		// If this run is cut short, the next must not continue the old task without its outputs.
		// It starts afresh after a closed state that has any work behind it.
		if err := (state.State{Closed: true, Shares: []float64{0}, Removed: earlier.Removed}).Save(); err != nil {
			return earlier, ending.CannotSave(err)
		}
	}
	if zip := s.job.Zip; zip != nil {
		paths = append(paths, boinc.Resolve(zip.Archive))
	}
	if err := s.setOutputsAside(paths); err != nil {
		return earlier, ending.CannotSave(err)
	}
	if err := s.SetAside(paths...); err != nil {
		return earlier, ending.CannotSave(err)
	}
	_ = os.Remove(boinc.WrapperCheckpointFile)
	state.Remove()
	return state.State{Removed: earlier.Removed, Afresh: true}, nil
}

// beginAnew is for a folder with nothing to continue, where programs have run all the same. Their checkpoints stay.
func (s *Slot) beginAnew(checkpoints []string) *ending.Ending {
	if zip := s.job.Zip; zip != nil {
		checkpoints = append(checkpoints, boinc.Resolve(zip.Archive)) // Prepare sets it aside
	}
	if err := s.setOutputsAside(checkpoints); err != nil {
		return ending.CannotSave(err)
	}
	return nil
}

// howToStartAgain is the remedy for a task that cannot be continued. Under the client no flag helps: the
// task fails for good, and its slot is emptied.
func (s *Slot) howToStartAgain() string {
	if s.restarts.Automatic {
		return "this task cannot go on, and the project will send its work out again"
	}
	return s.wording.Flag("fresh") + " starts again"
}

// OwesFreshStart reports whether a fresh start has yet to reach checkpoints that only a plan can name.
// The state must then be saved at once, so that the next run knows of it if this one gets no further.
func (s *Slot) OwesFreshStart() bool {
	return s.afresh && len(s.cleared) == 0 && slices.ContainsFunc(s.job.Steps, func(step job.Step) bool {
		return slices.ContainsFunc(step.CheckpointFiles(), job.Text.DependsOnGrant)
	})
}

// ClearCheckpoints is for files whose name depends on the grant. A task that started afresh sets each
// aside when a plan first names it, since a later grant can lead back to an earlier task's file. It
// reports whether there is news, which must be saved before a program starts.
func (s *Slot) ClearCheckpoints(names func() []checkpoint.Name) (news bool, err error) {
	if !s.afresh {
		return false, nil
	}
	for _, name := range names() {
		if slices.Contains(s.cleared, name.Text) {
			continue
		}
		if err := s.SetAside(name.Paths()...); err != nil {
			return false, err
		}
		s.cleared, news = append(s.cleared, name.Text), true
	}
	return news, nil
}
