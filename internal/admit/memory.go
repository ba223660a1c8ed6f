package admit

import (
	"math"
	"time"

	"allot/internal/ledger"
)

// freeMemory is the RAM that a task may count on.
type freeMemory struct {
	always     uint64 // even while the volunteer is at the computer
	atMost     uint64 // while the volunteer is away
	ifAllEnded uint64 // if every other task ended
}

// freeMemory leaves room for tasks that have waited longer. A running task may keep what it has
// claimed in spite of them, but may not grow at their cost.
func (f Facts) freeMemory() freeMemory {
	free := f.freeAfterOlderWaiters(f.WaitingSince)
	if f.Holding != nil {
		held, ignoringWaiters := f.Holding.Claim.RAM, f.freeAfterOlderWaiters(time.Time{})
		free.always = max(free.always, min(held, ignoringWaiters.always))
		free.atMost = max(free.atMost, min(held, ignoringWaiters.atMost))
	}
	return free
}

// freeAfterOlderWaiters subtracts the needs of tasks that began to wait before since. A zero time subtracts none.
func (f Facts) freeAfterOlderWaiters(since time.Time) freeMemory {
	free := freeMemory{math.MaxUint64, math.MaxUint64, math.MaxUint64}
	within := func(pool ledger.Pool) {
		free.atMost, free.ifAllEnded = min(free.atMost, pool.Room(f.Others, since)), min(free.ifAllEnded, pool.Capacity(f.Others))
	}
	var own uint64 // the system does not count it as free, but it is the task's to use
	if f.Holding != nil {
		own = f.Holding.Used.RAM
	}
	if f.FreeKnown {
		within(ledger.Pool{Free: f.OnHost + own, Share: ledger.RAM})
	}
	if cgroup := f.Terms.Host.MemoryCgroup; f.FreeKnown && cgroup != "" {
		within(ledger.Pool{Free: f.InCgroup + own, Share: func(e ledger.Entry) (claim, used uint64) {
			if e.Cgroup != cgroup {
				return 0, 0
			}
			return ledger.RAM(e)
		}})
	}
	if bounds := f.Terms.Memory; bounds.Shared {
		within(ledger.Allowance(bounds.SharedAtMost, f.Others))
		free.always = ledger.Allowance(bounds.SharedAlways, f.Others).Room(f.Others, since)
	}
	free.always = min(free.always, free.atMost)
	return free
}
