package slot

import (
	"fmt"
	"os"

	"allot/internal/report"
	"allot/internal/state"
	"allot/internal/status"
)

// SaveLast starts to store the state of a run that has ended, if there is a reason to. It must be the
// run's last save.
func (s *Slot) SaveLast(now status.Snapshot) {
	end := now.Ending
	switch {
	case !s.restored && s.peeked != nil && end.Is(report.Waiting):
		s.saveWaits(now.State.Waits)
	case !s.restored:
	case !s.restarts.StockFiles && (end.Is(report.Done) || (end.Err != nil && !now.HasWork())):
		s.closed, now.State.Closed = true, true // the next run starts anew, and may be of a corrected job
		s.Save(now.State)
	case now.Confinement != "" || end.Is(report.Waiting):
		s.Save(now.State)
	}
}

// Finish starts to write the report and to remove the files that only a running task needs. The slot
// must not be busy.
func (s *Slot) Finish(now status.Snapshot) {
	if !s.Owned() {
		return
	}
	keepsState, closed, processes := s.restarts.KeepsState, s.saver.saved.Closed, s.processes.file
	survivors, summary := s.processes.survivors, now.Report()
	listsOutputs := s.prepared && !s.restarts.Automatic && !survivors && s.listsInputs()
	s.finisher.Start(func() error {
		if listsOutputs {
			listOutputs()
		}
		if keepsState && closed {
			_ = os.Remove(state.UnitsFile)
			_ = os.Remove(state.UnitInputsFile)
		}
		if keepsState && survivors {
			_ = processes.write()
		} else if keepsState {
			_ = os.Remove(processFileName)
		}
		if summary.EndReason == report.Waiting {
			return nil
		}
		if err := summary.Save(); err != nil && keepsState {
			return fmt.Errorf("cannot write %s: %w", report.File, err)
		}
		return nil
	})
}
