package cgroup

// Lapses lists the limits that do not hold because of what the task's programs have done. None can leave a Job Object.
func (*Group) Lapses() []Gap { return nil }

func (*Group) noteDenials(*Methods) {}
