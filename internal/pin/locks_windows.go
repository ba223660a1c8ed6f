package pin

const hostWideFile = ""

type seatLocks struct{}

func openSeatLocks(string) seatLocks    { return seatLocks{} }
func (seatLocks) heldByOther(seat) bool { return false }
func (seatLocks) take(seat)             {}
func (seatLocks) releaseAll()           {}
