package steps

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"allot/internal/launch"
	"allot/internal/output"
	"allot/internal/proc"
	"allot/scheduler"
)

// A worker's streams can end before or after its exit. Once one of the two has happened, Allot waits this
// long for the other. It also waits this long between SIGTERM and SIGKILL for a worker that does not exit.
const workerPatience = 2 * time.Second

var (
	errClosedOutput = errors.New("closed its standard output before it answered")
	errClosedInput  = errors.New("closed its standard input, where its units arrive")
)

// crew is the persistent workers of one run of a queue. It is the scheduler's Feeder, and tells the
// scheduler of their answers and exits in the order in which they happened. A nil crew has no workers.
type crew struct {
	activity *activity
	workers  []*worker // until they have exited and their streams are read
	// breaches says why each worker that had a unit was killed.
	breaches map[proc.Family]error
	spoiled  error // why the step must fail: a unit counts as done that is not
	silence  idleWatch
	overAt   time.Duration // on the Running clock: when the step's last process was seen to be gone
	// oneUnitEach is set for a program that answers only once its input has ended.
	oneUnitEach bool
}

type worker struct {
	*launch.Worker
	role        scheduler.Role // of its latest unit
	hasUnit     bool
	hasAnswered bool
	inputEnded  bool
	news        output.News

	exit       *proc.Exit
	exitTold   bool // to the scheduler
	killed     bool
	terminated bool

	// These are on the Work clock, and nil until the event.
	dismissedAt *time.Duration
	cutOffAt    *time.Duration // it closed a stream that its unit needs
	exitedAt    *time.Duration
}

func (w *worker) endInput() {
	w.Feed.EndInput()
	w.inputEnded = true
}

func newCrew(a *activity) *crew {
	return &crew{activity: a, breaches: map[proc.Family]error{}, silence: idleWatch{first: firstSilenceNotice}}
}

func (c *crew) start(role scheduler.Role) (scheduler.Program, error) {
	a, r := c.activity, c.activity.runner
	started, err := r.launcher.StartWorker(r.setting, &a.launchAs, role, a.run.Workers, r.wake)
	if err != nil {
		return nil, err
	}
	c.workers = append(c.workers, &worker{Worker: started, role: role})
	return started.Process, nil
}

func (c *crew) find(family proc.Family) *worker {
	if c != nil {
		for _, w := range c.workers {
			if w.Family() == family {
				return w
			}
		}
	}
	return nil
}

func (c *crew) nameOf(w *worker) string {
	return fmt.Sprintf("worker %d of %s", w.role.Worker, c.activity.name)
}

func (c *crew) Give(program scheduler.Program, role scheduler.Role) error {
	w := c.find(program.Family())
	err := w.Give(c.activity.runner.setting, role, c.activity.run.Workers)
	w.role, w.hasUnit = role, err == nil
	if w.hasUnit && c.oneUnitEach {
		w.endInput()
	}
	return err
}

func (c *crew) Unread(program scheduler.Program) bool { return c.find(program.Family()).Feed.Unread() }

func (c *crew) Unfit(program scheduler.Program) bool {
	w := c.find(program.Family())
	return w.killed || w.exit != nil || w.news.Mute || w.inputEnded || w.Outdated(c.activity.runner.setting, c.activity.run.Workers)
}

func (c *crew) Dismiss(program scheduler.Program) {
	w := c.find(program.Family())
	w.endInput()
	w.dismissedAt = new(c.activity.runner.clock().Work)
}

// exited takes the end of a process, and reports whether that was a worker.
func (c *crew) exited(exit proc.Exit) bool {
	w := c.find(exit.Family)
	if w == nil {
		return false
	}
	w.exit, w.exitedAt = &exit, new(c.activity.runner.clock().Work)
	if !exit.OK() && c.working() { // its children would keep its streams from ending
		c.activity.Kill(proc.Only(exit.Family))
	}
	return true
}

func (c *crew) working() bool {
	verdict, _, _ := c.activity.run.Outcome()
	return verdict == scheduler.Undecided
}

// listen acts on what the workers have done.
func (c *crew) listen() {
	if c == nil {
		return
	}
	now := c.activity.runner.clock()
	for _, w := range c.workers {
		if w.news = w.Feed.TakeNews(); c.working() {
			c.takeAnswer(w, now)
			c.watchExit(w, now)
		} else {
			w.endInput() // a worker that catches SIGTERM may be waiting for its next unit
			c.tellExit(w, now)
		}
	}
	c.workers = slices.DeleteFunc(c.workers, func(w *worker) bool {
		// The unit of a worker that has exited may run again, so nothing more may reach that unit's files.
		gone := w.exitTold && (w.news.Drained || (w.hasUnit && c.working()))
		if gone {
			c.closeFeed(w)
		}
		return gone
	})
	c.watchSilence(now)
}

