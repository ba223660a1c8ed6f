package main

import (
	"fmt"
	"time"

	"allot/internal/testkit"
	"allot/internal/testkit/solver"
)

// Only the first rounds have the peers. That leaves more time for the figures that have a target.
const peerRounds = 2

// selfSizingSolver fills the host with tasks of 1 CPU, each a solver that counts the CPUs for itself.
func selfSizingSolver(t *trial) {
	for round := range rounds(10, 130*time.Second) {
		starters := []starter{byHand, withOption}
		if round < peerRounds {
			starters = append(starters, thisAllot, earlierAllot, noWrapper)
		}
		inTurn(t, turns(round, starters...), func(t *trial, how starter) {
			options := []string{"-s", sized("4", "1")}
			if how == byHand {
				options = append(options, "-t", "1")
			}
			solve(t, how, hostCPUs, options...)
		})
	}
}

// fixedThreads runs one task of 1 CPU, whose solver ignores the CPU count. Its threads must not be left on one CPU.
func fixedThreads(t *trial) {
	for round := range rounds(5, 200*time.Second) {
		inTurn(t, []int{2, 8}, func(t *trial, threads int) {
			inTurn(t, turns(round, withOption, earlierAllot, noWrapper), func(t *trial, how starter) {
				seconds := sized("9", "2")
				if how == noWrapper { // no pin or first burst has to pass
					seconds = "1"
				}
				solve(t, how, 1, "-t", fmt.Sprint(threads), "-s", seconds)
			})
		})
	}
}

// solve runs so many tasks of 1 CPU side by side.
func solve(t *trial, how starter, tasks int, options ...string) {
	slots := make([]*testkit.Slot, tasks)
	for i := range slots {
		slots[i] = how.slot(t, 1, append([]string{solver.Program(t)}, options...)...)
		slots[i].Init = slots[0].Init // one client, with one data directory
	}
	spent := runWhole(t, slots...)
	var sweeps, solversCPU float64
	for _, s := range slots {
		result := solver.Parse(t, s.Read("out"))
		sweeps += float64(result.Sweeps)
		solversCPU += result.CPU
		t.add("threads", float64(result.Threads))
	}
	if spent.cpu < solversCPU {
		t.Fatalf("the solvers used %.3f CPU seconds, of which only %.3f were counted", solversCPU, spent.cpu)
	}
	t.add("CPUs used", spent.cpu/spent.seconds)
	t.add("rate", sweeps/spent.charge(1))
}
