package slot

import (
	"errors"

	"allot/internal/state"
)

// PeekWaits returns the count of temporary exits, for a run that will end without Restore because its job or
// its flags may be wrong. SaveLast then stores the new count, and leaves the rest of the state as it is.
func (s *Slot) PeekWaits() int {
	saved, err := state.Load()
	if err == nil || errors.Is(err, state.ErrDamaged) {
		s.peeked = &saved
	}
	return saved.Waits
}

func (s *Slot) saveWaits(waits int) {
	stored, onRecord := *s.peeked, s.saver.saved
	stored.Waits = waits
	s.saver.worker.Start(func() saveResult { return saveResult{onRecord, stored.Save()} })
}
