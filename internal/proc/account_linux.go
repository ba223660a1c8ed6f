package proc

import "time"

// Reading a perf counter interrupts every CPU that runs the task, so it is rare until the count is needed.
const perfReadEvery = time.Second

// account adds up the CPU time of a tree that has no cgroup to do it.
type account struct {
	reaped   time.Duration // of the children that we waited for, and all that they waited for
	unwaited time.Duration // last seen on processes that ended with nobody waiting for them
	total    time.Duration

	// usePerf is set once some children may end with nobody waiting. The clocks miss those that no walk saw.
	usePerf    bool
	perfReadAt time.Time
}

// noteEnded keeps the time of a process whose parent ignores SIGCHLD, and so does not inherit that time.
func (a *account) noteEnded(m, parent *member) {
	if parent != nil && parent.ignoresSIGCHLD {
		a.unwaited += m.cpu + m.childCPU
	}
}

// CPU returns the time that the tree had used at the last walk. It never goes back.
func (t *Tree) CPU() time.Duration {
	a := &t.account
	byClocks := a.reaped + a.unwaited + t.hidden.cpu()
	for _, m := range t.members {
		if !m.gone {
			byClocks += m.cpu + m.childCPU
			a.usePerf = a.usePerf || m.ignoresSIGCHLD
		}
	}
	var byPerf time.Duration
	if a.usePerf || time.Since(a.perfReadAt) > perfReadEvery {
		a.perfReadAt = time.Now()
		for _, s := range t.spawners {
			byPerf += s.counted()
		}
	}
	// The perf counter includes time that a hypervisor stole, so it is used only when the clocks miss
	// something. No file shows that a parent has set SA_NOCLDWAIT; only a wide gap between the two does.
	a.usePerf = a.usePerf || byPerf > byClocks+byClocks/3+time.Second
	a.total = max(a.total, byClocks)
	if a.usePerf {
		a.total = max(a.total, byPerf)
	}
	return a.total
}

// MissesChildren reports whether CPU may leave out short-lived children: their parent ignores SIGCHLD,
// and no perf counter could be opened.
func (t *Tree) MissesChildren() bool {
	if !t.account.usePerf {
		return false
	}
	for _, s := range t.spawners {
		if s.counter < 0 {
			return true
		}
	}
	return false
}
