package usage

import (
	"slices"

	"allot/internal/state"
)

// memoryPeaks keeps three peaks of one run of a step: of all its processes, of its main process, and of
// one worker. Whatever the workers do not explain of the total is counted as the main program's.
type memoryPeaks struct {
	total, leader, worker uint64

	processes int  // how many workers were seen as processes of their own
	packed    bool // the main process holds one more
	pool      bool // Allot started the workers, and so knows which they are
	surplus   int  // how many processes looked like workers at the peak, if far more than were planned
}

// notePool takes in a reading where Allot started the workers. The largest counts.
func (m *memoryPeaks) notePool(leader uint64, workers []uint64) {
	m.pool = true
	m.note(leader, workers)
	if len(workers) > 0 {
		m.worker, m.processes = max(m.worker, slices.Max(workers)), max(m.processes, len(workers))
	}
}

// noteOwnWorkers takes in a reading where the program starts its workers. With N workers, Allot takes the
// program's N largest descendants to be the workers, and uses their median size. The median keeps a
// launcher's trainer, or a small helper, from being taken for a worker.
func (m *memoryPeaks) noteOwnWorkers(leader uint64, others []uint64, workers int, packed bool) {
	peak := m.total
	if m.note(leader, others); m.total > peak {
		m.surplus = surplusWorkers(others, workers, m.total)
	}
	if m.packed = packed; packed {
		workers--
	}
	size, seen := medianOfLargest(others, workers)
	m.worker, m.processes = max(m.worker, size), max(m.processes, seen)
}

func (m *memoryPeaks) note(leader uint64, others []uint64) {
	total := leader
	for _, size := range others {
		total += size
	}
	m.total, m.leader = max(m.total, total), max(m.leader, leader)
}

// split divides the peak of a run with this many workers.
func (m *memoryPeaks) split(workers int) state.Memory {
	if m.total == 0 {
		return state.Memory{}
	}
	main := max(m.leader, m.total-min(m.total, m.worker*uint64(m.processes)))
	if m.packed {
		main -= min(main, m.worker)
	}
	// A program's only child may be a launcher's trainer, and no worker at all.
	return state.Memory{Workers: workers, Main: main, Worker: m.worker, Clear: m.processes > 1 || (m.pool && m.processes > 0)}
}

// larger returns the peak that predicts more memory: this run's, or an earlier run's scaled to the same
// number of workers. It never mixes the two, which may have divided the same memory differently.
func larger(earlier, own state.Memory) state.Memory {
	predicted := func(peak state.Memory) uint64 {
		if peak.Clear && own.Workers > 0 {
			peak.Workers = own.Workers
		}
		return peak.Main + peak.Worker*uint64(peak.Workers)
	}
	if predicted(earlier) > predicted(own) {
		return earlier
	}
	return own
}
