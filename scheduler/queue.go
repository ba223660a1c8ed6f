package scheduler

import (
	"slices"
	"time"

	"allot/internal/proc"
)

// UnitLog remembers a queue's finished units across restarts.
type UnitLog interface {
	Done(unit int) bool
	Set(unit int, done bool) error
}

// queue is a step that runs each of its units once, several at a time.
type queue struct {
	next      int
	retries   []timedUnit // until: when it may run again
	unsettled []timedUnit // until: when a signal to Allot can no longer make it unfinished
	attempts  map[int]int
	// launchers have exited while their children still work on the unit.
	launchers []*started
	failure   *Failure

	toSweep, toSweepNext map[proc.Family]bool // the units that ended before the last sweep, and since
	sweepAt              time.Duration        // on the Work clock
}

type timedUnit struct {
	unit  int
	until time.Duration
}

func (q *queue) advance(r *Run, now Clock) time.Duration {
	wait := idle
	q.launchers = slices.DeleteFunc(q.launchers, func(s *started) bool {
		if r.processes.Count(proc.Only(s.program.Family())) > 0 {
			wait = recountEvery
			return false
		}
		q.finish(r, s, proc.Exit{Heeds: true}, now)
		return true
	})
	for starts := 0; q.failure == nil && q.busy(r) < r.Workers && !r.processes.Paused(); starts++ {
		if starts == startsAtOnce {
			return 0
		}
		unit, ok := q.take(r, now)
		if !ok {
			break
		}
		role := Role{Kind: QueueUnit, Worker: q.freeWorker(r), Unit: unit, Units: 1}
		if _, err := r.start(role, now); err != nil {
			q.failed(r, Failure{Role: role, Err: err}, now)
		}
	}
	return min(wait, q.review(r, now))
}

// review decides whether the step is over, and says how long it can wait.
func (q *queue) review(r *Run, now Clock) time.Duration {
	wait := idle
	q.sweep(r, now)
	for _, retry := range q.retries {
		if retry.until > now.Running {
			wait = min(wait, retry.until-now.Running)
		}
	}
	switch {
	case q.busy(r) > 0: // running units may finish even after a failure, so that their work is kept
	case q.failure != nil:
		r.decide(Failed, *q.failure, settleTime(q.failure.Exit, 0), now)
	case q.isEmpty(r):
		settle := time.Duration(0)
		for _, d := range q.unsettled {
			settle = max(settle, d.until-now.Running)
		}
		r.decide(Finished, Failure{}, settle, now)
	}
	return wait
}

// sweep kills the processes that finished units have left behind, after giving them a moment to end. It
// does so in batches, since a walk of all processes costs more than a short unit does.
func (q *queue) sweep(r *Run, now Clock) {
	if now.Work < q.sweepAt {
		return
	}
	if ended := q.toSweep; len(ended) > 0 {
		r.processes.Kill(func(family proc.Family) bool { return ended[family] })
	}
	q.toSweep, q.toSweepNext, q.sweepAt = q.toSweepNext, map[proc.Family]bool{}, now.Work+afterGrace
}

func (q *queue) busy(r *Run) int { return len(r.running) + len(q.launchers) }

// isEmpty reports whether no unit waits for its turn.
func (q *queue) isEmpty(r *Run) bool { return len(q.retries) == 0 && !q.hasUntried(r) }

func (q *queue) hasUntried(r *Run) bool {
	for q.next < r.Step.Workers.Units && r.Units.Done(q.next) {
		q.next++
	}
	return q.next < r.Step.Workers.Units
}

func (q *queue) take(r *Run, now Clock) (unit int, ok bool) {
	if i := slices.IndexFunc(q.retries, func(u timedUnit) bool { return u.until <= now.Running }); i >= 0 {
		unit = q.retries[i].unit
		q.retries = slices.Delete(q.retries, i, i+1)
		return unit, true
	}
	// With many failures waiting, no new unit starts. A step whose units all fail then ends without trying each one.
	if len(q.retries) > 16*r.Workers || !q.hasUntried(r) {
		return 0, false
	}
	q.next++
	return q.next - 1, true
}

// freeWorker returns the lowest index that no running unit has.
func (q *queue) freeWorker(r *Run) int {
	taken := make([]bool, q.busy(r)+1)
	note := func(s *started) {
		if s.role.Worker < len(taken) {
			taken[s.role.Worker] = true
		}
	}
	for _, s := range r.running {
		note(s)
	}
	for _, s := range q.launchers {
		note(s)
	}
	return slices.Index(taken, false)
}

func (q *queue) exited(r *Run, s *started, exit proc.Exit, now Clock) {
	switch {
	case !exit.OK():
		r.processes.Kill(proc.Only(exit.Family))
		q.failed(r, Failure{Role: s.role, Program: s.program, Exit: exit}, now)
	case r.Step.WaitForChildren:
		q.launchers = append(q.launchers, s)
	default:
		q.finish(r, s, exit, now)
	}
}

func (q *queue) finish(r *Run, s *started, exit proc.Exit, now Clock) {
	q.toSweepNext[s.program.Family()] = true
	q.record(r, s.role, now.Running+settleTime(exit, now.Running-s.at), now)
}

// record notes a finished unit at once, so that SIGKILL cannot lose it. signalled undoes that if a signal
// comes by settledAt.
func (q *queue) record(r *Run, role Role, settledAt time.Duration, now Clock) {
	unit := role.Unit
	if err := r.Units.Set(unit, true); err != nil && q.failure == nil {
		q.failure = &Failure{Role: role, Err: err}
	}
	delete(q.attempts, unit)
	q.awaitSettling(unit, settledAt, now)
	r.Progressed(now)
}

func (q *queue) failed(r *Run, failure Failure, now Clock) {
	unit := failure.Role.Unit
	q.attempts[unit]++
	failure.Attempts = q.attempts[unit]
	if failure.Attempts <= r.Step.Workers.Retries {
		delay := backOff(failure.Attempts)
		q.retries = append(q.retries, timedUnit{unit, now.Running + delay})
		r.processes.Retrying(failure, delay)
	} else if !q.goesOnWithout(r, failure, now) && q.failure == nil {
		q.failure = &failure
	}
}

// goesOnWithout offers a unit that has no retries left to GiveUp. A signal can take that back, as it can a unit's success.
func (q *queue) goesOnWithout(r *Run, failure Failure, now Clock) bool {
	if r.GiveUp == nil {
		return false
	}
	delete(q.attempts, failure.Role.Unit)
	q.awaitSettling(failure.Role.Unit, now.Running+settleTime(failure.Exit, 0), now)
	r.Progressed(now)
	return r.GiveUp(failure)
}

func (q *queue) awaitSettling(unit int, settledAt time.Duration, now Clock) {
	q.unsettled = slices.DeleteFunc(q.unsettled, func(u timedUnit) bool { return u.until < now.Running })
	q.unsettled = append(q.unsettled, timedUnit{unit, settledAt})
}

func (q *queue) signalled(r *Run, now Clock) {
	for _, d := range q.unsettled {
		if d.until >= now.Running {
			_ = r.Units.Set(d.unit, false) // on a full disk the unit stays finished, as it most likely is
		}
	}
}

func (q *queue) settleLater(by time.Duration) {
	for i := range q.unsettled {
		q.unsettled[i].until += by
	}
}
