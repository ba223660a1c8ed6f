// Package outbox owns what a task has sent to its project: trickles and early uploads.
//
// A server pays each credit trickle in full, so each must go exactly once. A trickle is first drafted
// in the slot, then counted in the saved state, and only then handed to the client. A restart sends
// the drafts that the state counts, and discards the rest.
package outbox

import (
	"errors"
	"slices"
	"time"

	"github.com/rs/zerolog"

	"allot/internal/background"
	"allot/internal/console"
	"allot/internal/job"
	"allot/internal/report"
	"allot/internal/state"
	"allot/internal/status"
)

// Link is the way to the project.
type Link interface {
	AdoptTrickles(last int)
	ReleaseTrickles(last int)
	WaitingTrickles() int
	AnnounceUploads()
}

// Outbox prepares messages in the background. One goroutine must make all calls.
type Outbox struct {
	link   Link // nil if there is no project to send to
	log    zerolog.Logger
	worker background.Worker[batch]

	sent        state.Sent
	restored    bool
	lastStarted bool  // Finish has started the run's last batch
	draftErr    error // of the latest batch

	delays, uploadFailures console.Repeats
	tooLarge               map[string]bool
}

// New returns an outbox that sends nothing until Restore. It calls wake, from another goroutine, when
// there is something to Collect.
func New(link Link, log zerolog.Logger, wake func()) *Outbox {
	return &Outbox{link: link, log: log, worker: background.NewWorker[batch](wake), tooLarge: map[string]bool{}}
}

// Restore takes the outbox's part of a saved state, and sends the drafts that it counts.
func (o *Outbox) Restore(saved state.State) {
	if o.sent, o.restored = saved.Sent, true; o.link != nil {
		o.link.AdoptTrickles(saved.Sent.Queued)
	}
}

// SaveTo fills in the outbox's part of the state. Later calls change nothing that it has handed out.
func (o *Outbox) SaveTo(now *state.State) { now.Sent = o.sent }

// Busy reports whether a batch is being prepared.
func (o *Outbox) Busy() bool { return o.worker.Busy() }

// Send starts to prepare the messages that are due. saveErr is why the last save failed, if it did.
// Send asks for another save if that failure has left drafts uncounted.
func (o *Outbox) Send(now status.Snapshot, values *job.Values, saveErr error) (save bool) {
	if o.link == nil || o.Busy() {
		return false
	}
	unsaved := o.sent.Queued > now.Saved.Sent.Queued
	if unsaved && saveErr != nil {
		o.warnOfDelay(errCannotSave)
	}
	o.start(order{now: now, values: values, finished: len(now.Saved.Shares), trickles: !unsaved && o.link.WaitingTrickles() == 0})
	return unsaved && saveErr != nil
}

var errCannotSave = errors.New("cannot save the task's state")

// Finish prepares the run's last messages. A task that is done sends every trickle that has news. Call
// it while no save is under way, until it returns true. The error says why those trickles cannot go.
func (o *Outbox) Finish(now status.Snapshot, values *job.Values) (done bool, err error) {
	taskDone := now.Ending.Is(report.Done)
	if o.link != nil && now.Confinement != "" && !o.lastStarted && !o.Busy() {
		o.lastStarted, o.draftErr = true, nil
		o.start(order{now: now, values: values, finished: len(now.Saved.Shares), trickles: taskDone, last: true})
	}
	switch {
	case o.Busy():
		return false, nil
	case taskDone && o.draftErr == nil && o.sent.Queued > now.Saved.Sent.Queued:
		return true, errCannotSave
	}
	return true, o.draftErr
}

func (o *Outbox) start(work order) {
	if work.now.Ending.Is(report.Done) {
		work.finished = len(work.now.State.Shares)
	}
	j := work.now.Job
	work.trickles = work.trickles && (work.now.Terms.RunTimeTrickle > 0 || creditPeriod(j) > 0 || len(j.Trickles) > 0)
	isNew := func(upload string) bool { return !slices.Contains(o.sent.Uploads, upload) }
	if work.trickles || slices.ContainsFunc(j.Steps, func(s job.Step) bool { return slices.ContainsFunc(s.Uploads, isNew) }) {
		work.sent = o.sent
		o.worker.Start(work.prepare)
	}
}

func creditPeriod(j *job.Job) time.Duration {
	if j.Credit == nil {
		return 0
	}
	return j.Credit.Trickle
}

// Collect hands over the drafts that saved counts, and takes in a batch that is ready. It reports
// whether the state must now be saved.
func (o *Outbox) Collect(saved state.Sent) (save bool) {
	if o.link == nil || !o.restored {
		return false
	}
	o.link.ReleaseTrickles(saved.Queued)
	b, ended := o.worker.Take()
	if !ended {
		return false
	}
	uploaded := len(b.sent.Uploads) > len(o.sent.Uploads)
	if o.sent, o.draftErr = b.sent, b.draftErr; uploaded {
		o.link.AnnounceUploads()
	}
	o.warn(b)
	return uploaded || o.sent.Queued > saved.Queued
}

func (o *Outbox) warn(b batch) {
	if b.draftErr != nil && !o.lastStarted {
		o.warnOfDelay(b.draftErr)
	}
	for _, err := range b.uploadErrs {
		if o.uploadFailures.Within(20) {
			o.log.Warn().Msg(err.Error())
		}
	}
	for _, message := range b.tooLarge {
		if !o.tooLarge[message] {
			o.tooLarge[message] = true
			o.log.Warn().Msg(message)
		}
	}
}

func (o *Outbox) warnOfDelay(err error) {
	if o.delays.Within(1) {
		o.log.Warn().Msgf("the trickles must wait: %v", err)
	}
}
