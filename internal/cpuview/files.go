// Package cpuview shows a program a host on which only its own CPUs are online.
//
// The CPUs keep their real numbers, and the others still count as possible. Libraries size tables by
// that count and index them by the number of the CPU that they run on, so a lower one would corrupt memory.
package cpuview

import (
	"slices"
	"strconv"
	"strings"
)

// keepCPUs returns the entries of these CPUs. A container may have renumbered the entries, and then it takes the first.
func keepCPUs(entries []string, cpus []int, numberOf func(entry string) string) []string {
	kept := slices.DeleteFunc(slices.Clone(entries), func(entry string) bool {
		id, _ := strconv.Atoi(numberOf(entry))
		return !slices.Contains(cpus, id)
	})
	if len(kept) < len(cpus) {
		return entries[:min(len(cpus), len(entries))]
	}
	return kept
}

// narrowStat leaves the other CPUs' lines out of /proc/stat, which is where Node counts.
func narrowStat(stat string, cpus []int) string {
	numberOf := func(line string) string {
		name, _, _ := strings.Cut(line, " ")
		if number, isCPU := strings.CutPrefix(name, "cpu"); isCPU {
			return number
		}
		return ""
	}
	return strings.Join(narrow(slices.Collect(strings.Lines(stat)), cpus, numberOf), "")
}

// narrow drops the entries of other CPUs. An entry with no number is about the whole host, and stays.
func narrow(entries []string, cpus []int, numberOf func(entry string) string) []string {
	ofHost := func(entry string) bool { return numberOf(entry) == "" }
	kept := keepCPUs(slices.DeleteFunc(slices.Clone(entries), ofHost), cpus, numberOf)
	return slices.DeleteFunc(entries, func(entry string) bool { return !ofHost(entry) && !slices.Contains(kept, entry) })
}

// narrowCPUInfo leaves the other CPUs out of /proc/cpuinfo, and out of its counts for each package.
func narrowCPUInfo(cpuinfo string, cpus []int) string {
	blocks := narrow(strings.SplitAfter(cpuinfo, "\n\n"), cpus, func(block string) string { return field(block, "processor") })
	threads, cores := map[string]int{}, map[string]map[string]bool{}
	for _, block := range blocks {
		chip := field(block, "physical id")
		if threads[chip]++; cores[chip] == nil {
			cores[chip] = map[string]bool{}
		}
		cores[chip][field(block, "core id")] = true
	}
	var out strings.Builder
	for _, block := range blocks {
		chip := field(block, "physical id")
		counts := map[string]int{"siblings": threads[chip], "cpu cores": len(cores[chip])}
		for line := range strings.Lines(block) {
			name, _, _ := strings.Cut(line, ":")
			if count, isCount := counts[strings.TrimSpace(name)]; isCount && chip != "" {
				line = name + ": " + strconv.Itoa(count) + "\n"
			}
			out.WriteString(line)
		}
	}
	return out.String()
}

// field returns the value of a line such as "core id : 3", or "".
func field(block, name string) string {
	for line := range strings.Lines(block) {
		if key, value, _ := strings.Cut(line, ":"); strings.TrimSpace(key) == name {
			return strings.TrimSpace(value)
		}
	}
	return ""
}
