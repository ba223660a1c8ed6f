package slot

import (
	"os"

	"allot/internal/diskfull"
	"allot/internal/state"
)

// Units is the log of a queue's finished units. An entry is appended at once, so that a kill cannot
// lose it. The next Save makes it outlast a power cut too.
type Units struct {
	*state.Units
	slot        *Slot
	step, total int
	inputs      *inputList // nil unless the units are files
}

// OpenUnits continues the log of this step, or starts one.
func (s *Slot) OpenUnits(step, total int) (*Units, error) { return s.openUnits(step, total, nil) }

func (s *Slot) openUnits(step, total int, inputs *inputList) (*Units, error) {
	log, err := state.OpenUnits(s.scratch, step, total)
	if err != nil {
		return nil, err
	}
	u := &Units{log, s, step, total, inputs}
	if failures := len(log.Failures()); failures > 0 && failures > s.job.Steps[step].Workers.MaxFailed {
		u.RetryFailed() // the last run was stopped before it could fail the step
	}
	u.noteFailures()
	return u, nil
}

// Total returns how many units the queue has.
func (u *Units) Total() int { return u.total }

// Input returns the path of a unit's file, or "" if the units are not files.
func (u *Units) Input(unit int) string {
	if u.inputs == nil {
		return ""
	}
	return u.inputs.source.Path(u.inputs.names[unit])
}

// Set records that a unit is finished, or is not after all.
func (u *Units) Set(unit int, done bool) error {
	if !done {
		defer u.noteFailures()
	}
	return u.record(func() error { return u.Units.Set(unit, done) })
}

// record frees the reserve and tries again if the disk is full. It still returns the error, which keeps
// the queue from starting more units.
func (u *Units) record(write func() error) error {
	u.slot.saver.unitsUnsynced = true
	err := write()
	if err == nil {
		return nil
	}
	u.slot.diskWasFull = u.slot.diskWasFull || diskfull.Caused(err)
	if u.slot.locked {
		_ = os.Remove(reserveFile)
	}
	if reopened, err := state.OpenUnits(u.slot.scratch, u.step, u.total); err == nil {
		u.Close()
		u.Units = reopened
		_ = write() // if this fails too, a restart runs the unit again
	}
	return err
}
