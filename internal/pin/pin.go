// Package pin keeps a task's programs on as many CPUs as their plan gives them, so that they count
// that many. It chooses CPUs that other tasks have not, and sets free the threads that a pin would slow down.
package pin

import (
	"maps"
	"slices"
	"time"

	"allot/internal/proc"
	"allot/internal/topology"
)

// Threads reads and frees the pinned threads of a task. A proc.Tree does.
type Threads interface {
	List() []proc.Info
	PinnedThreads(scope proc.Scope, mostCPUs int) []proc.PinnedThread
	Unpin([]proc.PinnedThread)
}

// Clocks are the task's running totals.
type Clocks struct {
	CPU time.Duration
	// Runnable is the time in which it was neither suspended nor paused. Held is the part of that in
	// which a kernel quota kept its threads waiting.
	Runnable, Held time.Duration
}

// Event is something that the pins have had to do.
type Event int

// The events.
const (
	Crowded  Event = iota // threads were set free because they were more than their CPUs
	Collided              // threads were set free because another program had their CPU
	GaveUp                // a step's programs are no longer pinned
)

// Pins are one task's. One goroutine must make all calls.
type Pins struct {
	threads Threads
	allowed []int
	seats   seats
	events  []Event

	families map[proc.Family]bool // those that were started pinned, and may still have processes
	step     int
	gaveUp   bool // for that step

	crowding          crowding
	collisions        collisions
	shortfall         shortfall
	startedAt, lookAt time.Duration // on the Runnable clock
}

// New returns pins that choose among the CPUs that this process may use.
func New(threads Threads) *Pins {
	allowed := proc.AllowedCPUs()
	return &Pins{
		threads: threads, allowed: allowed, families: map[proc.Family]bool{},
		seats: seats{locks: openSeatLocks(hostWideFile), host: topology.Describe(allowed)},
	}
}

// Place returns the CPUs that a program is to count, and whether to pin it to them.
func (p *Pins) Place(share proc.CPUShare) (cpus []int, pinned bool) {
	if share.Step != p.step {
		p.step, p.gaveUp = share.Step, false
		p.crowding.watchedCPU, p.crowding.crowdedCPU, p.crowding.waves = 0, 0, 0
	}
	if total := min(share.Of, len(p.allowed)); total != len(p.seats.cpus) {
		p.seats.resize(total)
	}
	for i := range min(share.Count, len(p.seats.cpus)) {
		cpus = append(cpus, p.seats.cpus[(share.First+i)%len(p.seats.cpus)])
	}
	return cpus, !p.gaveUp && len(cpus) < len(p.allowed)
}

// Started takes the family of a program that was started pinned.
func (p *Pins) Started(family proc.Family, now Clocks) {
	if len(p.families) == 0 { // what the task did until now says nothing of this program
		p.crowding.last = look{cpu: now.CPU, runnable: now.Runnable, held: now.Held}
		p.collisions, p.shortfall = collisions{last: p.crowding.last}, shortfall{last: now}
	}
	p.families[family], p.startedAt = true, now.Runnable
	p.lookAt = min(p.lookAt, now.Runnable+soonestLook)
}

// Most programs start their threads at once, so the looks come quickly after a start and then slow down.
const soonestLook, latestLook = 50 * time.Millisecond, time.Second

// Watch sets free the threads that their pin slows down, if a look is due. It returns how long the next
// can wait. A grant of 0 is no limit. The task must have been running until now, or none of its threads
// would seem to want a CPU.
func (p *Pins) Watch(now Clocks, grant float64) (wait time.Duration) {
	if len(p.families) == 0 {
		return latestLook
	} else if early := p.lookAt - now.Runnable; early > soonestLook/2 {
		return early
	}
	p.forgetEnded()
	scope := func(family proc.Family) bool { return p.families[family] || family == proc.Unclaimed }
	seen := look{p.threads.PinnedThreads(scope, min(len(p.seats.cpus), len(p.allowed)-1)), now.CPU, now.Runnable, now.Held}
	if grant > 0 && !p.shortfall.lasts(now, grant) {
		seen.threads = withoutWiderThan(len(p.allowed), grant, seen.threads)
	}
	p.free(Crowded, p.crowding.surplus(seen))
	p.free(Collided, p.collisions.victims(seen, time.Now(), func() time.Duration { return topology.IdleTime(p.allowed) }))
	if p.crowding.recurs() {
		p.free(GaveUp, seen.threads)
		p.gaveUp = true
	}
	wait = min(max((now.Runnable-p.startedAt)/2, soonestLook), latestLook)
	p.lookAt = now.Runnable + wait
	return wait
}

func (p *Pins) forgetEnded() {
	alive := map[proc.Family]bool{}
	for _, process := range p.threads.List() {
		alive[process.Family] = true
	}
	if !alive[proc.Unclaimed] { // an orphan may be from any of them
		maps.DeleteFunc(p.families, func(family proc.Family, _ bool) bool { return !alive[family] })
	}
}

func (p *Pins) free(cause Event, threads []proc.PinnedThread) {
	if len(threads) == 0 {
		return
	}
	if p.threads.Unpin(threads); !slices.Contains(p.events, cause) {
		p.events = append(p.events, cause)
	}
}

// Events lists each kind of event that has happened.
func (p *Pins) Events() []Event { return p.events }

// SetSuspended offers a suspended task's CPUs to other tasks, since the client may start one in its place.
func (p *Pins) SetSuspended(suspended bool) {
	if p.seats.locks.releaseAll(); !suspended {
		p.seats.occupy()
	}
}
