package wrapper

import (
	"cmp"
	"os"
	"time"

	"github.com/rs/zerolog"

	"allot/cgroup"
	"allot/gpu"
	"allot/internal/admit"
	"allot/internal/archives"
	"allot/internal/console"
	"allot/internal/ending"
	"allot/internal/events"
	"allot/internal/frontend"
	"allot/internal/isolation"
	"allot/internal/job"
	"allot/internal/launch"
	"allot/internal/notice"
	"allot/internal/outbox"
	"allot/internal/progress"
	"allot/internal/publish"
	"allot/internal/slot"
	"allot/internal/state"
	"allot/internal/status"
	"allot/internal/steps"
	"allot/internal/usage"
)

// Task is one run of a task. It owns the phase and the reason why the run ends. Every other piece of state belongs to
// one of its collaborators, and one goroutine calls them all.
type Task struct {
	job   *job.Job
	log   zerolog.Logger
	phase phase
	fate  fate
	due   schedule

	front     frontend.Frontend    // who asked for the task, and on which terms
	inbox     *events.Inbox        // signals and requests
	slot      *slot.Slot           // the folder, and the state on disk
	gate      *admit.Gate          // the grant, the plan and the claim
	gpus      *gpu.Monitor         // the cards
	group     *cgroup.Group        // the processes
	runner    *steps.Runner        // what runs now, and the limits on it
	archives  *archives.Archives   // inputs and outputs
	isolation *isolation.Isolation // the sandbox and the images
	progress  *progress.Tracker    // how far the job has come
	usage     *usage.Account       // what it has used, and what earlier tasks used
	outbox    *outbox.Outbox       // what has gone to the project
	notices   *notice.Notifier     // what the volunteer is told
	publisher *publish.Publisher   // the page, and the result for 'allot status'
}

// fate is how the run ends.
type fate struct {
	// ending is the first reason to end. It is set in every phase from stopping on.
	ending *ending.Ending
	// badInput is the ending for a job that cannot be read. It is kept until the folder is locked, because only the
	// lock's holder may record an ending there.
	badInput *ending.Ending
	// request is the first request to stop. If the run cannot write its own ending, it exits with this one instead.
	request *ending.Ending
	// skipPage says that the last page, or the record of the result, would use up the room that the run's last files need.
	skipPage bool
}

// newTask touches neither the folder nor a cgroup. longestGap is as in cgroup.Options.
func newTask(options frontend.Options, alarm events.Alarm, longestGap time.Duration) (*Task, error) {
	guard, mark, wake := os.Getppid(), slot.Mark(options.KeepsState()), alarm.Wake
	runName := cgroup.Name(mark, guard)
	group, err := cgroup.Open(mark, cgroup.Options{
		Backend: cmp.Or(options.Confine, "auto"), Name: runName, PolitePause: options.UseTSTP,
		Breakdown: options.KeepsState() || options.Measure, LongestGap: longestGap,
	})
	if err != nil {
		return nil, err
	}
	screen := console.NewScreen(os.Stderr, !options.JSON, guard)
	log, order := console.NewLog(screen, options.JSON), frontend.Read(options)
	j, front := order.Job, order.Open(screen, log, wake)
	terms := front.Terms()
	isolated := isolation.New(j, terms, log, wake)
	folder := slot.New(j, terms, mark, log, wake)

	// A task that owns its folder keeps one name in the ledger, so that it finds its place in the queue again.
	ledgerName := runName
	if options.KeepsState() {
		ledgerName = mark
	}
	return &Task{
		job: j, log: log, fate: fate{badInput: order.Problem},
		front: front, inbox: events.NewInbox(alarm, front, guard), slot: folder, group: group,
		gate:      admit.NewGate(ledgerName, terms.Folders.Data, folder.Disk(), log, wake),
		gpus:      gpu.NewMonitor(terms.GPU, terms.Host.GPUs, log, wake),
		runner:    steps.NewRunner(group, launch.New(group, screen, front.ErrorLog()), log, wake),
		archives:  archives.New(j, log),
		isolation: isolated,
		progress:  progress.NewTracker(j),
		usage:     usage.NewAccount(j, group, folder.Saved(), log, wake),
		outbox:    outbox.New(front.Project(), log, wake),
		notices:   notice.New(terms, order.Mistake(), log, wake),
		publisher: publish.New(log, front.OfferPage, wake),
	}, nil
}

// restore hands each collaborator its part of a saved state.
func (t *Task) restore(saved state.State) {
	t.gate.Restore(saved)
	t.archives.Restore(saved)
	t.progress.Restore(saved)
	t.usage.Restore(saved)
	t.runner.Restore(saved)
	t.outbox.Restore(saved)
}

// state gathers those parts again.
func (t *Task) state() (now state.State) {
	t.slot.SaveTo(&now)
	t.gate.SaveTo(&now)
	t.archives.SaveTo(&now)
	t.progress.SaveTo(&now)
	t.usage.SaveTo(&now)
	t.runner.SaveTo(&now)
	t.outbox.SaveTo(&now)
	return now
}

func (t *Task) save() { t.slot.Save(t.state()) }

// snapshot describes the whole task at this moment. Collaborators learn from it what the others know.
func (t *Task) snapshot() status.Snapshot {
	allotment := t.gate.Allotment()
	now := status.Snapshot{
		Job: t.job, Sized: allotment.Sized, Terms: t.front.Terms(), Plan: allotment.Plan,
		State: t.state(), Saved: t.slot.Saved(), OwnsFolder: t.slot.Owned(),
		Confinement: t.group.Backend(), Usage: t.group.Usage(), Activity: t.runner.Activity(),
		Cards: t.gpus.Cards(), Card: t.gpus.Assignment(), GPUNow: t.gpus.Latest(), GPUReport: t.gpus.Report(),
		Celsius: t.runner.Celsius(), Sandbox: t.isolation.Report(), Seal: t.isolation.Seal(),
		Suspended: t.suspended(), WaitsFor: t.gate.WaitsFor(), Ending: t.fate.ending,
	}
	t.usage.Describe(&now)
	return now
}

// setting is what a program that starts now may depend on.
func (t *Task) setting() launch.Setting {
	return launch.Setting{
		Job: t.job, Terms: t.front.Terms(), Plan: t.gate.Allotment().Plan, Card: t.gpus.Assignment(),
		Unpacked: t.archives.Folders(), Activated: t.archives.Activated(), Scratch: t.slot.Scratch(), Box: t.isolation.Box(),
	}
}

// suspended ignores the wish to pause once the run is ending, since a stopped program cannot save.
func (t *Task) suspended() bool { return t.inbox.Paused() && !t.phase.hasEnding() }
