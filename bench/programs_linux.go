package main

import (
	"os"
	"testing"
	"time"

	"allot/internal/testkit"
	"allot/internal/testkit/gromacs"
	"allot/internal/testkit/lammps"
)

// A simulator is a real program that does as many steps as its input asks for.
type simulator struct {
	name                   string
	byDefault, onOneThread []string // the commands
	inputName, logName     string
	input                  func(t testing.TB, edge, steps int) string
	edge                   int
	finished               func(log string) (threads, steps int)
}

func (sim simulator) String() string { return sim.name }

var simulators = []simulator{
	{
		name:        "gromacs",
		byDefault:   []string{gromacs.Program, "mdrun"},
		onOneThread: []string{gromacs.Program, "mdrun", "-nt", "1"},
		inputName:   "topol.tpr", logName: "md.log",
		input: gromacs.Input, edge: 16, finished: gromacs.Finished,
	},
	{
		name:        "lammps",
		byDefault:   []string{lammps.Launcher, lammps.Program, "-in", "melt.in"},
		onOneThread: []string{lammps.Launcher, "-np", "1", "--bind-to", "none", lammps.Program, "-in", "melt.in"},
		inputName:   "melt.in", logName: "log.lammps",
		input: lammps.Input, edge: 10, finished: lammps.Finished,
	},
}

// A workunit is a fixed amount of work for a simulator.
type workunit struct {
	simulator
	steps int
	text  string // of the input
}

func (sim simulator) workunit(t *trial, steps int) workunit {
	return workunit{sim, steps, sim.input(t, sim.edge, steps)}
}

// realPrograms runs GROMACS and LAMMPS at the width that they choose for themselves.
func realPrograms(t *trial) {
	inTurn(t, simulators, func(t *trial, sim simulator) {
		// The work is sized by a short run, so that tasks last as long on any host and at either grant.
		const pilotSteps = 2000 // enough that its start counts little
		pilot, _ := sim.workunit(t, pilotSteps).run(t, byHand, 1)
		grants, work := []float64{1, 0.5}, map[float64]workunit{}
		for _, grant := range grants {
			work[grant] = sim.workunit(t, int(sized(24.0, 2)*grant*pilotSteps/pilot.cpu))
		}
		for round := range rounds(7, 720*time.Second) {
			starters := []starter{withOption, byHand}
			if round == 0 {
				starters = append(starters, earlierAllot, noWrapper)
			}
			inTurn(t, grants, func(t *trial, grant float64) {
				inTurn(t, turns(round, starters...), func(t *trial, how starter) { work[grant].measure(t, how, grant) })
			})
		}
	})
}

// run does the work as one task, and checks that it was all done.
func (w workunit) run(t *trial, how starter, grant float64) (cost, *testkit.Slot) {
	command := w.byDefault
	if how == byHand {
		command = w.onOneThread
	}
	s := how.slot(t, grant, command...)
	s.Write(w.inputName, w.text)
	spent := runWhole(t, s)
	if _, steps := w.finished(s.Read(w.logName)); steps != w.steps {
		t.Fatalf("the program finished %d of %d steps; it printed:\n%s", steps, w.steps, s.Read("out"))
	}
	return spent, s
}

func (w workunit) measure(t *trial, how starter, grant float64) {
	spent, s := w.run(t, how, grant)
	threads, _ := w.finished(s.Read(w.logName))
	log, err := os.Stat(s.Path(w.logName))
	testkit.Check(t, err)
	t.add("threads", float64(threads))
	t.add("seconds", spent.seconds)
	t.add("ending s", spent.ended.Sub(log.ModTime()).Seconds())
	t.add("CPUs used", spent.cpu/spent.seconds)
	t.add("grant used", spent.cpu/spent.seconds/grant)
	t.add("rate", float64(w.steps)/spent.charge(grant))
}
