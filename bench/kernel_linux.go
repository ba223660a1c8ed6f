package main

import (
	"fmt"
	"os"
	"strings"

	"allot/internal/testkit"
)

// runningAs picks the processes that run a program's very file.
func runningAs(program string, processes []testkit.Process) (pids []int) {
	want, _ := os.Stat(program)
	for _, p := range processes {
		if exe, err := os.Stat(fmt.Sprintf("/proc/%d/exe", p.PID)); err == nil && os.SameFile(exe, want) {
			pids = append(pids, p.PID)
		}
	}
	return pids
}

// cpuSeconds adds up the processes' CPU clocks.
func cpuSeconds(t *trial, pids []int) (seconds float64) {
	for _, pid := range pids {
		used, err := testkit.Process{PID: pid}.CPUSeconds()
		testkit.Check(t, err)
		seconds += used
	}
	return seconds
}

// megabytes adds up a line of a file in /proc. A process that has ended has none.
func megabytes(pids []int, file, label string) (sum float64) {
	for _, pid := range pids {
		sum += count(fmt.Sprintf("/proc/%d/%s", pid, file), label) * kibibyte / 1e6
	}
	return sum
}

const kibibyte = 1024

// count returns the number that follows a label, or 0.
func count(path, label string) (number float64) {
	_, _ = fmt.Sscan(field(path, label), &number)
	return number
}

// field returns what follows a label on its line.
func field(path, label string) string {
	text, _ := os.ReadFile(path)
	_, rest, _ := strings.Cut("\n"+string(text), "\n"+label)
	line, _, _ := strings.Cut(rest, "\n")
	return strings.Trim(line, ": \t")
}
