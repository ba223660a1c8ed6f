package proc

import (
	"os"
	"sync/atomic"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Alarm is the sleep of a loop that wakes many times a second for weeks. It is a timerfd in Go's poller,
// which wakes one thread. A time.Timer, a channel or an ordinary system call would each wake more.
type Alarm struct {
	signals chan os.Signal
	woken   atomic.Bool // Wake was called, and no Sleep has returned since
	fd      uintptr
	poller  syscall.RawConn
	plain   *plainAlarm // does all the work on a host that denies a timerfd
}

// NewAlarm returns an alarm whose sleep also ends when one of these signals comes.
func NewAlarm(signals <-chan os.Signal) (*Alarm, error) {
	fd, err := newTimer()
	if err != nil {
		return &Alarm{plain: newPlainAlarm(signals)}, nil
	}
	a := &Alarm{signals: make(chan os.Signal, cap(signals)), fd: uintptr(fd)}
	a.poller, err = os.NewFile(a.fd, "timer").SyscallConn()
	go func() {
		for sig := range signals {
			a.signals <- sig
			a.Wake()
		}
	}()
	return a, err
}

func newTimer() (fd int, err error) {
	if err := checkSafe(unix.SYS_TIMERFD_CREATE); err != nil {
		return -1, err
	}
	return unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_NONBLOCK|unix.TFD_CLOEXEC)
}

// Sleep returns after wait, at a signal or at a Wake, with the signals that have come.
// It can also return early for no reason.
func (a *Alarm) Sleep(wait time.Duration) (signals []os.Signal) {
	if a.plain != nil {
		return a.plain.Sleep(wait)
	}
	armed := false
	// Read calls the function at once, and again when the timer fires, until it returns true.
	_ = a.poller.Read(func(uintptr) (done bool) {
		if armed || wait <= 0 {
			return true
		}
		// The timer is set before the flag is read. A Wake that we miss here then sets the timer after us.
		a.set(wait)
		armed = true
		return a.woken.Load()
	})
	a.woken.Store(false)
	for len(a.signals) > 0 {
		signals = append(signals, <-a.signals)
	}
	return signals
}

// Wake makes the current Sleep, or else the next one, return at once. Any goroutine may call it.
func (a *Alarm) Wake() {
	if a.plain != nil {
		a.plain.Wake()
		return
	}
	a.woken.Store(true)
	a.set(time.Nanosecond) // 0 would disarm the timer
}

func (a *Alarm) set(after time.Duration) {
	spec := unix.ItimerSpec{Value: unix.NsecToTimespec(after.Nanoseconds())}
	_, _, _ = unix.RawSyscall6(unix.SYS_TIMERFD_SETTIME, a.fd, 0, uintptr(unsafe.Pointer(&spec)), 0, 0, 0)
}
