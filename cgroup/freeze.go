package cgroup

import "time"

// This long after SIGTSTP the task is frozen all the same, or an app that ignored it would run on uncapped.
const politeFor = 3 * time.Second

// Suspend stops every process until Resume.
func (g *Group) Suspend() { g.setSuspended(true) }

// Resume lets the processes run, within the CPU limit.
func (g *Group) Resume() { g.setSuspended(false) }

func (g *Group) setSuspended(suspended bool) {
	if suspended == g.suspended {
		return
	}
	g.advanceClock()
	g.suspended, g.suspendedAt = suspended, time.Now()
	if !g.active {
		return
	}
	g.tree.Refresh()
	g.applyFreeze(false)
	if g.pins != nil {
		g.pins.SetSuspended(suspended)
	}
	if g.options.PolitePause {
		pausePolitely(g.tree, suspended)
	}
	g.due = time.Time{}
}

// applyFreeze brings the back end to the wanted state. With again it repeats a freeze, for
// processes that were being forked during the last one.
func (g *Group) applyFreeze(again bool) {
	if !g.active {
		return
	}
	wanted := g.throttled || g.rests.resting || (g.suspended && (!g.options.PolitePause || time.Since(g.suspendedAt) > politeFor))
	switch {
	case wanted && (again || !g.frozen):
		g.freezeErr = g.backend.freeze()
	case !wanted && g.frozen:
		g.freezeErr = g.backend.thaw()
	}
	g.frozen = wanted
}

// Err reports a failure to freeze or thaw, after which the task is no longer under control.
func (g *Group) Err() error { return g.freezeErr }
