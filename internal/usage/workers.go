package usage

import (
	"cmp"
	"slices"
	"time"

	"allot/cgroup"
)

// workerCounts follows the number of a step's workers through one run. Only a queue's changes.
type workerCounts struct {
	latest, most  int
	seconds       float64 // in which the cap left the step free, up to the latest count
	workerSeconds float64
}

// note takes in the present count, and what the run has used so far.
func (c *workerCounts) note(workers int, used cgroup.Usage) {
	seconds := (used.Running - used.Held).Seconds()
	c.workerSeconds += float64(cmp.Or(c.latest, workers)) * (seconds - c.seconds)
	c.latest, c.most, c.seconds = workers, max(c.most, workers), seconds
}

func (c *workerCounts) mean() float64 {
	if c.seconds <= 0 {
		return float64(c.latest)
	}
	return max(1, c.workerSeconds/c.seconds)
}

// medianOfLargest takes the largest values to be those of a program's workers. It returns their median
// and how many there are. If far fewer are there than were planned, the workers have not started yet,
// have ended, or are threads, and it returns zeros.
func medianOfLargest[T cmp.Ordered](values []T, planned int) (median T, seen int) {
	if seen = min(len(values), planned); seen <= 0 || seen < min(planned, max(2, planned/2)) {
		return median, 0
	}
	slices.Sort(values)
	return values[len(values)-1-seen/2], seen
}

// surplusWorkers returns how many processes look like workers, if they are clearly more than were
// planned. Otherwise it returns 0. A few more may be helpers, and so may many that hold little of the total.
func surplusWorkers(sizes []uint64, planned int, total uint64) int {
	typical, _ := medianOfLargest(sizes, planned)
	alike := 0
	for _, size := range sizes {
		if size >= typical/2 {
			alike++
		}
	}
	if extra := alike - planned; typical > 0 && extra >= 2 && extra > planned/2 && uint64(extra)*typical >= total/5 {
		return alike
	}
	return 0
}

// A helper, such as tee or Python's resource tracker, takes less CPU than this to start.
const helperStartUp = 100 * time.Millisecond

// hasWorkerProcesses reports whether the planned workers were seen as processes of their own. The
// processes that a program starts are only helpers unless they do a share of the step's work, or hold
// much of the memory that the job declares for a worker.
func (r *stepRun) hasWorkerProcesses() bool {
	switch {
	case r.workers == 0 || r.memory.surplus > 0:
		return false
	case r.Step.HasPool():
		return true
	case r.memory.processes == 0:
		return false
	}
	evenShare, declared := r.allCPU/time.Duration(r.workers), r.Step.Workers.Memory
	// Beside a heavy main program, a worker's share may be small. It still passes a helper's as the step goes on.
	return r.workerCPU >= min(evenShare/4, max(helperStartUp, evenShare/100)) || (declared > 0 && r.memory.worker >= declared/2)
}

func (r *stepRun) isPacked() bool { return r.Step.Workers != nil && r.Step.Workers.Packed }

// seenWorkers is the number of workers that the step's CPU time is divided among.
func (r *stepRun) seenWorkers() int {
	switch {
	case r.isPacked() && r.workers == 1 && r.memory.surplus == 0: // the main process is the worker
		return 1
	case !r.hasWorkerProcesses():
		return 0
	case r.Step.HasPool() || r.isPacked() || r.memory.processes >= r.workers-1: // the main process may be the last
		return r.workers
	}
	return r.memory.processes
}

// SurplusWorkers returns how many workers the step's program has started, if that is clearly more than
// it was told to. Otherwise it returns 0.
func (m *Meter) SurplusWorkers() int { return m.run.memory.surplus }
