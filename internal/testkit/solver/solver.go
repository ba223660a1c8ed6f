// Package solver builds a small real program that sizes itself by the host, and wastes its time when it
// has more threads than CPUs. solver.c describes its options.
package solver

import (
	"fmt"
	"strings"
	"testing"

	"allot/internal/testkit"
)

// Program returns the path of the solver: $ALLOT_TEST_SOLVER, or one built from this tree. It is static.
func Program(t testing.TB) string {
	t.Helper()
	return testkit.CProgram(t, "ALLOT_TEST_SOLVER", "internal/testkit/solver")
}

// Result is what the solver prints.
type Result struct {
	Threads, Sweeps int
	Seconds, CPU    float64 // by its own clocks, from its first sweep to its last
	Temperature     float64 // the plate's mean, which depends only on the number of sweeps
}

// Parse reads the standard output of a solver that has ended. It fails the test if that did no work.
func Parse(t testing.TB, output string) (r Result) {
	t.Helper()
	_, err := fmt.Sscanf(strings.TrimSpace(output), "threads %d\nsweeps %d\nseconds %g\ncpu %g\ntemperature %g",
		&r.Threads, &r.Sweeps, &r.Seconds, &r.CPU, &r.Temperature)
	if err != nil || r.Sweeps == 0 {
		t.Fatalf("the solver finished no work; it printed %q", output)
	}
	return r
}
