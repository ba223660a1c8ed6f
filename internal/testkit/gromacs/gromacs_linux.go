// Package gromacs makes a small input for the real GROMACS: a box of liquid argon.
package gromacs

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"allot/internal/testkit"
)

// Program is where Debian installs it.
const Program = "/usr/bin/gmx"

const topology = `[ defaults ]
1 2
[ atomtypes ]
AR 39.948 0 A 0.34 0.996
[ moleculetype ]
argon 1
[ atoms ]
1 AR 1 AR AR 1 0
[ system ]
argon
[ molecules ]
argon %d
`

// Input returns the content of topol.tpr, which "gmx mdrun" reads, for a cube with so many atoms
// along each edge. The cube must be wider than two cut-offs, which takes 8.
func Input(t testing.TB, edge, steps int) string {
	t.Helper()
	_, err := os.Stat(Program)
	testkit.Need(t, err == nil, "install gromacs")
	dir := testkit.TempDir(t)
	for name, text := range map[string]string{
		"topol.top":  fmt.Sprintf(topology, edge*edge*edge),
		"grompp.mdp": fmt.Sprintf("nsteps = %d\ndt = 0.005\ngen-vel = yes\ngen-temp = 120\ngen-seed = 1\n", steps),
		"conf.gro":   lattice(edge),
	} {
		testkit.Check(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644))
	}
	prepare := exec.Command(Program, "-quiet", "grompp")
	prepare.Dir = dir
	if output, err := prepare.CombinedOutput(); err != nil {
		t.Fatalf("cannot prepare the input: %v\n%s", err, output)
	}
	input, err := os.ReadFile(filepath.Join(dir, "topol.tpr"))
	testkit.Check(t, err)
	return string(input)
}

func lattice(edge int) string {
	place := func(index int) float64 { return 0.37 * float64(index) } // nanometres
	var out strings.Builder
	fmt.Fprintf(&out, "argon\n%d\n", edge*edge*edge)
	for i := range edge * edge * edge {
		fmt.Fprintf(&out, "%5dAR      AR%5d%8.3f%8.3f%8.3f\n", i+1, i+1, place(i%edge), place(i/edge%edge), place(i/edge/edge))
	}
	fmt.Fprintf(&out, "%.3f %.3[1]f %.3[1]f\n", place(edge))
	return out.String()
}
