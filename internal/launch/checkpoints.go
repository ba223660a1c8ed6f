package launch

import (
	"path/filepath"
	"slices"

	"allot/internal/checkpoint"
	"allot/internal/job"
	"allot/plan"
)

// Checkpoints returns the entries of a step's checkpoint_file.
func (s Setting) Checkpoints(index int) []checkpoint.Name {
	return s.checkpointsWhere(index, func(job.Text) bool { return true })
}

func (s Setting) checkpointsWhere(index int, wanted func(job.Text) bool) (names []checkpoint.Name) {
	for _, text := range s.Job.Steps[index].CheckpointFiles() {
		if wanted(text) {
			names = append(names, checkpoint.NewName(text, s.Values(index), s.Job.Format))
		}
	}
	return names
}

// CheckpointToWrite returns the absolute path that a program gets as its own checkpoint: the step's first
// name that is no pattern, if it has one. It is empty for a step with no checkpoints.
func (s Setting) CheckpointToWrite(index int) string {
	names := s.Checkpoints(index)
	if len(names) == 0 {
		return ""
	}
	plain := slices.IndexFunc(names, func(name checkpoint.Name) bool { return !name.IsPattern() })
	return s.Terms.Folders.Absolute(names[max(0, plain)].Text)
}

// FixedCheckpoints lists the checkpoint files whose names are the same under any grant and card. The
// setting needs no plan and no card yet.
func (s Setting) FixedCheckpoints() (paths []string) {
	s.Plan = plan.Plan{Steps: make([]plan.Step, len(s.Job.Steps))}
	var fixed []checkpoint.Name
	for index := range s.Job.Steps {
		fixed = append(fixed, s.checkpointsWhere(index, func(text job.Text) bool { return !text.DependsOnGrant() })...)
	}
	return checkpoint.Paths(fixed)
}

// VaryingCheckpoints lists the other checkpoint files, of the daemons and of the steps that are not
// finished, as this plan and card name them. A file keeps its path when an archive is unpacked or the slot is moved.
func (s Setting) VaryingCheckpoints(finished int) (names []checkpoint.Name) {
	s.Unpacked = nil
	slot := s.Terms.Folders.Slot
	for index := range s.Job.Steps {
		if index >= finished || s.Job.Steps[index].Daemon {
			names = append(names, s.checkpointsWhere(index, job.Text.DependsOnGrant)...)
		}
	}
	for i, name := range names {
		if inSlot, err := filepath.Rel(slot, s.Terms.Folders.Absolute(name.Text)); err == nil {
			names[i].Text = inSlot
		}
	}
	return names
}
