package pin

import (
	"errors"
	"fmt"

	"golang.org/x/sys/windows"
)

// hostWideFile starts the names of events, which are never signalled. Any user may make an event in
// the global namespace, so tasks of other clients and sessions see each other.
const hostWideFile = `Global\allot_cpu`

// seatLocks has a named event for each seat. Windows removes it when its last handle is closed.
type seatLocks struct {
	prefix string
	taken  map[seat]takenSeat
}

type takenSeat struct {
	event   windows.Handle // 0 if another user's event was in the way
	created bool           // and not just opened, because another task was there first
}

func openSeatLocks(prefix string) seatLocks { return seatLocks{prefix, map[seat]takenSeat{}} }

func (l seatLocks) name(s seat) *uint16 {
	return windows.StringToUTF16Ptr(fmt.Sprintf("%s_%d_%d", l.prefix, s.cpu, s.number))
}

// heldByOther is true only for the later of two tasks that took one seat. That one then chooses again.
func (l seatLocks) heldByOther(s seat) bool {
	if own, ok := l.taken[s]; ok {
		return !own.created
	}
	event, err := windows.OpenEvent(windows.SYNCHRONIZE, false, l.name(s))
	if err == nil {
		_ = windows.CloseHandle(event)
	}
	return err == nil || errors.Is(err, windows.ERROR_ACCESS_DENIED) // which means that it is another user's
}

func (l seatLocks) take(s seat) {
	if _, ok := l.taken[s]; !ok {
		event, err := windows.CreateEvent(nil, 0, 0, l.name(s)) // an event that exists gives a handle and an error
		l.taken[s] = takenSeat{event, err == nil}
	}
}

func (l seatLocks) releaseAll() {
	for _, own := range l.taken {
		if own.event != 0 {
			_ = windows.CloseHandle(own.event)
		}
	}
	clear(l.taken)
}
