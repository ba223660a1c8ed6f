package gromacs

import (
	"regexp"
	"strconv"
)

var summary = regexp.MustCompile(`(?s)Using (\d+) MPI thread.*Using (\d+) OpenMP thread.*Writing checkpoint, step (\d+).*Finished mdrun`)

// Finished reads md.log. It returns the threads of all ranks together, and the steps of a run that
// came to its end, or else zeros.
func Finished(log string) (threads, steps int) {
	match := summary.FindStringSubmatch(log)
	if match == nil {
		return 0, 0
	}
	ranks, _ := strconv.Atoi(match[1])
	threads, _ = strconv.Atoi(match[2])
	steps, _ = strconv.Atoi(match[3])
	return ranks * threads, steps
}
