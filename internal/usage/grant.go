package usage

import (
	"time"

	"allot/cgroup"
	"allot/internal/status"
)

// The present rate of CPU use is an average over this much running time.
const recentWindow = 10 * time.Second

// grantRecord follows the CPU grant through a run, and the use under the one in force.
type grantRecord struct {
	cpus     float64      // 0 until it is noted
	since    cgroup.Usage // when it came into force
	replaced float64      // the CPU seconds that the run's earlier grants allowed
	recent   []cgroup.Usage
}

// NoteGrant takes in the grant in force. Use under another grant says nothing about this one.
func (m *Meter) NoteGrant(cpus float64) {
	if g := &m.grant; g.cpus == 0 {
		g.cpus = cpus
	} else if cpus != g.cpus {
		now := m.source.Usage()
		*g = grantRecord{cpus: cpus, since: now, replaced: g.allowedUntil(now)}
	}
}

func (g *grantRecord) allowedUntil(now cgroup.Usage) float64 {
	return g.replaced + g.cpus*(now.Running-g.since.Running).Seconds()
}

// meanGrant averages the grant over all runs. A state from an older Allot has none, and then the present one counts.
func (m *Meter) meanGrant(now cgroup.Usage) float64 {
	earlier, wall := m.earlier.meanGrant, m.earlier.wall+now.Running.Seconds()
	if m.grant.cpus == 0 || wall == 0 {
		return earlier
	}
	if earlier == 0 {
		earlier = m.grant.cpus
	}
	return (earlier*m.earlier.wall + m.grant.allowedUntil(now)) / wall
}

// NoteRate takes in the group's CPU time. Call it about once a second, just after a sample.
func (m *Meter) NoteRate() {
	now, g := m.source.Usage(), &m.grant
	m.run.noteHolds(now)
	if n := len(g.recent); n > 0 && now.Running-g.recent[n-1].Running < time.Second/2 { // it is suspended
		return
	}
	g.recent = append(g.recent, now)
	for len(g.recent) > 2 && now.Running-g.recent[1].Running >= recentWindow {
		g.recent = g.recent[1:]
	}
}

// recentCPUs returns nil until the task has run for long enough under this grant.
func (g *grantRecord) recentCPUs() *float64 {
	if len(g.recent) == 0 {
		return nil
	}
	used := difference(g.recent[0], g.recent[len(g.recent)-1])
	if used.Running < status.CapEvensOut {
		return nil
	}
	return new(used.CPU.Seconds() / used.Running.Seconds())
}

func difference(from, to cgroup.Usage) cgroup.Usage {
	return cgroup.Usage{CPU: to.CPU - from.CPU, Running: to.Running - from.Running, Held: to.Held - from.Held, Cooling: to.Cooling - from.Cooling}
}

// usedBetween leaves out the time that the temperature limit took, which says nothing of what a step needs.
func usedBetween(from, to cgroup.Usage) cgroup.Usage { return difference(from, to).WithoutCooling() }

// slowdownByHeat returns how many times as long the work took because of the temperature limit.
func slowdownByHeat(used cgroup.Usage) float64 {
	if used.Cooling == 0 {
		return 1
	}
	return used.Running.Seconds() / max(used.WithoutCooling().Running.Seconds(), 0.001)
}

// cpusWhileFree is the rate of CPU use in the time that the cap left to the task.
func cpusWhileFree(used cgroup.Usage) float64 {
	return used.CPU.Seconds() / max((used.Running-used.Held).Seconds(), 0.001)
}
