// Package slot owns a task's folder: its lock, Allot's own files in it, saving and restoring, the
// reserve of disk space, and fresh starts. The folder is the current one. Nothing that writes while a
// program runs makes its caller wait.
package slot

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/rs/zerolog"

	"allot/internal/background"
	"allot/internal/boinc"
	"allot/internal/ending"
	"allot/internal/job"
	"allot/internal/launch"
	"allot/internal/proc"
	"allot/internal/slotnames"
	"allot/internal/state"
	"allot/internal/terms"
)

// Mark names the task's processes and cgroups. It is the same for every run in one folder, so that a
// run can find what an earlier one left.
func Mark(keepsState bool) string {
	if !keepsState {
		return "run"
	}
	digest := sha256.Sum256([]byte(proc.FolderID(".")))
	return hex.EncodeToString(digest[:6])
}

// Slot is one run's hold on the folder. One goroutine must make all calls.
type Slot struct {
	job      *job.Job
	folders  terms.Folders
	restarts terms.Restarts
	wording  terms.Wording
	log      zerolog.Logger
	mark     string
	names    slotnames.Task

	waitsSince       time.Time // for the lock
	locked, restored bool
	peeked           *state.State // by a run that does not restore
	afresh           bool
	cleared          []string // as in state.State
	starts           int
	prepared, closed bool
	listing          *slotnames.Listing // as last written; nil until then
	scratch          string
	oldDir           string // where this run moves earlier outputs; empty until it does
	diskWasFull      bool
	cleanups         []func()

	failed    failedUnits
	lister    background.Worker[inputList]
	saver     saver
	processes processList
	inspector background.Worker[Condition]
	finisher  background.Worker[error]
}

// New touches nothing. The slot calls wake, from another goroutine, when a write has ended.
func New(j *job.Job, t *terms.Terms, mark string, log zerolog.Logger, wake func()) *Slot {
	s := &Slot{job: j, folders: t.Folders, restarts: t.Restarts, wording: t.Wording, log: log, mark: mark}
	s.names = launch.Setting{Job: j, Terms: t}.Names(len(j.Unpacks))
	s.saver.worker = background.NewWorker[saveResult](wake)
	s.saver.saved = state.State{CPU: t.Restarts.CPUTime, CheckpointCPU: t.Restarts.CPUTime}
	s.lister = background.NewWorker[inputList](wake)
	s.processes.writer = background.NewWorker[error](wake)
	s.inspector, s.finisher = background.NewWorker[Condition](wake), background.NewWorker[error](wake)
	return s
}

// An earlier run whose client died may still be saving. That takes at most the longest grace, and a few seconds to exit.
const lockPatience = job.MaxGrace + 5*time.Second

// Lock takes the folder, and ends what an earlier run left in it. Call it until it reports that it
// has the folder, or returns an ending.
func (s *Slot) Lock() (locked bool, end *ending.Ending) {
	if !s.restarts.KeepsState {
		return true, nil
	}
	unlock, err := TryLock(s.mark)
	switch {
	case errors.Is(err, boinc.ErrLocked) && s.restarts.Automatic:
		return false, s.waitForLock()
	case errors.Is(err, boinc.ErrLocked):
		return false, ending.BadInput(fmt.Errorf("%w; wait for it, or use another folder", err), boinc.ExitInitFailure)
	case errors.Is(err, boinc.ErrNoLocks): // common on a cluster's shared disk, where the task must still run
		s.log.Warn().Msgf("%v; Allot finds no other task in it on this host, but cannot see one on another", err)
	case err != nil:
		return false, ending.CannotStart(err)
	}
	s.locked, s.cleanups = true, append(s.cleanups, unlock)
	boinc.ClearEnding()
	s.sweep()
	return true, nil
}

// TryLock takes the folder's lock and does nothing else. unlock may be called after any error. The list
// of processes is looked at first, since it keeps a second task out even where locks do not work.
func TryLock(mark string) (unlock func(), err error) {
	if earlier, _ := readProcessFile(mark); earlier.Owner.PID != 0 && earlier.Owner.Alive() {
		err = boinc.ErrLocked
	} else {
		unlock, err = boinc.Lock()
	}
	if unlock == nil {
		unlock = func() {}
	}
	return unlock, err
}

func (s *Slot) waitForLock() *ending.Ending {
	if s.waitsSince.IsZero() {
		s.waitsSince = time.Now()
		s.log.Info().Msg("waiting for an earlier run to leave this slot")
	}
	if time.Since(s.waitsSince) > lockPatience {
		return ending.Postponed(10*time.Minute, "Waiting for an earlier run to leave this task's slot.")
	}
	return nil
}

// Owned reports whether this run may write its report and its ending into the folder.
func (s *Slot) Owned() bool { return s.locked || s.restored }

// MakeScratch chooses the folder for the files that Allot and its programs exchange. A task that keeps
// no state gets a temporary one, since it may share its folder with others or be unable to write to it.
func (s *Slot) MakeScratch() (err error) {
	if s.scratch = s.folders.Slot; !s.restarts.KeepsState {
		if s.scratch, err = os.MkdirTemp("", "allot_"); err != nil {
			s.scratch, err = os.MkdirTemp(s.folders.Slot, "allot_")
		}
		s.cleanups = append(s.cleanups, func() { _ = os.RemoveAll(s.scratch) })
	}
	return err
}

// Scratch returns the folder that MakeScratch chose.
func (s *Slot) Scratch() string { return s.scratch }

// Collect takes in the writes that have ended, and starts the save that waits, if one does.
func (s *Slot) Collect() {
	s.collectSave()
	_, _ = s.processes.writer.Take() // if the list is out of date, the mark still finds most leftovers
	if err, _ := s.finisher.Take(); err != nil {
		s.log.Warn().Msg(err.Error())
	}
}

// Busy reports whether a write is under way.
func (s *Slot) Busy() bool { return s.Saving() || s.processes.writer.Busy() || s.finisher.Busy() }

// Close gives the folder up. The slot must not be busy.
func (s *Slot) Close() {
	for _, cleanup := range slices.Backward(s.cleanups) {
		cleanup()
	}
	s.cleanups = nil
}
