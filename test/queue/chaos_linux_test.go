package queue

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"allot/internal/testkit"
)

// Each worker prints a unit's row in two pieces. It takes no unit from the number in the file "gate" on,
// so that the queue cannot end before the test has struck often enough.
const (
	shellWorker = `while read u; do
		until read gate <gate && test $u -lt $gate; do sleep 0.01; done
		printf $u; printf $u >&2; sleep 0.002; echo; echo >&2; echo allot done
	done`
	pythonWorker = `import os, sys, time
for line in sys.stdin:
    while int(line) >= int(open("gate").read()):
        time.sleep(0.01)
    for piece in line.strip(), "\n":
        print(piece, end="", flush=True)
        print(piece, end="", flush=True, file=sys.stderr)
        time.sleep(0.001)
    os.write(1, b"\0allot done\n")`
	systemPython = "/usr/bin/python3"
)

func TestEachUnitsOutputIsThereOnceThroughQuitsAndKills(t *testing.T) {
	t.Parallel()
	for seed := range uint64(4) {
		python, perUnit := seed%2 == 1, seed/2 == 1
		t.Run(fmt.Sprintf("seed %d, Python %v, a file for each unit %v", seed, python, perUnit), func(t *testing.T) {
			const strikes, unitsBetween = 18, 20
			const units = (strikes + 1) * unitsBetween
			s, script, stdout := newSlot(t), shellWorker, shared
			if python {
				_, err := os.Stat(systemPython)
				testkit.Need(t, err == nil, "install python3")
				s.Write("worker.py", pythonWorker)
				script = "exec " + systemPython + " worker.py"
			}
			if perUnit {
				stdout = "stdout = 'out/${unit}'"
			}
			s.queue(units, script, stdout, "stderr = 'errors/${unit}'", "cpu = 0.3", fmt.Sprint("retries = ", strikes))
			random := rand.New(rand.NewPCG(seed, 0))
			s.openGate(0)
			task := s.Start()
			for strike, kind := range random.Perm(strikes) {
				s.openGate((strike + 1) * unitsBetween)
				// A unit's file is made when the unit is given out.
				target := fmt.Sprint("errors/", strike*unitsBetween+4+random.IntN(unitsBetween/2))
				for deadline := time.Now().Add(testkit.Patience); !s.Exists(target); time.Sleep(time.Millisecond) {
					if task.Exited() || time.Now().After(deadline) {
						t.Fatalf("the queue never came to %s", target)
					}
				}
				time.Sleep(time.Duration(random.IntN(4000)) * time.Microsecond)
				task = s.strike(task, kind, random.Int())
			}
			s.openGate(units)
			s.expectSuccess(task)
			for unit := range units {
				if s.expectFile(fmt.Sprint("errors/", unit), fmt.Sprintln(unit)); perUnit {
					s.expectFile(fmt.Sprint("out/", unit), fmt.Sprintln(unit))
				}
			}
			if !perUnit {
				s.expectRows(units)
			}
			s.expectLog("was killed by SIGKILL", "already finished")
		})
	}
}

func (s slot) openGate(units int) {
	s.Write("gate.new", fmt.Sprintln(units))
	testkit.Check(s.t, os.Rename(s.Path("gate.new"), s.Path("gate")))
}

// strike harms the task in one of six ways, and returns the run that goes on.
func (s slot) strike(task *testkit.Task, kind, choice int) *testkit.Task {
	inner := task.Inner()
	workers := slices.DeleteFunc(s.Processes(), func(p testkit.Process) bool {
		return p.Parent != inner.PID || !strings.Contains(strings.Join(p.Args, " "), "worker.")
	})
	switch kind % 6 {
	case 0:
		task.Quit()
	case 1:
		inner.Kill()
	case 2:
		task.Outer().Kill()
	case 3: // as at a shutdown
		for _, p := range append(workers, inner) {
			p.Signal(syscall.SIGTERM)
		}
	default:
		if len(workers) > 0 {
			workers[choice%len(workers)].Kill()
		}
		return task
	}
	task.Wait()
	s.AwaitClean()
	return s.Start()
}
