package proc

import (
	"fmt"
	"strings"
)

// Names returns a list such as "sh (pid 12), python3 (3 processes)".
func Names(processes []Info) string {
	const mostNames = 8
	var names []string
	pids := map[string][]int{}
	for _, p := range processes {
		if pids[p.Name] = append(pids[p.Name], p.PID); len(pids[p.Name]) == 1 {
			names = append(names, p.Name)
		}
	}
	var parts []string
	for _, name := range names[:min(len(names), mostNames)] {
		if count := len(pids[name]); count > 1 {
			parts = append(parts, fmt.Sprintf("%s (%d processes)", name, count))
		} else {
			parts = append(parts, fmt.Sprintf("%s (pid %d)", name, pids[name][0]))
		}
	}
	if len(names) > mostNames {
		parts = append(parts, fmt.Sprintf("and %d more", len(names)-mostNames))
	}
	return strings.Join(parts, ", ")
}
