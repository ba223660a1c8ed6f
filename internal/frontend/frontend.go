// Package frontend stands for whoever asked for the task: the BOINC client, or a person at a terminal.
// A frontend gives the terms and the requests, and takes the status and the ending. No other package
// asks which one is in use.
package frontend

import (
	"github.com/rs/zerolog"

	"allot/internal/boinc"
	"allot/internal/console"
	"allot/internal/ending"
	"allot/internal/events"
	"allot/internal/job"
	"allot/internal/outbox"
	"allot/internal/output"
	"allot/internal/status"
	"allot/internal/terms"
)

// Frontend is a running task's link to whoever asked for it. One goroutine must make all calls.
type Frontend interface {
	// Terms returns the terms in force. After a GrantChanged event it returns new ones.
	Terms() *terms.Terms
	events.Requester
	// Project returns the way to send trickles and uploads, or nil if there is none.
	Project() outbox.Link
	// ErrorLog returns the file in which the frontend keeps standard error, or nil if it keeps none.
	ErrorLog() *output.Log

	// Begin comes before the first program.
	Begin() error
	// Ready reports whether the frontend can take a status now.
	Ready() bool
	// Show passes on the status of a running task.
	Show(status.Snapshot)
	// OfferPage names the task's page.
	OfferPage(address string)

	// Conclude logs how the run ended and passes on the last status. measured is what the steps used.
	Conclude(last status.Snapshot, measured string)
	// Tell leaves the ending where the frontend will look for it. Call it until it returns Told.
	Tell(last status.Snapshot) Telling
	// Exit returns the process's exit status, or ends the process by a signal if that is expected.
	Exit(*ending.Ending) int
}

// Telling is how far Tell has come.
type Telling int

// The answers of Tell.
const (
	Writing Telling = iota
	Stuck           // the disk refuses the ending, and Tell keeps trying
	Told            // or it has given up, which Exit then shows
)

// Open chooses the frontend. It calls wake, from another goroutine, when a write has ended.
func (o *Order) Open(screen *console.Screen, log zerolog.Logger, wake func()) Frontend {
	order := *o
	order.runsNow = true
	if !order.endsAsBoinc() {
		return &terminal{newCommon(order, screen, log, wake)}
	}
	if order.inSlot {
		connection, err := boinc.Attach(order.init)
		if err == nil {
			order.attached = true
			return newClient(newCommon(order, screen, log, wake), connection)
		}
		log.Warn().Msgf("%v; running without the client", err)
	}
	return &stock{common: newCommon(order, screen, log, wake), errorLog: openErrorLog()}
}

// endsAsBoinc reports whether the task ends with BOINC's codes and files. A job.xml does so even with
// no client, as it does under the stock wrapper.
func (o *Order) endsAsBoinc() bool {
	return o.options.AsWrapper && (o.inSlot || o.Job.Format == job.XML || DefaultJobFile() != "job.toml")
}
