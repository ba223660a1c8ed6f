// Package cgroup holds a task's processes to a grant: it limits, freezes, measures and kills them,
// through kernel cgroups where it may and through signals where it may not.
package cgroup

import (
	"time"

	"allot/internal/pin"
	"allot/internal/proc"
)

// Options says how to confine a task.
type Options struct {
	Backend string // one of Backends, or "auto" for the best that works
	Name    string // of the cgroup; see Name
	// PolitePause suspends with SIGTSTP, which a program can catch.
	PolitePause bool
	// Breakdown measures each process's memory even where the kernel gives the total.
	Breakdown bool
	// LongestGap bounds the time between two calls. In a longer one we were stopped, or the host slept.
	// Zero means defaultLongestGap.
	LongestGap time.Duration
}

// Limits is what the task may use. A zero is no limit.
type Limits struct {
	CPUs      float64
	Memory    uint64
	Processes int
	// WithOverhead takes the CPU time of this process, which serves the task, out of CPUs too.
	WithOverhead bool
}

// Usage is what the task has used since the Group was made.
type Usage struct {
	CPU        time.Duration
	Running    time.Duration // time that was not suspended
	Held       time.Duration // the part of Running that the CPU limit took away, and Cooling
	Memory     uint64        // now, with shared pages counted once and no page cache
	PeakMemory uint64
	Processes  int
	// Starved is the part of Running, beside Held, in which other programs had the CPUs that the task
	// wanted. See WatchStarvation.
	Starved time.Duration
	// Cooling is the part of Held in which the task rested. See SetTimeShare.
	Cooling time.Duration
}

// Breach is a limit that the task has broken.
type Breach int

// The breaches. The first is kept until ClearBreach.
const (
	NoBreach Breach = iota
	TooMuchMemory
	TooManyProcesses
)

// Group is one task's confinement, and the only handle on its processes. One goroutine must make all calls.
type Group struct {
	tree    *proc.Tree
	backend backend // nil until Confine
	active  bool    // between Confine and Close; only then are limits held and time counted
	can     abilities
	options Options
	skipped []Unusable

	limits     Limits
	throttle   throttle
	rests      rests
	overhead   overhead
	quota      quotaShare
	starvation *starvation // nil while nobody asks for it
	pins       *pin.Pins   // nil until a program is placed
	meter      memoryMeter
	usage      Usage
	last       reading
	breach     Breach
	oddities   []proc.Oddity

	suspended, throttled, frozen bool
	missedTime                   bool // Allot itself was stopped, or the host slept, since the last sample
	suspendedAt, clockAt, due    time.Time
	sampledAt, restsAt           time.Duration // on the Running clock
	cpuAtFullSample              time.Duration // the CPU time at the last sample that read all memory
	slack                        time.Duration // how early the next sample may come, to save a wake-up of its own
	freezeErr                    error
}

// New confines the tree with the back end that options ask for.
func New(tree *proc.Tree, options Options) (*Group, error) {
	g := &Group{tree: tree, options: options}
	if err := g.Confine(); err != nil {
		return nil, err
	}
	return g, nil
}

// Open returns a group for processes that carry this mark. Until Confine it makes no cgroup and can
// start nothing, but it reaps children and remembers a Suspend.
func Open(mark string, options Options) (*Group, error) {
	tree, err := proc.NewTree(mark)
	if err != nil {
		return nil, err
	}
	return &Group{tree: tree, options: options}, nil
}

// Confine sets up the back end and starts the group's clocks.
func (g *Group) Confine() error {
	b, skipped, err := choose(g.tree, g.options)
	if err != nil {
		return err
	}
	g.backend, g.can, g.skipped = b, b.abilities(), skipped
	if !g.can.capsCPU {
		proc.WakePromptly()
	}
	g.active, g.clockAt = true, time.Now()
	g.applyFreeze(false)
	return nil
}

// Backend names the back end in use. It is empty until Confine.
func (g *Group) Backend() string {
	if g.backend == nil {
		return ""
	}
	return g.backend.name()
}

// SetLimits applies new limits at once.
func (g *Group) SetLimits(limits Limits) error {
	if limits.CPUs != g.limits.CPUs {
		g.throttle.regrant(limits.CPUs)
		g.quota.withheld = 0
		g.overhead.skipTo(proc.OwnCPU())
		g.throttled = false
		g.applyFreeze(false)
	}
	g.limits = limits
	g.Sample()
	return g.applyLimits()
}

func (g *Group) applyLimits() error {
	limits := g.limits
	limits.CPUs -= g.quota.withheld
	return g.backend.limit(limits)
}

// Paused reports whether the task is suspended, throttled or resting right now. Nothing may start then: a
// child that is born frozen would block its parent.
func (g *Group) Paused() bool { return g.suspended || g.throttled || g.rests.resting }

// Breach returns the first limit that the task broke.
func (g *Group) Breach() Breach { return g.breach }

// ClearBreach forgets a breach once the processes that caused it are gone.
func (g *Group) ClearBreach() { g.breach, g.meter = NoBreach, memoryMeter{} }

func (g *Group) noteBreach(breach Breach) {
	if g.breach == NoBreach {
		g.breach = breach
	}
}

// Close removes the group and stops its clocks. Call Kill first.
func (g *Group) Close() error {
	if !g.active {
		return nil
	}
	g.advanceClock()
	g.active = false
	return g.backend.remove()
}
