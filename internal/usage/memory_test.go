package usage

import (
	"slices"
	"testing"

	"allot/internal/job"
	"allot/internal/state"
)

func beside(first uint64, n int, each uint64) []uint64 {
	return append([]uint64{first}, slices.Repeat([]uint64{each}, n)...)
}

func TestMemoryIsDividedBetweenTheMainProgramAndItsOwnWorkers(t *testing.T) {
	for name, c := range map[string]struct {
		workers      int
		packed       bool
		readings     [][]uint64 // the leader first
		main, worker uint64
	}{
		"plain":                  {8, false, [][]uint64{{400}, beside(400, 8, 20)}, 400, 20},
		"packed":                 {4, true, [][]uint64{beside(420, 3, 20)}, 400, 20},
		"packed into one":        {1, true, [][]uint64{{480}}, 480, 0},
		"one worker":             {1, false, [][]uint64{{400, 20}}, 400, 20},
		"main is a worker too":   {8, false, [][]uint64{beside(400, 7, 20)}, 400, 20},
		"helpers":                {4, false, [][]uint64{append(beside(400, 4, 20), 3, 3)}, 406, 20},
		"uneven growth":          {4, false, [][]uint64{{400, 20, 1, 1, 1}, beside(400, 4, 20)}, 400, 20},
		"main peaks before":      {2, false, [][]uint64{{430}, beside(400, 2, 20)}, 430, 20},
		"launcher, at the start": {8, false, [][]uint64{{1, 300}, {1, 400, 5}, append(beside(1, 8, 20), 400)}, 401, 20},
		"launcher, at the end":   {8, false, [][]uint64{append(beside(1, 8, 20), 400), {1, 400}}, 401, 20},
		"launcher, two workers":  {2, false, [][]uint64{{1, 300}, {1, 400, 20, 20}}, 401, 20},
		"launcher, and threads":  {8, false, [][]uint64{{1, 560}}, 561, 0},
	} {
		var m memoryPeaks
		for _, reading := range c.readings {
			m.noteOwnWorkers(reading[0], reading[1:], c.workers, c.packed)
		}
		if got := m.split(c.workers); got.Main != c.main || got.Worker != c.worker {
			t.Errorf("%s: %+v, want main %d and a worker %d", name, got, c.main, c.worker)
		}
	}
}

func TestAPoolsLargestWorkerCounts(t *testing.T) {
	var m memoryPeaks
	m.notePool(430, []uint64{5})
	m.notePool(400, []uint64{20, 30, 20})
	m.notePool(430, nil)
	if got := m.split(3); got != (state.Memory{Workers: 3, Main: 430, Worker: 30, Clear: true}) {
		t.Errorf("%+v", got)
	}
}

func TestATrainerOrAHelperAloneIsNoWorker(t *testing.T) {
	for name, reading := range map[string][]uint64{"a launcher's trainer": {1, 200}, "a helper beside threads": {200, 1}} {
		var m memoryPeaks
		if m.noteOwnWorkers(reading[0], reading[1:], 8, false); m.worker != 0 {
			t.Errorf("%s: a worker has %d", name, m.worker)
		}
	}
}

func TestOfAStepsRunsTheMostTellingCounts(t *testing.T) {
	type run struct {
		workers int
		reading []uint64 // the leader first
		killed  bool
	}
	for name, c := range map[string]struct {
		packed       bool
		runs         []run
		main, worker uint64
	}{
		"the last is not seen":          {false, []run{{4, beside(400, 4, 20), false}, {4, []uint64{0}, false}}, 400, 20},
		"the last only loads":           {false, []run{{4, beside(400, 4, 20), false}, {8, beside(380, 8, 1), false}}, 400, 20},
		"the killed were still growing": {false, []run{{8, beside(1, 8, 25), true}, {1, []uint64{1, 150}, false}}, 1, 150},
		"killed for its threads":        {false, []run{{16, []uint64{238}, true}, {6, []uint64{120}, false}}, 120, 0},
		"killed for its buffers":        {false, []run{{16, beside(238, 16, 1), true}, {6, beside(120, 6, 1), false}}, 120, 1},
		"a quit while workers start":    {false, []run{{12, beside(1, 5, 20), false}, {12, beside(1, 12, 20), false}}, 1, 20},
		"a launcher, at first with one": {false, []run{{1, []uint64{1, 100, 5}, false}, {8, append(beside(1, 8, 5), 100), false}}, 101, 5},
		"packed, at first into one":     {true, []run{{1, []uint64{161}, false}, {4, beside(44, 3, 41), false}}, 3, 41},
	} {
		g, step := newFakeGroup(), &job.Step{Workers: &job.Workers{Packed: c.packed}}
		for _, r := range c.runs {
			g.meter.BeginStep(Start{Step: step})
			if g.observe(r.workers, r.reading...); r.killed {
				g.meter.StepOutgrew()
			}
		}
		if got := g.meter.FinishStep(); got.MainMemory != c.main || got.WorkerMemory != c.worker {
			t.Errorf("%s: %+v, want main %d and a worker %d", name, got.memory, c.main, c.worker)
		}
	}
}
