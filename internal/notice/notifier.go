package notice

import (
	"time"

	"github.com/rs/zerolog"

	"allot/internal/background"
	"allot/internal/ending"
	"allot/internal/status"
	"allot/internal/terms"
)

// A task that leaves only to give a notice comes back after this long.
const briefDelay = 10 * time.Second

// Notifier owns what a run tells the volunteer. It uses the host's record in the background, so no method
// waits for the disk or for another task. One goroutine must make all calls.
type Notifier struct {
	dataDir string // as at the start, since a step can rewrite init_data.xml
	log     zerolog.Logger
	worker  background.Worker[verdict]

	asked         map[string]bool // the causes for which this run has thought of leaving
	step          stepWatch
	untroubled    situation      // the last one between steps in which nothing was left to give notice of
	settled       *ending.Ending // the last ending, with the record's answer
	mistake       *Mistake
	mistakeLogged bool
	file          fileWatch
}

// situation is what a look between steps depends on. The loop passes there several times before a step starts,
// and a look may plan the whole job, so it is not repeated while these stay the same.
type situation struct {
	terms         *terms.Terms
	cpus          float64
	finishedSteps int
}

// verdict is the record's answer about an ending.
type verdict struct {
	end       ending.Ending
	voluntary bool // the task could go on, and would leave only to give the notice
	mine      bool // no task has given the day's notice for this cause
	err       error
}

// New returns a notifier. mistake may be nil. The notifier calls wake, from another goroutine, when there is something to Collect.
func New(t *terms.Terms, mistake *Mistake, log zerolog.Logger, wake func()) *Notifier {
	return &Notifier{dataDir: t.Folders.Data, log: log, mistake: mistake, worker: background.NewWorker[verdict](wake), asked: map[string]bool{}}
}

// Busy reports whether the record is being asked. Nothing may start meanwhile, since the run may be about to end.
func (n *Notifier) Busy() bool { return n.worker.Busy() }

// BetweenSteps looks for a problem while no step runs and no save is under way.
func (n *Notifier) BetweenSteps(now status.Snapshot) {
	n.step = watchStep(now)
	if present := (situation{now.Terms, now.Plan.CPUs, len(now.State.Shares)}); present != n.untroubled && n.consider(now, clocks{}) {
		n.untroubled = present
	}
}

// DuringStep looks for a problem if stopping now would lose next to nothing. Call it about once a second.
func (n *Notifier) DuringStep(now status.Snapshot) {
	if now.Activity.Step == nil {
		return
	}
	n.untroubled = situation{} // the step may run again, and more is then known of it
	if ran, mayStop := n.step.look(now); mayStop {
		n.consider(now, ran)
	}
}

// consider asks the host's record about the first new problem. It reports whether it has looked and found none.
func (n *Notifier) consider(now status.Snapshot, ran clocks) (foundNone bool) {
	if !now.Terms.Restarts.Automatic || now.Suspended || now.Ending != nil || now.State.Waits >= MostTemporaryExits || n.Busy() {
		return false
	}
	if n.asked[CPU] { // more CPU is the remedy for a starved task's deadline too
		return false
	}
	// A step whose end could not be saved would run again.
	if now.Job.TasksAmong(len(now.Saved.Shares)) < now.Job.TasksAmong(len(now.State.Shares)) {
		return false
	}
	for _, p := range problems(now, ran, time.Now()) {
		if !n.asked[p.cause] {
			n.asked[p.cause] = true
			end := ending.Postponed(briefDelay, p.text)
			end.Cause = p.cause
			n.ask(*end, true)
			return false
		}
	}
	return true
}

func (n *Notifier) ask(end ending.Ending, voluntary bool) {
	dataDir := n.dataDir
	n.worker.Start(func() verdict {
		mine, err := claim(dataDir, end.Cause, time.Now)
		return verdict{end, voluntary, mine, err}
	})
}

// Collect takes in the record's answer. It returns an ending if the run should now end to give a notice.
// With no record it never does, since nothing would keep each later run from ending too.
func (n *Notifier) Collect() *ending.Ending {
	v, ended := n.worker.Take()
	if !ended {
		return nil
	}
	if v.end.Cause = ""; v.err == nil {
		v.end.Notice = v.mine
	}
	switch {
	case !v.voluntary:
		n.settled = &v.end
	case v.err != nil:
		n.log.Warn().Msgf("cannot keep a record of notices, so this one is not given: %s (%v)", v.end.Message, v.err)
	case v.mine:
		return &v.end
	}
	return nil
}

// Settle decides whether the ending of a run that must wait anyway goes out as a notice. Call it until it is done.
func (n *Notifier) Settle(end *ending.Ending) (settled *ending.Ending, done bool) {
	switch {
	case n.Busy():
		return end, false
	case end.Cause == "":
		return end, true
	case n.settled == nil:
		n.ask(*end, false)
		return end, false
	}
	settled = new(*end) // a copy, since snapshots share the old one
	settled.Cause, settled.Notice = "", n.settled.Notice
	return settled, true
}
