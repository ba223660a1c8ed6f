package notice

import (
	"time"

	"github.com/rs/zerolog"

	"allot/internal/background"
	"allot/internal/ending"
	"allot/internal/status"
	"allot/internal/terms"
)

const (
	// A task that leaves only to give a notice comes back after this long.
	briefDelay = 10 * time.Second
	// A step that has saved nothing is stopped for a notice only this early in its run.
	earlySeconds, earlyCPUSeconds = 60, 30
	// A checkpoint is fresh for this long. It takes up to a second to see it, and another to save the state.
	freshSeconds = 3
)

// Notifier owns what a run tells the volunteer. It uses the host's record in the background, so no method
// waits for the disk or for another task. One goroutine must make all calls.
type Notifier struct {
	dataDir string // as at the start, since a step can rewrite init_data.xml
	log     zerolog.Logger
	worker  background.Worker[verdict]

	asked         map[string]bool // the causes for which this run has thought of leaving
	stepBegan     reading
	checkpoint    float64        // the saved one, at the last look
	settled       *ending.Ending // the last ending, with the record's answer
	mistake       *Mistake
	mistakeLogged bool
	vigil         vigil
}

// reading is a task's clocks, in seconds.
type reading struct{ wall, cpu float64 }

type verdict struct {
	end       ending.Ending
	voluntary bool
	mine      bool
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
	n.stepBegan, n.checkpoint = reading{now.State.Wall, now.State.CPU}, now.Saved.CheckpointCPU
	n.consider(now, reading{})
}

// DuringStep looks for a problem if stopping now would lose next to nothing. Call it about once a second.
func (n *Notifier) DuringStep(now status.Snapshot) {
	step := now.Activity.Step
	if step == nil {
		return
	}
	ran := reading{now.State.Wall - n.stepBegan.wall, now.State.CPU - n.stepBegan.cpu}
	early := ran.wall <= earlySeconds && ran.cpu <= earlyCPUSeconds
	// A queue's checkpoint is one finished unit. Its other workers are in the middle of theirs.
	justSaved := now.Saved.CheckpointCPU != n.checkpoint && (!step.IsQueue() || now.Activity.Workers <= 1) &&
		now.State.CPU-now.Saved.CheckpointCPU <= freshSeconds*max(1, now.Plan.CPUs)
	if n.checkpoint = now.Saved.CheckpointCPU; (early || justSaved) && isPastStartUp(ran) {
		n.consider(now, ran)
	}
}

// isPastStartUp reports whether a step has run for long enough to be judged. One with little CPU gets longer.
func isPastStartUp(ran reading) bool { return ran.wall >= 20 || (ran.wall >= 10 && ran.cpu >= 5) }

func (n *Notifier) consider(now status.Snapshot, ran reading) {
	if !now.Terms.Restarts.Automatic || now.Suspended || now.Ending != nil || now.State.Waits >= MostTemporaryExits || n.Busy() {
		return
	}
	// Once a task has been found starved there is no more to say, and a step whose end could not be saved would run again.
	if n.asked[CPU] || now.Job.TasksAmong(len(now.Saved.Shares)) < now.Job.TasksAmong(len(now.State.Shares)) {
		return
	}
	for _, p := range problems(now, ran.wall, time.Now()) {
		if !n.asked[p.cause] {
			n.asked[p.cause] = true
			end := ending.Postponed(briefDelay, p.text)
			end.Cause = p.cause
			n.ask(*end, true)
			return
		}
	}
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
