//go:build linux

package stock

import (
	"fmt"
	"testing"

	"allot/internal/testkit"
	"allot/internal/testkit/gromacs"
)

// BenchmarkWideOpenMP gives the figures of docs/migration.md: the CPU time of the same simulation at a
// grant of 1, with more and more threads. GROMACS gets them by a flag, which stands in for a wider host.
func BenchmarkWideOpenMP(b *testing.B) {
	for _, box := range []struct{ edge, steps int }{{10, 4000}, {30, 150}} {
		input := gromacs.Input(b, box.edge, box.steps)
		for _, threads := range []int{1, 2, 8, 32} {
			for _, wait := range []struct{ name, env string }{{"passive", ""}, {"default", "-u OMP_WAIT_POLICY"}} {
				b.Run(fmt.Sprintf("atoms=%d/threads=%d/%s", box.edge*box.edge*box.edge, threads, wait.name), func(b *testing.B) {
					line := fmt.Sprintf("%s %s mdrun -pin off -ntmpi 1 -ntomp %d", wait.env, gromacs.Program, threads)
					var seconds float64
					for b.Loop() {
						seconds += cpuSecondsOf(b, task("/usr/bin/env", "<command_line>"+line+"</command_line><priority>3</priority>"), input)
					}
					b.ReportMetric(seconds/float64(b.N), "cpu-s/op")
				})
			}
		}
	}
}

func cpuSecondsOf(b *testing.B, task, input string) float64 {
	s := testkit.NewSlot(b, testkit.Signals)
	s.Init.NCPUs = 1
	s.Write("job.xml", "<job_desc>"+task+"</job_desc>")
	s.Write("topol.tpr", input)
	if exit := s.Start().Wait(); exit.Code != 0 {
		b.Fatalf("ended with %+v", exit)
	}
	return s.Report().CPUSeconds
}
