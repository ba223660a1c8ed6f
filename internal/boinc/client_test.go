package boinc

import (
	"os"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"allot/internal/testkit"
)

// isFull is the client's look at a channel. The flag shares its word with the text, and the race detector
// orders a look before the next message only if it is also a write. The real client is another process.
func isFull(c channel) bool { return atomic.OrUint32(c.word(), 0)&flagMask != 0 }

func TestTheLastTricklesAreWaitedForWhileTheClientTakesThem(t *testing.T) {
	const queued = 6
	for _, willTake := range []int{queued, 1} {
		t.Chdir(t.TempDir())
		synctest.Test(t, func(t *testing.T) {
			c := &Client{segment: make([]byte, segmentSize)}
			for number := 1; number <= queued; number++ {
				testkit.Check(t, DraftTrickle(number, "variety", "text"))
			}
			c.ReleaseTrickles(queued)
			began, ended := time.Now(), make(chan time.Duration, 1)
			go func() { c.drain(); ended <- time.Since(began) }()
			taken := 0
			for last := false; !last; { // the client also reads once after the exit
				time.Sleep(time.Second)
				synctest.Wait()
				last = len(ended) > 0
				if taken < willTake && isFull(c.channel(trickleChannel)) {
					testkit.Check(t, os.Remove(trickleFile))
					c.channel(trickleChannel).receive()
					taken++
				}
			}
			if took := <-ended; taken != willTake || took > time.Duration(2*willTake+8)*time.Second {
				t.Errorf("the client took %d of %d, and we waited %v", taken, willTake, took)
			}
		})
	}
}

func TestADetachedRunLeavesRequestsToTheNextOne(t *testing.T) {
	segment := make([]byte, segmentSize)
	old, next := &Client{segment: segment}, &Client{segment: segment}
	old.Detach()
	next.channel(controlChannel).send("<quit/>")
	old.Report(Status{Fraction: 0.5})
	if taken := old.Poll(); taken != nil || !next.Ready() {
		t.Errorf("the old run took %v, or sent a status", taken)
	}
	if taken := next.Poll(); len(taken) != 1 || taken[0] != Quit {
		t.Errorf("the next run got %v", taken)
	}
}
