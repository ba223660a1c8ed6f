package main

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"time"

	"allot/internal/testkit"
)

var (
	syncVector, lockStep, overlap = entry{"sync", 2}, entry{"allot.vector", 2}, entry{"allot.groups", 2}
	// nativeVector is the one that an environment's own makers wrote.
	nativeVector = entry{"native", 2}
	// processEach are the peers that give each environment a process.
	processEach = []entry{{"async-fork", 2}, {"async-spawn", 2}, {"subproc-fork", 2}}
)

func spinTurns(t *trial) string {
	return t.output(exec.Command(*pythonPath, pythonFile("spin.py"), "300e-6"))
}

// vectorSpeed steps simple environments with no policy, which shows what the vector itself costs.
func vectorSpeed(t *trial) {
	turns := spinTurns(t)
	entries := append([]entry{{"allot.vector", 1}, {"allot.vector", 1.5}, lockStep}, processEach...)
	workload{"0.3ms", "none", turns}.raceInNewProcesses(t, entries...)
	t.run("cartpole", func(t *trial) { workload{"cartpole", "none", turns}.race(t, 5, 0.25, append(entries, nativeVector)...) })
	t.run("images", func(t *trial) { workload{"images", "none", turns}.race(t, 5, 0.25, entries...) })
}

// vectorOverlap has a policy that takes as long as stepping all environments in one process.
func vectorOverlap(t *trial) {
	workload{"0.3ms", "equal", spinTurns(t)}.raceInNewProcesses(t, lockStep, overlap)
}

// atariAndMuJoCo steps Atari and MuJoCo, alone and with a policy network.
func atariAndMuJoCo(t *trial) {
	for _, name := range []string{"atari", "mujoco"} {
		entries := []entry{lockStep, {"async-fork", 2}}
		if name == "atari" {
			entries = append(entries, nativeVector)
		}
		t.run(name+"/none", func(t *trial) { workload{name, "none", "0"}.race(t, 7, 1, entries...) })
		t.run(name+"/network", func(t *trial) { workload{name, "network", "0"}.race(t, 7, 1, append(entries, overlap)...) })
	}
}

// vectorState measures get_state and set_state.
func vectorState(t *trial) {
	inTurn(t, []string{"cartpole", "atari", "mujoco"}, func(t *trial, name string) {
		for range sized(3, 1) {
			command := exec.Command(*pythonPath, pythonFile("state.py"), name)
			command.Env = append(os.Environ(), pythonPackage())
			var get, set, size float64
			_, err := fmt.Sscan(t.output(command), &get, &set, &size)
			testkit.Check(t, err)
			t.add("get ms", get)
			t.add("set ms", set)
			t.add("MB", size)
		}
	})
}

// vectorMemory runs each contender alone, because PSS divides a library's pages among all who map it.
func vectorMemory(t *trial) {
	turns := spinTurns(t)
	kinds := []string{"sync", "allot.vector", "async-fork", "async-spawn", "dummy", "allot.sb3", "subproc-fork", "subproc-spawn"}
	inTurn(t, kinds, func(t *trial, kind string) {
		if kind == "subproc-spawn" && !roomForPyTorches(t) {
			t.Logf("left out: it needs a full run, 12 GB of memory and 90 s")
			return
		}
		c := workload{"0.3ms", "none", turns}.start(t, entry{kind, 2})
		t.add("processes", c.processes)
		for range sized(3, 1) {
			c.begin(t, 0.25)
			turn := c.end(t)
			t.add("PSS MB", turn.pss)
			t.add("steps a CPU second", turn.perCPUSecond)
		}
	})
}

// roomForPyTorches reports whether 33 processes can each import their own.
func roomForPyTorches(t *trial) bool {
	deadline, _ := t.ctx.Deadline()
	return !*quick && time.Until(deadline) > 90*time.Second && count("/proc/meminfo", "MemAvailable")*kibibyte > 12e9
}

// raceInNewProcesses repeats a race. A process's speed can depend on the layout of its memory, which more
// rounds in the same processes would not even out.
func (w workload) raceInNewProcesses(t *trial, others ...entry) {
	for range sized(8, 1) {
		t.run(w.name, func(t *trial) { w.race(t, 4, 0.5, others...) })
	}
}

// race starts SyncVectorEnv and the others, and has them take turns, so that a drifting host treats them alike.
func (w workload) race(t *trial, laps int, seconds float64, others ...entry) {
	entries := append([]entry{syncVector}, others...)
	twin, running := w.start(t, syncVector), map[entry]*contender{}
	for _, e := range entries {
		running[e] = w.start(t, e)
		t.add(e.String()+"/processes", running[e].processes)
	}
	for range rounds(laps, time.Duration(laps)*12*time.Second) {
		// Two that never wait for each other show what the host's second CPU is worth.
		twin.begin(t, seconds)
		running[syncVector].begin(t, seconds)
		one, other := twin.end(t), running[syncVector].end(t)
		t.add("two of sync at 2/steps a second", one.perSecond+other.perSecond)
		t.add("two of sync at 2/steps a CPU second", (one.perCPUSecond+other.perCPUSecond)/2)
		var best float64
		for _, e := range entries {
			running[e].begin(t, seconds)
			turn := running[e].end(t)
			t.add(e.String()+"/steps a second", turn.perSecond)
			t.add(e.String()+"/steps a CPU second", turn.perCPUSecond)
			if slices.Contains(processEach, e) {
				best = max(best, turn.perCPUSecond)
			}
		}
		t.add("best peer/steps a CPU second", best)
		slices.Reverse(entries)
	}
}
