package heat

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"pgregory.net/rapid"

	"allot/internal/testkit/seeded"
)

const minute = 60

func noise() *rand.Rand { return rand.New(rand.NewPCG(1, 2)) }

var (
	oneTask       = []float64{0}
	fourAtOnce    = []float64{0, 0.3, 0.5, 0.8}
	fourOneByOne  = []float64{0, 100.3, 200.5, 300.8}
	taskPatterns  = map[string][]float64{"one task": oneTask, "four at once": fourAtOnce, "four one by one": fourOneByOne}
	typicalLimits = []float64{60, 70, 80}
)

// With -v this prints the figures in docs/temperature.md.
func TestTasksSettleAtTheLimitAndDoTheWorkThatItAllows(t *testing.T) {
	for name, starts := range taskPatterns {
		var furthest, overshoot, widestSwing float64
		leastWork, slowest := math.Inf(1), 0
		for _, c := range chips {
			for _, limit := range typicalLimits {
				h := scene{chip: c, limit: limit, starts: starts}.run(60*minute, noise())
				settled, label := h[10*minute:], fmt.Sprintf("%s on the %s at %g", name, c.name, limit)
				lowest, highest := settled.span(celsiusOf)
				if lowest < limit-2 || highest > limit+2 {
					t.Errorf("%s: between %.1f and %.1f degrees", label, lowest, highest)
				}
				work := settled.mean(loadOf) / c.allowedShare(limit)
				if work < 0.9 {
					t.Errorf("%s: %.2f of the work that the limit allows", label, work)
				}
				least, most := settled.span(loadOf)
				if most-least > 0.15 {
					t.Errorf("%s: the load swings between %.2f and %.2f", label, least, most)
				}
				_, peak := h.span(celsiusOf)
				if peak > limit+10 {
					t.Errorf("%s: it first reached %.1f degrees", label, peak)
				}
				furthest, overshoot, widestSwing = max(furthest, limit-lowest, highest-limit), max(overshoot, peak-limit), max(widestSwing, most-least)
				leastWork, slowest = min(leastWork, work), max(slowest, h.settledAfter(limit, 2)-int(starts[len(starts)-1]))
			}
		}
		t.Logf("%s: within %.1f degrees, %.2f of the work, load within %.2f, first overshoot %.1f degrees, settled after %d s",
			name, furthest, leastWork, widestSwing, overshoot, slowest)
	}
}

func TestTasksThatStartApartEndWithLikeShares(t *testing.T) {
	for _, c := range chips {
		last := scene{chip: c, limit: 70, starts: fourOneByOne}.run(90*minute, noise())[80*minute:]
		for task := range fourOneByOne {
			if ratio := last.mean(shareOf(task)) / last.mean(loadOf); ratio < 0.85 || ratio > 1.15 {
				t.Errorf("on the %s, task %d has %.2f of its fair share", c.name, task, ratio)
			}
		}
	}
}

func TestTheOthersTakeUpWhatAnEndedTaskLeaves(t *testing.T) {
	never := math.Inf(1)
	h := scene{chip: chips[0], limit: 60, starts: fourAtOnce, ends: []float64{never, never, 15 * minute, 15 * minute}}.run(30*minute, noise())
	if work := h[20*minute:].mean(loadOf) / chips[0].allowedShare(60); work < 0.9 {
		t.Errorf("two tasks do %.2f of the work that the limit allows", work)
	}
}

func TestAChipThatStaysCoolLosesNoWork(t *testing.T) {
	for _, c := range chips {
		hottest := c.idle + c.dieRise + c.sinkRise
		if work := (scene{chip: c, limit: hottest + 4, starts: oneTask}).run(30*minute, noise()).mean(loadOf); work < 0.999 {
			t.Errorf("the %s never reaches its limit, yet the task did %.4f of its work", c.name, work)
		}
	}
}

// An hour of too much heat from elsewhere must leave no debt behind.
func TestATaskYieldsToOtherProgramsAndComesBack(t *testing.T) {
	game := func(seconds float64) float64 {
		if seconds > 10*minute && seconds < 70*minute {
			return 0.9
		}
		return 0
	}
	h := scene{chip: chips[0], limit: 70, starts: oneTask, other: game}.run(90*minute, noise())
	if least, most := h[15*minute : 70*minute].span(loadOf); least != leastShare || most != leastShare {
		t.Errorf("beside the other program its share is from %.3f to %.3f", least, most)
	}
	if lowest, highest := h[75*minute:].span(celsiusOf); lowest < 68 || highest > 72 {
		t.Errorf("five minutes later the chip is between %.1f and %.1f degrees", lowest, highest)
	}
}

func TestAnyChipSettles(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		draw := func(name string, least, most float64) float64 { return rapid.Float64Range(least, most).Draw(t, name) }
		c := chip{
			idle: draw("idle", 25, 50), dieRise: draw("die", 5, 30), sinkRise: draw("sink", 20, 45), dieSeconds: draw("die lag", 0.5, 3),
			sinkSeconds: draw("sink lag", 20, 200), sensorLag: draw("sensor lag", 0, 3), noise: draw("noise", 0, 1), readEvery: draw("read", 1, 2),
		}
		limit := c.idle + draw("allowed", 0.25, 0.9)*(c.dieRise+c.sinkRise)
		starts := rapid.SliceOfN(rapid.Float64Range(0, 120), 1, 8).Draw(t, "starts")
		settled := scene{chip: c, limit: limit, starts: starts}.run(30*minute, noise())[15*minute:]
		lowest, highest := settled.span(celsiusOf)
		if work := settled.mean(loadOf) / c.allowedShare(limit); lowest < limit-2 || highest > limit+2 || work < 0.9 {
			t.Fatalf("for a limit of %.1f: between %.1f and %.1f degrees, and %.2f of the work", limit, lowest, highest, work)
		}
	})
}

func TestNoReadingMakesTheShareJump(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		var c control
		for _, celsius := range rapid.SliceOfN(rapid.Float64Range(1, 149), 1, 200).Draw(t, "readings") {
			next := c.next(celsius, 80, 1)
			if !(next.share >= leastShare && next.share <= 1) || (c.share > 0 && (next.share > 1.06*c.share || next.share < 0.79*c.share)) {
				t.Fatalf("at %g degrees the share went from %g to %g", celsius, c.share, next.share)
			}
			c = next
		}
	})
}
