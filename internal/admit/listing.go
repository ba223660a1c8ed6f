package admit

import (
	"math"
	"time"

	"allot/internal/ledger"
	"allot/internal/status"
)

// An entry that has hardly changed is rewritten only this often, to spare the volunteer's disk.
const entryLasts = 9500 * time.Millisecond

// listing is the task's entry in the ledger, which other tasks and 'allot status' read.
type listing struct {
	entry       ledger.Entry // as last written
	describedAt time.Time
	cpu, wall   float64 // the task's totals then
}

func (l *listing) holdsClaim() bool {
	return l.entry.State == ledger.Running || l.entry.State == ledger.Suspended
}

func used(now status.Snapshot) ledger.Amount {
	if now.Activity.Name == "" {
		return ledger.Amount{}
	}
	return ledger.Amount{RAM: now.Usage.Memory, GPU: now.GPUNow.Memory}
}

func runState(now status.Snapshot) string {
	if now.Suspended {
		return ledger.Suspended
	}
	return ledger.Running
}

// describe returns the entry of a running task, without its claim. The CPU rate is that since the last call.
func (l *listing) describe(now status.Snapshot) ledger.Entry {
	e := ledger.Entry{
		Slot: now.Terms.Folders.Slot, Task: now.TaskName(), App: now.Terms.Name.App,
		GPU: now.Card.UUID, Cgroup: now.Terms.Host.MemoryCgroup,
		State: runState(now), Step: now.Activity.Name, Workers: now.Activity.Workers, Used: used(now),
		CPUs: now.Plan.CPUs, Progress: now.FractionDone(), Credit: now.Credit(), SecondsLeft: now.WholeSecondsLeft(),
	}
	if wall := now.State.Wall - l.wall; wall > 0 && !now.Suspended {
		e.CPUsUsed = math.Round(100*(now.State.CPU-l.cpu)/wall) / 100
	}
	l.describedAt, l.cpu, l.wall = time.Now(), now.State.CPU, now.State.Wall
	return e
}

func (l *listing) isOutOfDate(now status.Snapshot) bool {
	differs := func(now, then uint64) bool { return math.Abs(float64(now)-float64(then)) > float64(then)/20 }
	return time.Since(l.describedAt) >= entryLasts || runState(now) != l.entry.State || math.Abs(now.FractionDone()-l.entry.Progress) >= 0.01 ||
		differs(used(now).RAM, l.entry.Used.RAM) || differs(used(now).GPU, l.entry.Used.GPU)
}

// Publish keeps the entry of a running task up to date.
func (g *Gate) Publish(now status.Snapshot) {
	if !g.Busy() && g.listing.holdsClaim() && g.listing.isOutOfDate(now) {
		entry := g.listing.describe(now)
		entry.Claim = g.allotment.claimBeside(now.Activity, len(now.State.Shares)) // the largest step may be behind us
		g.write(entry)
	}
}

// StepAside lets younger tasks go first, for a task that is suspended while it waits.
func (g *Gate) StepAside() {
	if entry := g.listing.entry; !g.Busy() && entry.State == ledger.Waiting && !entry.Blocked {
		entry.Blocked = true
		g.write(entry)
	}
}

func (g *Gate) write(entry ledger.Entry) {
	host := g.host
	g.listing.entry = entry
	g.worker.Start(func() answer { return answer{problem: host.write(entry)} })
}
