package cgroup

import (
	"slices"
	"time"

	"allot/internal/proc"
)

// noteMemory records the task's memory, checks it against the limit, and says when to look again.
func (g *Group) noteMemory(now reading) time.Duration {
	used, likely := now.memory, now.memory
	if !g.can.capsMemory {
		used, likely = g.meter.read(g.tree.List(), g.limits.Memory)
	} else if g.options.Breakdown {
		g.meter.read(g.tree.List(), 0)
	}
	if now.oomKills > g.last.oomKills || (g.limits.Memory > 0 && used > g.limits.Memory) {
		g.noteBreach(TooMuchMemory)
	}
	g.usage.Memory, g.usage.PeakMemory = used, max(g.usage.PeakMemory, used)
	switch {
	case g.meter.pending != nil:
		return fastestSample / 2
	case g.limits.Memory == 0:
		return slowestSample
	}
	untilFull := (float64(g.limits.Memory) - float64(likely)) / fillRate
	return max(time.Duration(min(untilFull, 1)*float64(time.Second)), fastestSample)
}

// Share is one process's part of the task's memory.
type Share struct {
	proc.Info
	Memory uint64
}

// Breakdown returns the last measurement of each process's memory, and when it was taken.
func (g *Group) Breakdown() ([]Share, time.Time) { return g.meter.last.shares, g.meter.last.at }

// memoryMeter measures memory with no memory cgroup. Resident sizes are free but count a shared page
// in every process. Proportional sizes are right but slow, so those are read when the resident sizes
// call for it, on another goroutine: the read can block on a process's memory lock.
type memoryMeter struct {
	pending chan memoryReading
	last    memoryReading
}

type memoryReading struct {
	private, resident, faults uint64
	files                     proc.MemoryFiles // their size is part of private
	hostShared                uint64
	shares                    []Share
	at                        time.Time
	cost                      time.Duration
}

// read returns the last measured use, and a guess at the present one.
func (m *memoryMeter) read(processes []proc.Info, limit uint64) (measured, likely uint64) {
	var resident, faults uint64
	for _, p := range processes {
		resident, faults = resident+p.Resident, faults+p.Faults
	}
	growth := resident - min(resident, m.last.resident)
	hostShared := proc.HostSharedMemory()
	if m.last.at.IsZero() {
		m.last.hostShared = hostShared
	}
	if m.pending == nil && len(processes) > 0 && (m.isDue(resident, growth, faults, limit) || m.filesAreDue(hostShared, growth, limit)) {
		m.pending = make(chan memoryReading, 1)
		go measureMemory(processes, memoryReading{resident: resident, hostShared: hostShared, files: m.last.files}, m.pending)
	}
	growth += hostShared - min(hostShared, m.last.hostShared)
	select {
	case m.last = <-m.pending:
		m.pending, growth = nil, 0
	default:
	}
	return m.last.private, m.last.private + growth
}

const pageSize = 4096 // at least

// isDue reports whether to measure again. The closer the task may be to its limit, the more CPU time
// the measurements may take.
func (m *memoryMeter) isDue(resident, growth, faults, limit uint64) bool {
	age := time.Since(m.last.at)
	after := func(least, timesCost time.Duration) bool { return age > max(least, timesCost*m.last.cost) }
	changed := growth > m.last.resident/20 || resident < m.last.resident-m.last.resident/20
	switch {
	case limit > 0 && m.last.private+growth > limit:
		return after(0, 1)
	case limit > 0 && resident > limit: // writing to shared pages takes memory and changes no resident size
		return after(time.Second/2, 30)
	case changed:
		return after(fastestSample, 50)
	case faults > m.last.faults+m.last.private/20/pageSize: // the page faults may be writes to shared pages
		return after(3*time.Second, 1000)
	}
	return after(3*time.Second, 10000)
}

// filesAreDue is isDue for files in memory. The host's total of those also changes through other
// programs, so far from the limit only a large change counts, and not often.
func (m *memoryMeter) filesAreDue(hostShared, growth, limit uint64) bool {
	const noise = 16 << 20
	age, before := time.Since(m.last.at), m.last.hostShared
	if limit > 0 && hostShared > before && m.last.private+growth+hostShared-before > limit {
		return age > m.last.cost
	}
	change := max(hostShared, before) - min(hostShared, before)
	return change > max(noise, m.last.private/20) && age > max(time.Second, 1000*m.last.cost)
}

// measureMemory completes a reading that has the cheap figures, and the files of the reading before.
func measureMemory(processes []proc.Info, r memoryReading, result chan<- memoryReading) {
	began := time.Now()
	r.files = proc.FindMemoryFiles(processes, r.files)
	for _, p := range processes {
		r.faults += p.Faults
		private, ok := r.files.MemoryBeside(p.Identity)
		if !ok {
			private = p.Resident
		}
		r.shares = append(r.shares, Share{p, private})
	}
	// A process that has ended meanwhile passed its shared pages to those read later, and they would count twice.
	r.shares = slices.DeleteFunc(r.shares, func(s Share) bool { return !s.HoldsMemory() })
	r.private = r.files.Total()
	ofFiles := r.files.Shares()
	for i, share := range r.shares {
		r.private += share.Memory
		r.shares[i].Memory += ofFiles[share.PID]
	}
	r.at = time.Now()
	// The cost sets the gap to the next reading. It is capped, since on a busy host most of the time
	// was spent waiting for a CPU.
	r.cost = min(r.at.Sub(began), time.Duration(r.resident/50)+r.files.Cost()+time.Duration(len(processes))*200*time.Microsecond)
	result <- r
}
