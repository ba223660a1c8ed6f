package cgroup

// Lapses lists the limits that do not hold because of what the task's programs have done.
// None can leave a Job Object, so only pins can lapse.
func (g *Group) Lapses() []Gap { return g.pinLapses() }

func (*Group) noteDenials(*Methods) {}
