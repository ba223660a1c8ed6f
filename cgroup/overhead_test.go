package cgroup

import (
	"math"
	"testing"
	"time"

	"pgregory.net/rapid"

	"allot/internal/testkit/seeded"
)

func seconds(s float64) time.Duration { return time.Duration(s * float64(time.Second)) }

// Allot spends `routine` CPUs at all times, and `perCPU` more for each CPU that the app takes.
func simulateOverhead(grant, routine, perCPU, length float64) (app, allot float64) {
	th, o := throttle{grant: grant}, overhead{}
	var due, sampledAt float64
	var held bool
	for i := range int(length / step) {
		if at := float64(i) * step; at >= due {
			o.charge(seconds(allot), at-sampledAt, grant, held)
			hold, wait := th.decide(sample{at, at, app + o.charged}, 4)
			held, due, sampledAt = hold, at+min(wait, 1), at
		}
		if allot += routine * step; !held {
			app, allot = app+step, allot+perCPU*step
		}
	}
	return app, allot
}

func TestAllotAndAThrottledAppShareTheGrant(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		grant := rapid.Float64Range(0.05, 0.95).Draw(t, "grant")
		app, allot := simulateOverhead(grant, 0.004, rapid.Float64Range(0, 2).Draw(t, "overhead"), 60)
		if ratio := (app + allot) / (60 * grant); math.Abs(ratio-1) > 0.03 {
			t.Errorf("the app used %.2f s and Allot %.2f s, which is %.3f of the grant", app, allot, ratio)
		}
	})
}

func TestRoutineWorkNeverPausesOneThreadAtAGrantOfOne(t *testing.T) {
	if app, _ := simulateOverhead(1, 0.015, 0, 60); app < 59.99 {
		t.Errorf("the app ran for %.2f s of 60", app)
	}
	if app, allot := simulateOverhead(1, 0, 0.5, 60); app+allot > 60*1.03 {
		t.Errorf("with a flood of output, the app used %.2f s and Allot %.2f s of 60", app, allot)
	}
}

func TestAGrantBelowTheRoutineWorkStillLetsTheAppRun(t *testing.T) {
	if app, _ := simulateOverhead(0.01, 0.02, 0, 600); app < 600*0.01/3 {
		t.Errorf("the app ran for %.2f s", app)
	}
}

func TestAQuotaLeavesRoomForTheOverhead(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		grant, perCPU := rapid.Float64Range(0.05, 8).Draw(t, "grant"), rapid.Float64Range(0, 3).Draw(t, "overhead")
		var q quotaShare
		var app, allot float64
		changes := 0
		for at := 1.0; at <= 60; at++ {
			app, allot = app+grant-q.withheld, allot+perCPU*(grant-q.withheld)
			if q.adjust(grant, at, app, allot) {
				changes++
			}
		}
		if ratio := (grant - q.withheld) * (1 + perCPU) / grant; math.Abs(ratio-1) > 0.035 || changes > 2 {
			t.Errorf("after %d changes the two use %.3f of the grant", changes, ratio)
		}
		if q.adjust(grant, 70, app, allot); q.withheld != 0 {
			t.Errorf("%.3f CPUs are withheld from an app that rests", q.withheld)
		}
	})
}
