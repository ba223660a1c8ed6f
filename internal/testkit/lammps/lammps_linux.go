// Package lammps makes a small input for the real LAMMPS: a Lennard-Jones crystal that melts.
package lammps

import (
	"fmt"
	"os"
	"regexp"
	"strconv"
	"testing"

	"allot/internal/testkit"
)

// Where Debian installs LAMMPS and its launcher. That build has no OpenMP styles, so it uses several
// CPUs only as MPI ranks. Without -np, the launcher starts a rank for each core that it counts.
const (
	Program  = "/usr/bin/lmp"
	Launcher = "/usr/bin/mpirun"
)

const script = `units lj
lattice fcc 0.8442
region cube block 0 %[1]d 0 %[1]d 0 %[1]d
create_box 1 cube
create_atoms 1 box
mass 1 1.0
velocity all create 1.4 1 loop geom
pair_style lj/cut 2.5
pair_coeff 1 1 1.0 1.0
fix motion all nve
run %[2]d
`

// Input returns a script for "lmp -in", for a cube with so many cells of four atoms along each edge.
func Input(t testing.TB, edge, steps int) string {
	t.Helper()
	_, err := os.Stat(Program)
	testkit.Need(t, err == nil, "install lammps")
	return fmt.Sprintf(script, edge, steps)
}

// LAMMPS's "procs" are its ranks times the threads of each.
var summary = regexp.MustCompile(`Loop time of \S+ on (\d+) procs for (\d+) steps`)

// Finished reads log.lammps. It returns the threads of all ranks together, and the steps of a run
// that came to its end, or else zeros.
func Finished(log string) (threads, steps int) {
	if match := summary.FindStringSubmatch(log); match != nil {
		threads, _ = strconv.Atoi(match[1])
		steps, _ = strconv.Atoi(match[2])
	}
	return threads, steps
}
