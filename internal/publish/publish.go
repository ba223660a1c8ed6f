// Package publish owns what a task leaves on its host for people to read: the timeline and the page while it
// runs, and at its end the result that 'allot status' lists. No failure to write these harms the task.
package publish

import (
	"github.com/rs/zerolog"

	"allot/internal/background"
	"allot/internal/page"
	"allot/internal/results"
	"allot/internal/status"
)

// Publisher makes all its writes in the background. One goroutine must make all calls.
type Publisher struct {
	*page.Keeper
	resultWriter background.Worker[error]
}

// New returns a publisher that writes no page until Open. It calls offerPage when there first is a page, and
// wake, from another goroutine, when there is something to Collect.
func New(log zerolog.Logger, offerPage func(address string), wake func()) *Publisher {
	return &Publisher{page.NewKeeper(log, offerPage, wake), background.NewWorker[error](wake)}
}

// NoteAdmission shows that the task has to wait, or that its wait is over.
func (p *Publisher) NoteAdmission(now status.Snapshot) {
	if now.WaitsFor != "" {
		p.Keep(now)
	} else {
		p.EndWait(now)
	}
}

// Finish starts to write the last page and, if the task will not run again, its result. Call it once, while
// the publisher is not busy.
func (p *Publisher) Finish(last status.Snapshot) {
	p.Keeper.Finish(last)
	if save := results.Saver(last); save != nil {
		p.resultWriter.Start(save)
	}
}

// Collect takes in the writes that have ended. A result that cannot be saved gets no warning: results are kept
// in the ledger's folder, and admission has already warned if that cannot be written.
func (p *Publisher) Collect() {
	p.Keeper.Collect()
	_, _ = p.resultWriter.Take()
}

// Busy reports whether a write is under way.
func (p *Publisher) Busy() bool { return p.Keeper.Busy() || p.resultWriter.Busy() }
