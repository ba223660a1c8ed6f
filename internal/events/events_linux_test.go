package events

import (
	"os"
	"slices"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"allot/internal/ending"
	"allot/internal/report"
)

// world is a fake Alarm and Requester. No real signal is sent.
type world struct {
	*Inbox
	signals  []os.Signal
	requests []Event
	slept    time.Duration
	detached bool
}

func newWorld(guard int) *world {
	w := &world{}
	w.Inbox = NewInbox(w, w, guard)
	return w
}

func (w *world) Wake()   {}
func (w *world) Detach() { w.detached = true }

func (w *world) Sleep(wait time.Duration) (signals []os.Signal) {
	w.slept, signals, w.signals = wait, w.signals, nil
	return signals
}

func (w *world) Poll() (requests []Event) {
	requests, w.requests = w.requests, nil
	return requests
}

func (w *world) signal(signals ...os.Signal) []Event {
	w.signals = signals
	return w.Next(0)
}

func (w *world) request(requests ...Event) []Event {
	w.requests = requests
	return w.Next(0)
}

func expect(t *testing.T, what string, events []Event, want ...Kind) {
	t.Helper()
	var got []Kind
	for _, event := range events {
		got = append(got, event.Kind)
	}
	if !slices.Equal(got, want) {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

func TestASleepEndsInATickAndLastsAtMostOnePoll(t *testing.T) {
	w := newWorld(os.Getppid())
	for wait, want := range map[time.Duration]time.Duration{time.Hour: PollEvery, time.Millisecond: time.Millisecond} {
		if expect(t, "nothing", w.Next(wait), Tick); w.slept != want {
			t.Errorf("asked for %v, it slept %v", wait, w.slept)
		}
	}
}

func TestAStopSignalComesBeforeTheExitsThatItMayHaveCaused(t *testing.T) {
	w := newWorld(os.Getppid())
	expect(t, "SIGPIPE", w.signal(syscall.SIGPIPE), ChildEnded, Tick)
	expect(t, "SIGCHLD, then SIGTERM", w.signal(syscall.SIGCHLD, syscall.SIGTERM), Stop, ChildEnded, Tick)
}

func TestOnlyASIGTERMThatWasNotRelayedWentToEveryProcess(t *testing.T) {
	const relayedSIGTERM = syscall.Signal(50)
	for received, want := range map[syscall.Signal]struct {
		signal syscall.Signal
		toAll  bool
	}{syscall.SIGTERM: {syscall.SIGTERM, true}, relayedSIGTERM: {syscall.SIGTERM, false}, syscall.SIGHUP: {syscall.SIGHUP, false}} {
		got := newWorld(os.Getppid()).signal(received)[0]
		if got.Kind != Stop || !got.Ending.Is(report.Signal) || got.Ending.Signal != want.signal || got.ToEveryProcess != want.toAll {
			t.Errorf("signal %d: %+v with %+v", received, got, got.Ending)
		}
	}
}

func TestTheTaskIsPausedWhileAnybodyWantsIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(os.Getppid())
		expect(t, "the client suspends", w.request(Event{Kind: Suspend}), Suspend, Tick)
		expect(t, "Ctrl-Z as well", w.signal(syscall.SIGTSTP), ChildEnded, Tick)
		expect(t, "the client resumes", w.request(Event{Kind: Resume}), Tick)
		expect(t, "fg", w.signal(syscall.SIGCONT), ChildEnded, Resume, Tick)
		expect(t, "both in one poll", w.request(Event{Kind: Suspend}, Event{Kind: GrantChanged}, Event{Kind: Resume}), GrantChanged, Tick)
	})
}

func TestAPauseSignalLapsesIfTheOuterProcessIsNotStopped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(os.Getppid())
		expect(t, "out of order", w.signal(syscall.SIGCONT, syscall.SIGTSTP), ChildEnded, Suspend, Tick)
		time.Sleep(time.Second)
		expect(t, "while the outer process may still be stopping", w.Next(0), Tick)
		time.Sleep(PollEvery)
		expect(t, "later", w.Next(0), Resume, Tick)
	})
}

func TestASecondCtrlCKillsButARelayedOneDoesNot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(os.Getppid())
		expect(t, "the first", w.signal(syscall.SIGINT), Stop, ChildEnded, Tick)
		time.Sleep(relayTakes)
		expect(t, "its copy", w.signal(syscall.SIGINT), Stop, ChildEnded, Tick)
		time.Sleep(time.Millisecond)
		expect(t, "SIGTERM", w.signal(syscall.SIGTERM), Stop, ChildEnded, Tick)
		expect(t, "the second", w.signal(syscall.SIGINT), Kill, ChildEnded, Tick)

		w = newWorld(os.Getppid())
		expect(t, "a quit", w.request(Event{Kind: Stop, Ending: &ending.Ending{Reason: report.Quit}}), Stop, Tick)
		time.Sleep(time.Second)
		expect(t, "Ctrl-C after a quit", w.signal(syscall.SIGINT), Kill, ChildEnded, Tick)
	})
}

func TestAnOrphanedRunIsKilledAndLeavesTheClientAlone(t *testing.T) {
	w := newWorld(os.Getppid() + 1)
	events := w.signal(syscall.SIGTERM)
	if expect(t, "SIGTERM", events, Kill, ChildEnded, Tick); !events[0].Ending.Orphaned || !w.detached {
		t.Errorf("%+v; detached: %v", events[0].Ending, w.detached)
	}
}
