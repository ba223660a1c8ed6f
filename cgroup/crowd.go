package cgroup

import "runtime"

// If this many threads for each CPU became busy at once, Allot would wait too long for its turn to pause them.
const hugeCrowdPerCPU = 100

// throttlesBelow reports whether Allot itself must hold the task to fewer CPUs than these.
func (g *Group) throttlesBelow(cpus int) bool {
	return !g.can.capsCPU && g.limits.CPUs > 0 && g.limits.CPUs < float64(cpus)
}

// holdIfCrowded pauses a task whose threads would leave Allot no CPU to measure it with. The throttle
// lets it go again at the end of the sample if it has CPU time left.
func (g *Group) holdIfCrowded() {
	if g.throttlesBelow(runtime.NumCPU()) && !g.frozen && !g.suspended && g.tree.Crowded() {
		g.throttled = true
		g.applyFreeze(false)
	}
}

// keepACPUFree takes one CPU from a task with very many threads, if the others hold its whole grant.
func (g *Group) keepACPUFree(threads int) {
	if threads >= hugeCrowdPerCPU*runtime.NumCPU() && g.throttlesBelow(runtime.NumCPU()-1) {
		g.tree.LeaveOneCPU()
	}
}