func (c *crew) takeAnswer(w *worker, now scheduler.Clock) {
	run := c.activity.run
	if w.news.Answered {
		w.hasUnit, w.hasAnswered, w.cutOffAt = false, true, nil
		run.Answered(w.Family(), w.news.Failure, now)
	}
	if w.news.Breach == nil || w.killed {
		return
	}
	if !errors.Is(w.news.Breach, output.ErrOutOfStep) {
		c.kill(w, w.news.Breach)
		return
	}
	c.spoiled = fmt.Errorf("%s %w", c.nameOf(w), w.news.Breach)
	run.Kill(now)
}

// kill ends a worker that has broken the protocol. Its exit then fails its unit, if it has one.
func (c *crew) kill(w *worker, breach error) {
	w.killed = true
	c.activity.runner.group.KillFamilies(proc.Only(w.Family()))
	if w.hasUnit {
		c.breaches[w.Family()] = breach
	}
	if !w.hasUnit || w.Feed.Unread() { // the log may get no failed unit that would name the breach
		c.warn("%s %v, so Allot ends it", c.nameOf(w), breach)
	}
}

// watchExit ends a worker that should have exited, and passes an exit on once no answer can follow it.
func (c *crew) watchExit(w *worker, now scheduler.Clock) {
	if w.cutOffAt == nil && w.hasUnit && (w.news.Mute || w.news.Deaf) {
		w.cutOffAt = &now.Work
	}
	overdue := w.cutOffAt != nil && now.Work-*w.cutOffAt > workerPatience
	switch {
	case w.exit != nil:
		if w.news.Drained || now.Work-*w.exitedAt > workerPatience {
			c.tellExit(w, now)
		}
	case w.killed:
	case overdue && w.news.Mute:
		c.kill(w, errClosedOutput)
	case overdue:
		c.kill(w, errClosedInput)
	case w.dismissedAt != nil:
		c.hurry(w, now.Work-*w.dismissedAt)
	}
}

// hurry ends a worker that has ignored the end of its input for too long.
func (c *crew) hurry(w *worker, waited time.Duration) {
	r := c.activity.runner
	switch grace := max(r.setting.Job.Grace, workerPatience); {
	case waited > grace && !w.terminated:
		w.terminated = true
		c.warn("%s has not exited within %v of the end of its input, so Allot stops it; it should exit when standard input ends", c.nameOf(w), grace)
		r.group.Terminate(w.Family())
	case waited > grace+workerPatience:
		w.killed = true
		r.kill(proc.Only(w.Family()), ", which did not end in time after the request to stop")
	}
}

func (c *crew) tellExit(w *worker, now scheduler.Clock) {
	if w.exit == nil || w.exitTold {
		return
	}
	if !w.exit.OK() && !w.killed && !w.terminated && c.working() && (!w.hasUnit || w.hasAnswered && w.Feed.Unread()) {
		c.warn("%s %s while it had no unit", c.nameOf(w), w.exit)
	}
	w.exitTold = true
	c.activity.run.Exited(*w.exit, now)
}

// drained reports whether the last output of a step that is over has been written. It gives up on streams
// that a process outside the step holds.
func (c *crew) drained() bool {
	if c == nil {
		return true
	}
	now := c.activity.runner.clock().Running
	if c.overAt == 0 {
		c.overAt = now
	}
	if now-c.overAt < workerPatience && slices.ContainsFunc(c.workers, func(w *worker) bool { return !w.news.Drained }) {
		return false
	}
	for _, w := range c.workers {
		c.closeFeed(w)
	}
	c.workers = nil
	return true
}

func (c *crew) closeFeed(w *worker) {
	for _, loss := range w.Feed.Close() {
		c.activity.runner.warnOfLoss(c.nameOf(w) + " " + loss)
	}
}

func (c *crew) warn(format string, args ...any) {
	if r := c.activity.runner; r.repeats.workers.Within(10) {
		r.log.Warn().Msgf(format, args...)
	}
}

// howItEnded describes, for a message, the exit of a worker that had a unit.
func (c *crew) howItEnded(exit proc.Exit) string {
	switch breach := c.breaches[exit.Family]; {
	case breach != nil:
		return breach.Error()
	case exit.OK():
		return `exited before it answered; a persistent worker must print "allot done" after each unit, as a whole line of plain text with no space around it`
	}
	return exit.String()
}

func (c *crew) killedForBreach(family proc.Family) bool { return c != nil && c.breaches[family] != nil }

// failure returns the error with which the crew has ended the step, if it has.
func (c *crew) failure() error {
	if c == nil {
		return nil
	}
	return c.spoiled
}
