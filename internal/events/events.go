// Package events is where a task's loop sleeps. It turns signals and the frontend's requests into
// one stream of events.
package events

import (
	"os"
	"runtime"
	"time"

	"allot/internal/ending"
	"allot/internal/proc"
	"allot/internal/report"
)

// Kind is what has happened.
type Kind int

// The kinds of event. Kinds is how many there are.
const (
	Tick         Kind = iota // time has passed, or work in the background has ended
	ChildEnded               // there may be exits to reap
	Suspend                  // the task should pause
	Resume                   // nobody wants it paused any more
	GrantChanged             // the frontend has new terms
	Stop                     // the task should save its work and end
	Kill                     // the task should end at once
	Kinds
)

func (k Kind) String() string {
	return [Kinds]string{"tick", "child ended", "suspend", "resume", "grant changed", "stop", "kill"}[k]
}

// Event is one thing that the loop must act on.
type Event struct {
	Kind   Kind
	Ending *ending.Ending // for Stop and Kill
	// ToEveryProcess says that a SIGTERM came straight to the inner process, and not through the
	// outer one. The task's programs have then probably had it too.
	ToEveryProcess bool
}

// PollEvery is the longest sleep. A suspend from the client waits half of this on average.
const PollEvery = 75 * time.Millisecond

// Alarm is a sleep that signals and Wake can cut short.
type Alarm interface {
	Sleep(wait time.Duration) []os.Signal
	Wake()
}

// Requester is whoever asked for the task.
type Requester interface {
	// Poll returns the requests since the last call.
	Poll() []Event
	// Detach tells the requester that the outer process has died, and a new run may have started.
	Detach()
}

// Inbox gathers the events, and owns the wish that the task be paused.
type Inbox struct {
	alarm     Alarm
	requester Requester
	guard     int // the pid of Allot's outer process

	jobControl      jobControl
	pausedByRequest bool
	stopAt          time.Time // of the first request to stop
}

// NewInbox returns the inbox of a task whose outer process has the pid guard.
func NewInbox(alarm Alarm, requester Requester, guard int) *Inbox {
	return &Inbox{alarm: alarm, requester: requester, guard: guard, jobControl: jobControl{outerIsStopped: proc.WatchStops(guard)}}
}

// Paused reports whether anybody wants the task paused.
func (in *Inbox) Paused() bool { return in.pausedByRequest || in.jobControl.paused }

// Next sleeps for at most wait, and returns what has happened. The last event is always a Tick.
func (in *Inbox) Next(wait time.Duration) (events []Event) {
	signals := in.alarm.Sleep(min(wait, PollEvery))
	wasPaused := in.Paused()
	for _, sig := range signals {
		switch proc.Meaning(sig) {
		case proc.PauseAsked:
			in.jobControl.notePause()
		case proc.ResumeAsked:
			in.jobControl.noteResume()
		case proc.StopAsked:
			events = append(events, in.stopFor(sig))
		}
	}
	// Exits come after stop signals, since a program may have exited because it had the same signal.
	// Reaping looks at every child, so it is done only after a signal. On Windows an exit may come without one.
	if len(signals) > 0 || runtime.GOOS == "windows" {
		events = append(events, Event{Kind: ChildEnded})
	}
	for _, request := range in.requester.Poll() {
		if request.Kind == Suspend || request.Kind == Resume {
			in.pausedByRequest = request.Kind == Suspend
			continue
		}
		if request.Kind == Stop && in.stopAt.IsZero() {
			in.stopAt = time.Now()
		}
		events = append(events, request)
	}
	in.jobControl.watch()
	if in.Paused() && !wasPaused {
		events = append(events, Event{Kind: Suspend})
	} else if wasPaused && !in.Paused() {
		events = append(events, Event{Kind: Resume})
	}
	return append(events, Event{Kind: Tick})
}

// A signal to every process arrives twice within this time, since the outer process relays its own.
const relayTakes = 200 * time.Millisecond

// stopFor turns a signal into an event. A second Ctrl-C and the death of the outer process become a Kill, and any
// other signal a Stop.
func (in *Inbox) stopFor(received os.Signal) Event {
	sig, direct := proc.Origin(received)
	end := &ending.Ending{Reason: report.Signal, Signal: sig, Orphaned: os.Getppid() != in.guard}
	if in.stopAt.IsZero() {
		in.stopAt = time.Now()
	}
	switch {
	case end.Orphaned:
		in.requester.Detach()
		return Event{Kind: Kill, Ending: end}
	case sig == os.Interrupt && time.Since(in.stopAt) > relayTakes:
		return Event{Kind: Kill, Ending: end}
	}
	return Event{Kind: Stop, Ending: end, ToEveryProcess: direct}
}
