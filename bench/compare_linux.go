package main

import (
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"allot/bench/results"
)

// compare measures this Allot beside an earlier one, both under the signals back end. The two run
// side by side where they fit the CPUs, and otherwise take short turns, so a drifting host treats them alike.
func compare(t *trial) {
	t.run("steps", compareSteps)
	t.run("suspend", func(t *trial) {
		sideBySide(t, bothBuilds(0), func(t *trial, who subject) { timeSuspends(t, who, 45*time.Second) })
	})
	t.run("slow disk", func(t *trial) {
		for round := range rounds(9, 30*time.Second) {
			sideBySide(t, bothBuilds(round), timeSuspendOnSlowDisk)
		}
	})
	t.run("cap", func(t *trial) {
		for round := range rounds(3, 55*time.Second) {
			sideBySide(t, bothBuilds(round), func(t *trial, who subject) {
				sideBySide(t, []load{{0.1, 64}, {0.5, 64}}, who.holdTo)
			})
		}
	})
	t.run("burst", func(t *trial) { firstLeads(t, bothBuilds(0)) })
	t.run("queue", func(t *trial) {
		for round := range rounds(10, 35*time.Second) {
			inTurn(t, bothBuilds(round), func(t *trial, who subject) { timeQueue(t, who, sized(1500, 300)) })
		}
	})
	t.run("within grant", func(t *trial) {
		sideBySide(t, bothBuilds(0), func(t *trial, who subject) { costWithinGrant(t, who, 32) })
	})
	t.run("held back", func(t *trial) {
		sideBySide(t, bothBuilds(0), func(t *trial, who subject) { costWhileHeldBack(t, who, 32) })
	})
}

// bothBuilds changes their order from round to round, since going first or second can cost time.
func bothBuilds(round int) []subject {
	builds := []subject{signals, earlier}
	if round%2 == 1 {
		slices.Reverse(builds)
	}
	return builds
}

// compareSteps runs one task at a time, since one task's fsync would delay another's. The steps are
// shorter than those of timeSteps, which gives more samples.
func compareSteps(t *trial) {
	random := rand.New(rand.NewPCG(1, 1))
	first, between := map[subject]results.Samples{}, map[subject]results.Samples{}
	for round := range rounds(40, 60*time.Second) {
		lengths := make([]float64, 6)
		for i := range lengths {
			lengths[i] = random.Float64() / 10
		}
		inTurn(t, append(bothBuilds(round), bare), func(t *trial, who subject) {
			var running sync.WaitGroup
			defer running.Wait()
			task := startTimed(t, who, lengths, &running)
			if running.Wait(); !t.Failed() {
				first[who] = append(first[who], task.beforeFirstStep())
				between[who] = append(between[who], task.betweenSteps()...)
			}
		})
	}
	addBeyondBare(t, "first step ms", first)
	addBeyondBare(t, "between steps ms", between)
}
