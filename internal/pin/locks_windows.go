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
	held   map[seat]windows.Handle
}

// turn is held as a seat is, by the task that is choosing.
var turn = seat{cpu: -1}

func openSeatLocks(prefix string) seatLocks { return seatLocks{prefix, map[seat]windows.Handle{}} }

func (l seatLocks) name(s seat) *uint16 {
	return windows.StringToUTF16Ptr(fmt.Sprintf("%s_%d_%d", l.prefix, s.cpu, s.number))
}

func (l seatLocks) heldByOther(s seat) bool {
	event, err := windows.OpenEvent(windows.SYNCHRONIZE, false, l.name(s))
	if err == nil {
		_ = windows.CloseHandle(event)
	}
	isAnotherUsers := errors.Is(err, windows.ERROR_ACCESS_DENIED)
	return (err == nil && l.held[s] == 0) || isAnotherUsers
}

func (l seatLocks) take(s seat) {
	if event, err := windows.CreateEvent(nil, 0, 0, l.name(s)); err == nil {
		l.held[s] = event
	} else if event != 0 { // an event that exists gives a handle and an error
		_ = windows.CloseHandle(event)
	}
}

func (l seatLocks) release(s seat) {
	if event, ok := l.held[s]; ok {
		_ = windows.CloseHandle(event)
		delete(l.held, s)
	}
}

func (l seatLocks) releaseAll() {
	for s := range l.held {
		if s != turn {
			l.release(s)
		}
	}
}

func (l seatLocks) takeTurn() bool {
	l.take(turn)
	return l.held[turn] != 0
}

func (l seatLocks) endTurn() { l.release(turn) }
