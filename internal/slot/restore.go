package slot

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"allot/internal/boinc"
	"allot/internal/ending"
	"allot/internal/job"
	"allot/internal/plural"
	"allot/internal/progress"
	"allot/internal/slotnames"
	"allot/internal/state"
)

// Restore returns the state that this run continues from. If the task starts afresh, it calls
// checkpoints for the files to set aside. ClearCheckpoints takes those that only a plan can name.
func (s *Slot) Restore(checkpoints func() []string) (saved state.State, end *ending.Ending) {
	if s.restarts.KeepsState {
		if saved, end = s.load(checkpoints); end != nil {
			return saved, end
		}
	}
	if s.restarts.Automatic && saved.Sent.Queued == 0 {
		recallReceipt(&saved)
	}
	saved.Job, saved.Starts = s.job.Digest, saved.Starts+1
	onRecord := s.restarts
	saved.CPU, saved.Wall = max(saved.CPU, onRecord.CPUTime), max(saved.Wall, onRecord.Elapsed)
	// The client takes any change of this figure for a new checkpoint. So we keep the client's figure,
	// unless ours is clearly later, which means that the client missed a checkpoint.
	if saved.CheckpointCPU < onRecord.CPUTime+0.01 {
		saved.CheckpointCPU = onRecord.CPUTime
	}
	s.afresh, s.cleared = saved.Afresh, slices.Clone(saved.Cleared)
	s.failed = failedUnits{saved.Failed, saved.Step.Failed}
	s.restored, s.starts, s.prepared, s.saver.saved = true, saved.Starts, saved.Prepared, saved
	return saved, nil
}

func (s *Slot) load(checkpoints func() []string) (state.State, *ending.Ending) {
	saved, err := state.Load()
	r, changed := s.restarts, saved.Job != "" && saved.Job != s.job.Digest
	wasClosed := saved.Closed
	_, stockErr := os.Stat(boinc.WrapperCheckpointFile)
	switch {
	case r.Fresh, saved.Closed && len(saved.Shares) > 0: // otherwise a finished run's results would be taken for this one's
		return s.startAfresh(saved, checkpoints())
	case saved.Closed:
		if saved.Prepared {
			if end := s.beginAnew(checkpoints()); end != nil {
				return saved, end
			}
		}
		saved = state.State{Removed: saved.Removed, Afresh: saved.Afresh, Cleared: saved.Cleared}
	case errors.Is(err, state.ErrDamaged) && r.StockFiles:
		s.log.Warn().Msgf("%v; going on from %s", err, boinc.WrapperCheckpointFile)
		saved = state.State{}
	case errors.Is(err, state.ErrNewer) && r.Automatic:
		return saved, ending.BadInput(fmt.Errorf("%w; %s; to save the other tasks that it began, put that Allot back into the app version",
			err, s.howToStartAgain()), boinc.ExitInitFailure)
	case errors.Is(err, state.ErrNewer):
		return saved, ending.BadInput(fmt.Errorf("%w; run that one, or %s", err, s.howToStartAgain()), boinc.ExitInitFailure)
	case err != nil:
		return saved, ending.BadInput(fmt.Errorf("%w; %s", err, s.howToStartAgain()), boinc.ExitInitFailure)
	case changed && !r.Automatic:
		return saved, ending.BadInput(fmt.Errorf("the job has changed since the unfinished run in this folder; "+
			"undo the change to continue it, or start again with %s", s.wording.Flag("fresh")), boinc.ExitInitFailure)
	case changed:
		s.log.Warn().Msg("the job or its parameters have changed since the last run, so it starts again")
		return s.startAfresh(saved, checkpoints())
	case s.job.Format == job.XML && r.StockFiles && !r.Automatic && saved.Prepared && stockErr != nil:
		saved = state.State{} // deleting that file is how one starts the stock wrapper again
	}
	if r.StockFiles {
		if end := s.adoptStockCheckpoint(&saved); end != nil {
			return saved, end
		}
	} else if saved.Job == "" {
		if !wasClosed && slotnames.HasListing() { // the user has deleted the state
			if end := s.beginAnew(checkpoints()); end != nil {
				return saved, end
			}
		}
		state.Remove()
	}
	saved.Shares = saved.Shares[:min(len(saved.Shares), len(s.job.Steps))]
	if saved.Prepared {
		if end := s.resumeListing(); end != nil {
			return saved, end
		}
		s.log.Info().Msgf("continuing an interrupted run from %.0f%%, with %d of %s finished",
			100*progress.Resumed(s.job, saved), len(saved.Shares), plural.Of(len(s.job.Steps), "step"))
	}
	return saved, nil
}

// adoptStockCheckpoint takes over a task from the stock wrapper. The same file stands in for a damaged state.
func (s *Slot) adoptStockCheckpoint(saved *state.State) *ending.Ending {
	stock, ok := boinc.ReadWrapperCheckpoint()
	if !ok {
		return nil
	}
	if tasks := s.job.TasksAmong(len(s.job.Steps)); stock.Tasks > tasks {
		return ending.BadInput(fmt.Errorf("%s counts %s, but the job has %d; %s",
			boinc.WrapperCheckpointFile, plural.Of(stock.Tasks, "finished task"), tasks, s.howToStartAgain()), boinc.ExitWrapperFailed)
	}
	for s.job.TasksAmong(len(saved.Shares)) < stock.Tasks {
		saved.Shares, saved.Step = append(saved.Shares, 1), state.Step{}
	}
	if saved.Job == "" {
		saved.Prepared, saved.Unpacked = true, len(s.job.Unpacks)
		saved.CPU, saved.CheckpointCPU, saved.Wall = stock.CPU, stock.CPU, stock.RunTime
		saved.Sent.RunTime = stock.RunTime
	}
	return nil
}
