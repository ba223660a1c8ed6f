package cgroup

import (
	"time"

	"allot/internal/proc"
)

// Start starts a process inside the group.
func (g *Group) Start(spec proc.Spec) (proc.Family, error) {
	if soon := time.Now().Add(fastestSample / 2); soon.Before(g.due) {
		g.due, g.slack = soon, 0
	}
	if b, ok := g.backend.(yielder); ok && spec.Nice != nil {
		b.yield(*spec.Nice, spec.Idle, g.limits.CPUs)
	}
	family, err := g.tree.Start(spec, g.backend.birthplace())
	if err == nil && len(spec.PinTo) > 0 {
		g.pins.Started(family, g.pinClocks())
	}
	return family, err
}

// Reap collects the children that have ended, and returns the exits of those that Start started.
func (g *Group) Reap() []proc.Exit { return g.tree.Reap() }

// Processes lists the task's processes as the last sample found them.
func (g *Group) Processes() []proc.Info { return g.tree.List() }

// Oddities lists what the last sample of a running task found that may hang or spoil it.
func (g *Group) Oddities() []proc.Oddity { return g.oddities }

// Count looks again, and returns how many processes of these families are left.
func (g *Group) Count(scope proc.Scope) int { return g.tree.Count(scope) }

// Terminate sends the stop signal to a process that Start started, so that it can save its work. For a
// launcher, call it until the process has ended: the programs that it has started get the signal first.
func (g *Group) Terminate(family proc.Family) { g.tree.Terminate(family) }

// TerminateRest sends the stop signal to the processes in scope that Terminate did not reach.
func (g *Group) TerminateRest(scope proc.Scope) { g.tree.TerminateRest(scope) }

// KillFamilies sends SIGKILL to the processes in scope, and does not wait for them to end.
func (g *Group) KillFamilies(scope proc.Scope) { g.tree.Kill(scope) }

// Kill ends every process, and returns how many would not die.
func (g *Group) Kill() (survivors int) {
	// A process frozen by cgroup v1 dies only once it is thawed.
	survivors = g.tree.KillAll(5*time.Second, func() {
		g.suspended, g.throttled, g.rests = false, false, rests{}
		g.applyFreeze(false)
	})
	g.Sample()
	return survivors
}
