package proc

import (
	"os"
	"time"
)

// plainAlarm is an Alarm made of Go's own timers and channels.
type plainAlarm struct {
	signals <-chan os.Signal
	woken   chan struct{} // holds a Wake until a Sleep takes it
}

func newPlainAlarm(signals <-chan os.Signal) *plainAlarm {
	return &plainAlarm{signals: signals, woken: make(chan struct{}, 1)}
}

// Sleep returns after wait, at a signal or at a Wake, with the signals that have come.
// It can also return early for no reason.
func (a *plainAlarm) Sleep(wait time.Duration) (signals []os.Signal) {
	select {
	case sig := <-a.signals:
		signals = append(signals, sig)
	case <-a.woken:
	case <-time.After(wait):
	}
	for len(a.signals) > 0 {
		signals = append(signals, <-a.signals)
	}
	return signals
}

// Wake makes the current Sleep, or else the next one, return at once. Any goroutine may call it.
func (a *plainAlarm) Wake() {
	select {
	case a.woken <- struct{}{}:
	default: // an earlier Wake is still waiting
	}
}
