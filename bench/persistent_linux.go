package main

import (
	"slices"
	"strconv"
	"time"

	"allot/internal/testkit"
)

// persistentQueue times 200 units of 10 ms in a Python that imports NumPy, at a grant of 1.
func persistentQueue(t *trial) {
	program, units := newUnitProgram(t), sized(200, 10)
	testkit.FakeApp(t) // it starts each task, and would otherwise be built in the first one's time
	fast, slow := []queueStyle{plainLoop, persistentStyle}, []queueStyle{processAUnit}
	if *earlierPath != "" {
		slow = append(slow, earlierQueue)
	}
	round := func(styles []queueStyle) {
		program := program.withUnitsOf(t, 0.010) // in each round, since the host's speed drifts
		inTurn(t, styles, func(t *trial, style queueStyle) { program.timeUnits(t, style, units) })
		slices.Reverse(fast)
	}
	// The slow styles take ten times as long. They join the first round, so that their samples
	// line up with those of the plain loop.
	round(slices.Concat(fast, slow))
	for range rounds(60, 300*time.Second) {
		round(fast)
	}
}

func (p unitProgram) timeUnits(t *trial, style queueStyle, units int) {
	who := signals
	if style == earlierQueue {
		who = earlier
	}
	s := who.slot(t, 1)
	s.Poll = 2 * sampling                      // Allot's exit waits until the client has read its last status
	s.Env = append(s.Env, "PYTHONUNBUFFERED=") // a client does not set it, but the benchmark's caller may have
	if style == plainLoop {
		s.Program = "sh"
		s.Args = append([]string{"-c", `exec "$@" >` + unitsOutput, "sh"}, p.command("loop", strconv.Itoa(units))...)
		s.Env = append(s.Env, "OMP_NUM_THREADS=1", "OPENBLAS_NUM_THREADS=1", "MKL_NUM_THREADS=1") // sized by hand
	} else {
		useTOML(t, s, p.job(style, units))
	}

	took := runWhole(t, s)
	if finished := finishedUnits(t, s.Read(unitsOutput)); finished != units {
		t.Fatalf("%d of %d units gave a result", finished, units)
	}
	t.add("s", took.seconds)
	t.add("CPU s", took.cpu)
}
