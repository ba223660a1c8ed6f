package cgroup

import (
	"math"
	"testing"

	"pgregory.net/rapid"

	"allot/internal/testkit/seeded"
)

// Allot wakes up to 5 ms late, and other samples come in between.
func TestRestsLeaveATaskItsShareOfTime(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		share := rapid.Float64Range(0.005, 0.999).Draw(t, "share")
		late, longestSleep := rapid.Float64Range(0.0001, 0.005).Draw(t, "late"), rapid.Float64Range(0.05, 1).Draw(t, "sleep")
		r := rests{forgone: 1 - share}
		var total, ran, rested, elapsed float64
		for total < 1000 {
			elapsed = min(r.decide(elapsed), longestSleep) + late
			if total += elapsed; !r.resting {
				ran, rested = ran+elapsed, 0
			} else if rested += elapsed; rested > longestRest+0.01 {
				t.Fatalf("it rested for %.2f s", rested)
			}
		}
		if math.Abs(ran/total-share) > 0.02*share {
			t.Fatalf("it ran for %.4f of its time", ran/total)
		}
	})
}

func TestARunThatWentOnTooLongIsPaidBackOnlyInPart(t *testing.T) {
	r := rests{forgone: 0.9}
	if wait := r.decide(5); !r.resting || math.Abs(wait-longestRest) > 1e-9 {
		t.Errorf("resting is %v, for %g s", r.resting, wait)
	}
	if r.forgone = 0; r.decide(0) < 1 || r.resting {
		t.Error("it still rests with the whole of its time")
	}
}
