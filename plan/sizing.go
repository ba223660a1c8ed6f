package plan

import (
	"allot/internal/job"
)

// sizing is the decision for one step.
type sizing struct {
	step   *job.Step
	grant  Grant
	beside load // the daemons

	room      uint64 // the memory that it is planned for; 0: unknown
	workers   int
	limitedBy string
}

func (z *sizing) decide() {
	z.room = z.grant.Memory
	if z.memoryOf(z.fewest()) > z.room {
		z.room = z.grant.MemoryLimit
	}
	switch {
	case z.step.Workers == nil:
		z.limitedBy = ByNothing
	case z.grant.Workers > 0:
		z.workers, z.limitedBy = z.bound(z.grant.Workers, ByRequest)
	default:
		z.workers, z.limitedBy = z.bound(z.fed(), ByCPU)
	}
}

// cpusLeft is the part of the grant that the daemons leave for the step.
func (z *sizing) cpusLeft() exact { return decimal(z.grant.CPUs).minus(z.beside.cpu) }

// fed is the number of workers that the grant feeds.
func (z *sizing) fed() int {
	w := z.step.Workers
	switch {
	case w.Packed:
		return z.cpusLeft().ceil(w.Max)
	case w.CPU == 0:
		return w.Max
	}
	return z.cpusLeft().minus(decimal(z.step.CPU)).over(decimal(w.CPU)).floor(w.Max)
}

// bound holds a count to memory and to the step's own bounds, and names the last one that moved it.
func (z *sizing) bound(n int, by string) (int, string) {
	w := z.step.Workers
	if n > w.Max || n == w.Max && by == ByCPU { // at max, more CPUs would change nothing
		n, by = w.Max, ByMax
	}
	if !z.fits(z.fewest()) {
		return z.fewest(), ByMemory
	}
	if n > z.fewest() && !z.fits(n) {
		n, by = int((z.room-z.memoryOf(0))/w.Memory), ByMemory
	}
	if n < z.fewest() {
		if n < w.Min {
			return z.fewest(), ByMin
		}
		return z.fewest(), ByEven
	}
	for w.Even && n > 0 && w.Units%n != 0 {
		n, by = n-1, ByEven
	}
	return n, by
}

func (z *sizing) fewest() int {
	if z.step.Workers == nil {
		return 0
	}
	return z.step.Workers.Fewest()
}

// memoryOf is what the step with n workers and the daemons need together.
func (z *sizing) memoryOf(n int) uint64 {
	total := z.beside.memory + z.step.Memory
	if n > 0 {
		total += uint64(n) * z.step.Workers.Memory
	}
	return total
}

func (z *sizing) fits(n int) bool { return z.room == 0 || z.memoryOf(n) <= z.room }

func (z *sizing) threads() (main, worker int) {
	w := z.step.Workers
	packed := w != nil && w.Packed
	sharers := max(1, z.workers)
	if packed {
		sharers = 1 // the workers rest while the main process learns
	}
	main = max(1, z.cpusLeft().over(whole(sharers)).floor(job.MaxThreads))
	if z.grant.MaxThreads > 0 {
		main = min(main, z.grant.MaxThreads)
	}
	switch {
	case z.step.Threads > 0:
		main, worker = z.step.Threads, z.step.Threads
	case packed:
		worker = 1
	default:
		worker = main
	}
	if w == nil {
		worker = 0
	}
	return main, worker
}

// need is the grant at which the step and the daemons would run at full speed.
func (z *sizing) need() exact {
	fixed := z.beside.cpu.plus(decimal(z.step.CPU))
	w := z.step.Workers
	if w == nil {
		return fixed
	}
	// A queue, or a step with no units, is written for any width. Units that run in step with each
	// other are written for one width, and are slower at any smaller one.
	n := z.workers
	lockStep := w.Units > 0 && !z.step.IsQueue()
	if lockStep && z.grant.Workers == 0 {
		n, _ = z.bound(w.Max, ByMax)
	}
	if !lockStep || !w.Packed {
		return fixed.plus(decimal(w.CPU).times(whole(n)))
	}
	units := decimal(w.CPU).times(whole(w.Units))
	if whole(n).below(units) {
		units = whole(n) // a packed worker has one thread
	}
	return fixed.plus(units)
}

// Share divides units among workers as evenly as it can, the larger shares first, and returns those of
// the worker with the given index.
func Share(units, workers, index int) (first, count int) {
	if workers < 1 {
		return 0, 0
	}
	count, extra := units/workers, units%workers
	first = index*count + min(index, extra)
	if index < extra {
		count++
	}
	return first, count
}
