package steps

import (
	"math/rand/v2"
	"testing"
	"time"

	"allot/internal/events"
)

const tick = 100 * time.Millisecond

func TestOnlyALittleOfALateTurnCounts(t *testing.T) {
	for gap, want := range map[time.Duration]time.Duration{
		events.PollEvery:       events.PollEvery,
		100 * time.Millisecond: 25 * time.Millisecond, // what the group's clock makes of a very long gap
		4 * time.Second:        25 * time.Millisecond,
	} {
		l := lateness{lastCall: time.Hour}
		if counted := gap - l.lostBy(time.Hour+gap); counted != want {
			t.Errorf("%v of %v counts, want %v", counted, gap, want)
		}
	}
}

func TestBlockedTimeIsLeftOutUnlessTheTaskComputes(t *testing.T) {
	for name, c := range map[string]struct {
		blocked bool
		cpus    float64
		want    time.Duration // of 10 s
	}{
		"asleep":                {false, 0, 10 * time.Second},
		"blocked":               {true, 0, 0},
		"blocked half the time": {true, 0.5, 5 * time.Second},
		"one thread of many":    {true, 8, 10 * time.Second},
	} {
		var b blockage
		for now := tick; now <= 10*time.Second; now += tick {
			b.count(c.blocked, now, time.Duration(c.cpus*float64(now.Truncate(cpuReadEvery))))
		}
		if work := b.free - b.total; work != c.want {
			t.Errorf("%s: %v of work, want %v", name, work, c.want)
		}
	}
}

func TestBlockedTimeNeverTurnsTheClockBack(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var b blockage
	var free, cpu, work time.Duration
	for range 10_000 {
		free += time.Duration(random.Int64N(int64(tick)))
		if random.IntN(10) == 0 {
			cpu += time.Duration(random.Int64N(int64(2 * time.Second)))
		}
		b.count(random.IntN(3) > 0, free, cpu)
		if now := free - b.total; now < work || now > free {
			t.Fatalf("work goes from %v to %v at %v", work, now, free)
		}
		work = free - b.total
	}
}
