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
}

// OpenUnits continues the log of this step, or starts one.
func (s *Slot) OpenUnits(step, total int) (*Units, error) {
	log, err := state.OpenUnits(s.scratch, step, total)
	if err != nil {
		return nil, err
	}
	return &Units{log, s, step, total}, nil
}

// Set records that a unit is finished, or is not after all. On a full disk it frees the reserve and
// tries again. It still returns the error, which keeps the queue from starting more units.
func (u *Units) Set(unit int, done bool) error {
	u.slot.saver.unitsUnsynced = true
	err := u.Units.Set(unit, done)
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
		_ = u.Units.Set(unit, done) // if this fails too, a restart runs the unit again
	}
	return err
}
