package cgroup

import (
	"time"

	"allot/internal/proc"
)

// backend is one way to confine processes. The Group does in software what a back end cannot.
type backend interface {
	name() string
	abilities() abilities
	birthplace() proc.Birthplace
	limit(Limits) error
	freeze() error
	thaw() error
	read() reading
	// remove kills what is left and deletes the back end's cgroups.
	remove() error
}

// yielder is a back end that must lower its cgroup's weight, since niceness alone would not make the
// task give way to other programs.
type yielder interface {
	yield(nice int, idle bool, cpus float64)
}

// abilities lists what the kernel does for us.
type abilities struct{ capsCPU, capsMemory, countsCPU bool }

type reading struct {
	cpu       time.Duration
	throttled time.Duration // summed over CPUs
	memory    uint64
	oomKills  uint64
}
