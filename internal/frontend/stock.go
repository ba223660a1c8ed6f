package frontend

import (
	"cmp"
	"os"

	"allot/internal/boinc"
	"allot/internal/ending"
	"allot/internal/output"
	"allot/internal/report"
	"allot/internal/status"
)

// stock is BOINC with no client attached. As the stock wrapper does, it ends with BOINC's files and
// exit codes all the same.
type stock struct {
	common
	errorLog *output.Log // nil outside a slot
	untold   bool        // the file with the ending could not be written
}

// openErrorLog returns the file that the client uploads, or nil if standard error does not go there.
func openErrorLog() *output.Log {
	if !boinc.InSlot() {
		return nil
	}
	return output.OpenLog("stderr.txt", os.Stderr)
}

func (s *stock) Show(now status.Snapshot) { s.showGraphics(now, false) }

func (s *stock) Conclude(last status.Snapshot, measured string) {
	s.logEnding(last, "")
	s.printResults(last, measured, true)
	// This is not only for the last run: the client can abort a task that has quit, and then uploads the log as it is.
	if last.OwnsFolder && !last.Ending.Orphaned {
		s.errorLog.FitUpload()
	}
}

func (s *stock) Tell(last status.Snapshot) Telling {
	if !s.tryToTell(last, false) {
		return Writing
	}
	return Told
}

// tryToTell writes the file that tells the client why we exit. Call it until it is done; untold then says whether it failed.
func (s *stock) tryToTell(last status.Snapshot, networkSuspended bool) (done bool) {
	end, summary := *last.Ending, last.Summary()
	done, err := s.writeLast(last, networkSuspended, func() error {
		switch {
		case end.Is(report.Waiting):
			return boinc.TemporaryExit(end.Delay, end.Message, end.Notice)
		case end.Final() && last.OwnsFolder:
			return boinc.Finish(end.ClientCode, "Allot: "+summary)
		}
		return nil
	})
	if err != nil && !s.untold {
		s.log.Error().Msgf("cannot tell the client that the task has ended: %v", err)
	}
	if done {
		s.untold = err != nil
	}
	return done
}

func (s *stock) Exit(end *ending.Ending) int {
	s.screen.Close(end.Final())
	return s.exitStatus(end)
}

func (s *stock) exitStatus(end *ending.Ending) int {
	switch {
	case end.Signal != 0:
		return 128 + int(end.Signal)
	case s.untold && end.Final():
		return cmp.Or(end.ClientCode, boinc.ExitStateWrite)
	}
	return end.ClientCode
}
