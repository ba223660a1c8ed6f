package proc

import (
	"os"
	"sync/atomic"
	"syscall"
	"testing"
	"time"
)

// A Sleep of this length that nothing ends makes its test time out.
const forever = 24 * time.Hour

func newTestAlarm(t *testing.T) (*Alarm, chan<- os.Signal) {
	t.Helper()
	signals := make(chan os.Signal, 8)
	alarm, err := NewAlarm(signals)
	if err != nil {
		t.Fatal(err)
	}
	return alarm, signals
}

// mustReturn fails the test if a function that sleeps is never woken.
func mustReturn(t *testing.T, sleeper func()) {
	t.Helper()
	done := make(chan struct{})
	go func() { defer close(done); sleeper() }()
	select {
	case <-done:
	case <-time.After(time.Minute):
		t.Fatal("Sleep was never woken")
	}
}

func TestAWakeBeforeSleepEndsOnlyTheNextSleep(t *testing.T) {
	alarm, _ := newTestAlarm(t)
	alarm.Wake()
	alarm.Wake()
	mustReturn(t, func() { alarm.Sleep(forever) })

	// Sleep may return early now and then, but not always.
	const wait = 20 * time.Millisecond
	for range 3 {
		began := time.Now()
		if alarm.Sleep(wait); time.Since(began) >= wait {
			return
		}
	}
	t.Error("the Wake also ended the later sleeps")
}

// Each Wake is the only one that can end its Sleep, and comes before, as or after that Sleep begins.
func TestNoWakeIsLost(t *testing.T) {
	const rounds = 5000
	alarm, _ := newTestAlarm(t)
	var finished atomic.Int64
	work := make(chan int64)
	defer close(work)
	go func() {
		for round := range work {
			for began := time.Now(); time.Since(began) < time.Duration(round%50)*time.Microsecond; {
				finished.Load() // spins, since time.Sleep is too coarse to hit the start of a Sleep
			}
			finished.Store(round)
			alarm.Wake()
		}
	}()
	mustReturn(t, func() {
		for round := int64(1); round <= rounds; round++ {
			work <- round
			for finished.Load() < round {
				alarm.Sleep(forever)
			}
		}
	})
}

func TestASignalEndsSleep(t *testing.T) {
	alarm, signals := newTestAlarm(t)
	signals <- syscall.SIGTERM
	var got []os.Signal
	mustReturn(t, func() { got = alarm.Sleep(forever) })
	if len(got) != 1 || got[0] != syscall.SIGTERM {
		t.Errorf("Sleep returned %v", got)
	}
}
