package scheduler

import (
	"slices"
	"time"

	"allot/internal/proc"
)

// Feeder hands a queue's units to workers that are started once and run one unit after another.
// Processes.Start starts such a worker, and Run.Answered takes its answers.
type Feeder interface {
	// Give hands the role's unit to a worker that has none.
	Give(worker Program, role Role) error
	// Unread reports whether a worker has left its last unit unread.
	Unread(worker Program) bool
	// Unfit reports whether a worker must be replaced before its next unit.
	Unfit(worker Program) bool
	// Dismiss tells a worker that no more units will come, and sees to it that the worker ends.
	Dismiss(worker Program)
}

// persistentQueue is a queue whose units are run by workers that outlast them. A worker is started only
// together with a unit, so one that cannot start uses up that unit's retries.
type persistentQueue struct {
	*queue
	workers []*worker // those whose process has not exited
}

type worker struct {
	*started    // its role and time are those of its latest unit
	state       workerState
	hasAnswered bool
	settledAt   time.Duration // when a signal to Allot can no longer take back any of its units
}

type workerState int

const (
	free workerState = iota
	busy
	dismissed
)

// Answered takes a persistent worker's answer: nil if its unit is done, or else why it has failed. After
// a request to stop an answer counts for nothing, since the worker may have cut its unit short.
func (r *Run) Answered(family proc.Family, failure error, now Clock) {
	if q, ok := r.shape.(*persistentQueue); ok && r.phase == working && r.running[family] != nil {
		q.answered(r, q.workers[q.indexOf(r.running[family])], failure, now)
	}
}

func (q *persistentQueue) indexOf(s *started) int {
	return slices.IndexFunc(q.workers, func(w *worker) bool { return w.started == s })
}

func (q *persistentQueue) first(state workerState) *worker {
	for _, w := range q.workers {
		if w.state == state {
			return w
		}
	}
	return nil
}

func (q *persistentQueue) advance(r *Run, now Clock) time.Duration {
	q.dismiss(r, func(w *worker) bool { return w.role.Worker >= r.Workers || r.Feeder.Unfit(w.program) })
	if !q.handOut(r, now) {
		return 0
	}
	if q.failure != nil || q.isEmpty(r) {
		q.dismiss(r, func(*worker) bool { return true })
	}
	if q.first(dismissed) != nil && q.first(busy) == nil { // the wait for a worker's exit is no stall
		r.Progressed(now)
	}
	return q.review(r, now)
}

// dismiss ends the input of each worker that has no unit and for which chosen is true.
func (q *persistentQueue) dismiss(r *Run, chosen func(*worker) bool) {
	for _, w := range q.workers {
		if w.state == free && chosen(w) {
			w.state = dismissed
			r.Feeder.Dismiss(w.program)
		}
	}
}

// handOut gives out the units that are due, and returns false if it has more workers to start. A dismissed
// worker counts against Workers until it has exited, since it still holds its memory.
func (q *persistentQueue) handOut(r *Run, now Clock) (whole bool) {
	for starts := 0; q.failure == nil && !r.processes.Paused(); {
		w := q.first(free)
		if w == nil && len(q.workers) >= r.Workers {
			break
		} else if w == nil && starts == startsAtOnce {
			return false
		}
		unit, ok := q.take(r, now)
		if !ok {
			break
		}
		role := Role{Kind: QueueUnit, Unit: unit, Units: 1}
		if w == nil {
			starts++
			role.Worker = q.freeWorker(r)
			s, err := r.start(role, now)
			if err != nil {
				q.failed(r, Failure{Role: role, Err: err}, now)
				continue
			}
			w = &worker{started: s}
			q.workers = append(q.workers, w)
		}
		w.role.Unit, w.at = unit, now.Running
		if err := r.Feeder.Give(w.program, w.role); err != nil {
			q.failed(r, Failure{Role: w.role, Err: err}, now)
		} else {
			w.state = busy
		}
	}
	return true
}

func (q *persistentQueue) answered(r *Run, w *worker, err error, now Clock) {
	if w.state != busy {
		return
	}
	w.state, w.hasAnswered = free, true
	if err != nil {
		// It counts as a failed exit, so that a signal that follows can still overturn the step's failure.
		q.failed(r, Failure{Role: w.role, Program: w.program, Exit: proc.Exit{Family: w.program.Family(), Code: 1}, Err: err}, now)
		return
	}
	// A worker that has had a signal may cut its later units short too. So a unit is not treated as safely finished
	// before the worker's earlier units are.
	w.settledAt = max(w.settledAt, now.Running+settleTime(proc.Exit{Heeds: true}, now.Running-w.at))
	q.record(r, w.role, w.settledAt, now)
}

func (q *persistentQueue) settleLater(by time.Duration) {
	q.queue.settleLater(by)
	for _, w := range q.workers {
		w.settledAt += by
	}
}

func (q *persistentQueue) exited(r *Run, s *started, exit proc.Exit, now Clock) {
	i := q.indexOf(s)
	w := q.workers[i]
	q.workers = slices.Delete(q.workers, i, i+1)
	if w.state != busy {
		q.toSweepNext[exit.Family] = true
		return
	}
	r.processes.Kill(proc.Only(exit.Family))
	if w.hasAnswered && r.Feeder.Unread(w.program) { // it ended between two units, which is not the second one's fault
		q.retries = append(q.retries, timedUnit{w.role.Unit, now.Running})
		return
	}
	q.failed(r, Failure{Role: w.role, Program: w.program, Exit: exit}, now)
}
