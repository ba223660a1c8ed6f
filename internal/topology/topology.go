// Package topology knows how a host's CPUs share cores and memory, and chooses some of them for a task.
package topology

import (
	"cmp"
	"slices"
)

// CPU is one logical processor.
type CPU struct {
	ID   int
	Core int // the same for the hardware threads of one core
	Node int // its NUMA node
	Kind int // 0 for the host's fastest kind of core, 1 for the next, and so on
}

// setKinds groups CPUs by speed, which has no unit. A chip's best cores run a few percent faster than
// others of their kind, so only a large step makes a new kind.
func setKinds(cpus []CPU, speeds map[int]float64) {
	const sameKindAbove = 0.8
	slices.SortStableFunc(cpus, func(a, b CPU) int { return cmp.Compare(speeds[b.ID], speeds[a.ID]) })
	kind, fastestOfKind := -1, 0.0
	for i, cpu := range cpus {
		if speed := speeds[cpu.ID]; kind < 0 || speed < sameKindAbove*fastestOfKind {
			kind, fastestOfKind = kind+1, speed
		}
		cpus[i].Kind = kind
	}
	slices.SortFunc(cpus, func(a, b CPU) int { return a.ID - b.ID })
}
