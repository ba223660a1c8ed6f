package launch

import (
	"path/filepath"

	"allot/plan"
)

// FixedCheckpoints lists the checkpoint files whose names are the same under any grant and card. The
// setting needs no plan and no card yet.
func (s Setting) FixedCheckpoints() (paths []string) {
	s.Plan = plan.Plan{Steps: make([]plan.Step, len(s.Job.Steps))}
	for index := range s.Job.Steps {
		if name := s.Job.Steps[index].CheckpointFile; name != "" && !name.DependsOnGrant() {
			paths = append(paths, name.Expand(s.Values(index)))
		}
	}
	return paths
}

// VaryingCheckpoints lists the other checkpoint files, of the daemons and of the steps that are not
// finished, as this plan and card name them. A file keeps its path when an archive is unpacked or the slot is moved.
func (s Setting) VaryingCheckpoints(finished int) (paths []string) {
	s.Unpacked = nil
	for index := range s.Job.Steps {
		step := &s.Job.Steps[index]
		if (index < finished && !step.Daemon) || !step.CheckpointFile.DependsOnGrant() {
			continue
		}
		path := s.StepFile(index, step.CheckpointFile)
		if inSlot, err := filepath.Rel(s.Terms.Folders.Slot, path); err == nil {
			path = inSlot
		}
		paths = append(paths, path)
	}
	return paths
}
