package pin

import (
	"os"

	"golang.org/x/sys/unix"
)

// hostWideFile is only locked. Every user may open it, and may put a read lock on any byte, also past
// its end. So tasks of other clients and users see each other, and nothing is written anywhere.
const hostWideFile = "/sys/devices/system/cpu/possible"

// seatLocks has a byte of a file for each seat. Without that file it sees no other task, and two that
// then share a CPU are set free when they collide.
type seatLocks struct{ file *os.File }

func openSeatLocks(path string) seatLocks {
	file, _ := os.Open(path)
	return seatLocks{file}
}

func (l seatLocks) control(command int, lock unix.Flock_t) (result unix.Flock_t, ok bool) {
	err := unix.FcntlFlock(l.file.Fd(), command, &lock)
	return lock, err == nil
}

func (s seat) lock(kind int16) unix.Flock_t {
	return unix.Flock_t{Type: kind, Start: int64(s.cpu*seatsPerCPU + s.number), Len: 1}
}

// heldByOther asks what would be in the way of a write lock, which needs no right to take one.
func (l seatLocks) heldByOther(s seat) bool {
	inTheWay, ok := l.control(unix.F_OFD_GETLK, s.lock(unix.F_WRLCK))
	return ok && inTheWay.Type != unix.F_UNLCK
}

func (l seatLocks) take(s seat) { l.control(unix.F_OFD_SETLK, s.lock(unix.F_RDLCK)) }
func (l seatLocks) releaseAll() { l.control(unix.F_OFD_SETLK, unix.Flock_t{Type: unix.F_UNLCK}) }

// takeTurn uses the other kind of lock, which is exclusive even on a file that is only read.
func (l seatLocks) takeTurn() bool {
	return unix.Flock(int(l.file.Fd()), unix.LOCK_EX|unix.LOCK_NB) != unix.EWOULDBLOCK
}

func (l seatLocks) endTurn() { _ = unix.Flock(int(l.file.Fd()), unix.LOCK_UN) }
