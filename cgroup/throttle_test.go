package cgroup

import (
	"testing"

	"pgregory.net/rapid"

	"allot/internal/testkit/seeded"
)

const step = 0.001

// simulate runs an app that takes demand(t) CPUs whenever it may, and returns its total at each step.
func simulate(grant, cores, seconds float64, demand func(at float64) float64) (used []float64, stops int) {
	th := throttle{grant: grant}
	var cpu, due float64
	var held bool
	for i := range int(seconds / step) {
		at := float64(i) * step
		if at >= due {
			hold, wait := th.decide(sample{at, at, cpu}, cores)
			if hold && !held {
				stops++
			}
			held, due = hold, at+min(wait, 1)
		}
		used = append(used, cpu)
		if !held {
			cpu += demand(at) * step
		}
	}
	return used, stops
}

func worstSecond(used []float64, from float64) (worst float64) {
	for i := int(from/step) + 1000; i < len(used); i++ {
		worst = max(worst, used[i]-used[i-1000])
	}
	return worst
}

func TestGreedyAppAveragesItsGrant(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		cores := float64(rapid.IntRange(2, 16).Draw(t, "cores"))
		grant := rapid.Float64Range(0.1, 1.75).Draw(t, "grant")
		demand := rapid.Float64Range(grant*1.05, cores).Draw(t, "demand")
		used, stops := simulate(grant, cores, 25, func(float64) float64 { return demand })
		if ratio := used[len(used)-1] / (25 * grant); ratio < 0.98 || ratio > 1.02 {
			t.Errorf("used %.3f of the grant", ratio)
		}
		if worst := worstSecond(used, 2) / grant; grant >= 0.5 && worst > 1.3 {
			t.Errorf("the worst second was %.2f of the grant", worst)
		}
		if stops > 25*20 {
			t.Errorf("it was stopped %d times", stops)
		}
	})
}

func TestAppThatWantsUpToTwiceItsGrantIsSeldomStopped(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		grant := rapid.Float64Range(0.1, 1).Draw(t, "grant")
		demand := grant * rapid.Float64Range(1.2, 2).Draw(t, "demand / grant")
		if _, stops := simulate(grant, 2, 25, func(float64) float64 { return demand }); stops > 25*5.2 {
			t.Errorf("it was stopped %d times in 25 s", stops)
		}
	})
}

func TestPhasesDoNotBreakTheWorstSecond(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		grant, phase := rapid.Float64Range(0.5, 1.75).Draw(t, "grant"), rapid.Float64Range(0.2, 4).Draw(t, "phase")
		light := rapid.Float64Range(0, 1).Draw(t, "light")
		used, _ := simulate(grant, 4, 20, func(at float64) float64 {
			if at < 2 || int(at/phase)%2 == 0 {
				return 4
			}
			return light
		})
		if worst := worstSecond(used, 2) / grant; worst > 1.3 {
			t.Errorf("the worst second was %.2f of the grant", worst)
		}
	})
}

func TestAppUnderItsGrantInEverySecondIsNeverStopped(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		grant := rapid.Float64Range(0.1, 1.75).Draw(t, "grant")
		period := 1000 / rapid.SampledFrom([]int{1, 2, 4, 10}).Draw(t, "bursts a second")
		busy := int(float64(period) * grant / 2 * rapid.Float64Range(0, 1).Draw(t, "load"))
		_, stops := simulate(grant, 2, 15, func(at float64) float64 {
			if int(at/step+0.5)%period < busy {
				return 2
			}
			return 0
		})
		if stops > 0 {
			t.Errorf("it was stopped %d times", stops)
		}
	})
}

func TestQuotaIsOneThatTheKernelTakes(t *testing.T) {
	for cpus, want := range map[float64][2]int64{1.5: {150_000, 100_000}, 0.29: {29_000, 100_000}, 0.005: {5000, 1e6}, 1e-5: {1000, 1e6}} {
		if got, period := quota(cpus); got != want[0] || int64(period) != want[1] {
			t.Errorf("%g CPUs: %d/%d, want %v", cpus, got, period, want)
		}
	}
}
