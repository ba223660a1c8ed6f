package wrapper

import (
	"fmt"
	"os"
	"os/signal"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"

	"allot/internal/ending"
	"allot/internal/events"
	"allot/internal/proc"
	"allot/internal/report"
	"allot/internal/testkit"
)

// reactions says what each event does in each phase. A ChildEnded never changes the phase.
var reactions = map[phase]struct {
	afterTick []phase // beside the same phase
	pauses    bool    // at a Suspend, until a Resume
	cpus      float64 // in the report, after the grant has changed from 1 to 2
	afterStop phase   // or a Kill
	reason    string  // of the ending, after a Stop or a Kill
}{
	locking:   {[]phase{probing}, true, 2, stopping, report.Quit},
	probing:   {[]phase{admitting}, true, 2, stopping, report.Quit},
	admitting: {[]phase{between}, true, 2, stopping, report.Quit},
	waiting:   {[]phase{admitting}, true, 2, stopping, report.Quit},
	between:   {[]phase{running}, true, 2, stopping, report.Quit},
	running:   {nil, true, 2, stopping, report.Quit},
	stopping:  {[]phase{closing}, false, 2, stopping, report.Done},
	closing:   {[]phase{sending}, false, 1, closing, report.Done},
	sending:   {[]phase{recording}, false, 1, sending, report.Done},
	recording: {[]phase{reporting}, false, 1, recording, report.Done},
	reporting: {[]phase{telling}, false, 1, reporting, report.Done},
	telling:   {[]phase{exited}, false, 1, telling, report.Done},
}

func TestEveryEventInEveryPhase(t *testing.T) {
	for p := range exited {
		for kind := range events.Kinds {
			t.Run(fmt.Sprintf("%v/%v", p, kind), func(t *testing.T) {
				if _, listed := reactions[p]; !listed {
					t.Fatal("the table lacks this phase")
				}
				d := newDriver(t, p == waiting)
				d.turnUntil(p.String(), func() bool { return d.task.phase == p && (p != running || d.slot.Exists("started")) })
				d.expectReaction(p, kind)
			})
		}
	}
}

func (d *driver) expectReaction(p phase, kind events.Kind) {
	want, after, reason, cpus := reactions[p], []phase{p}, report.Done, 1.0
	switch kind {
	case events.Tick:
		d.task.handle(events.Event{Kind: kind})
		after = append(after, want.afterTick...)
	case events.ChildEnded:
		d.task.handle(events.Event{Kind: kind})
	case events.Suspend, events.Resume:
		d.deliver(events.Suspend, d.client.Suspend)
		if kind == events.Resume {
			d.deliver(events.Resume, d.client.Resume)
		}
		if paused := d.task.group.Paused(); paused != (want.pauses && kind == events.Suspend) {
			d.t.Errorf("paused is %v", paused)
		}
	case events.GrantChanged:
		d.slot.Init.NCPUs, cpus = 2, want.cpus
		d.deliver(kind, d.client.Reread)
	case events.Stop:
		d.deliver(kind, d.client.Quit)
		after, reason = []phase{want.afterStop}, want.reason
	case events.Kill:
		d.task.handle(events.Event{Kind: kind, Ending: &ending.Ending{Reason: report.Quit}})
		after, reason = []phase{want.afterStop}, want.reason
	default:
		d.t.Fatal("the test lacks this event")
	}
	if !slices.Contains(after, d.task.phase) {
		d.t.Fatalf("the phase is %v, want one of %v", d.task.phase, after)
	}
	if kind == events.Suspend {
		d.expectNoStartWhilePaused(p)
	}
	if reason == report.Quit {
		d.expectInterruption(kind == events.Stop && p == running)
	}
	d.finish(report.Done)
	if got := d.slot.Report().CPUs; got != cpus {
		d.t.Errorf("the report has %g CPUs, want %g", got, cpus)
	}
}

func (d *driver) expectNoStartWhilePaused(p phase) {
	if p <= between && p != waiting {
		d.turnUntil("nothing is left but to start a program", func() bool {
			return d.task.phase == between && d.task.slot.Prepared() && !d.task.slot.Saving()
		})
		for range 3 {
			d.task.turn(atOnce)
		}
		if count := d.task.group.Count(proc.Everyone); count > 0 || d.task.phase != between {
			d.t.Errorf("%d processes have started, and the phase is %v", count, d.task.phase)
		}
	}
	d.client.Resume()
}

// expectInterruption lets the run end, and then starts the next.
func (d *driver) expectInterruption(saves bool) {
	d.finish(report.Quit)
	if d.slot.Exists("saved") != saves || d.slot.Exists("finished") {
		d.t.Errorf("the program has saved: %v; finished: %v", d.slot.Exists("saved"), d.slot.Exists("finished"))
	}
	d.slot.Init.IdleRAM = 90
	d.start()
}

// driver takes a real task, with real programs and a stand-in client, through its loop turn by turn.
type driver struct {
	t      *testing.T
	slot   *testkit.Slot
	client *testkit.Task
	task   *Task
	wait   time.Duration
}

func newDriver(t *testing.T, mustWait bool) *driver {
	s := testkit.NewSlot(t, testkit.AsIs)
	s.Init.NoPriorityChange = true // at the lowest priority a busy machine starves the program
	s.Write("job.toml", fmt.Sprintf("[[step]]\ndaemon = true\ncommand = %s\n[[step]]\nmemory = '200MB'\ncommand = %s",
		testkit.Command(t, "pause"), testkit.Command(t, "onterm [ write saved x ] write started x await go append finished x")))
	if mustWait { // with its temporary exits used up, it waits in process
		s.Write("allot_state.json", `{"version":1,"waits":80}`)
		s.Init.BusyRAM, s.Init.IdleRAM = 1, 1
	}
	d := &driver{t: t, slot: s}
	s.Write("stderr.txt", "")
	enter(t, s)
	d.start()
	return d
}

var alarm = sync.OnceValues(func() (*proc.Alarm, error) {
	exits := make(chan os.Signal, 16)
	signal.Notify(exits, syscall.SIGCHLD)
	return proc.NewAlarm(exits)
})

func (d *driver) start() {
	d.client, d.wait = d.slot.Prepare(), atOnce
	sleeper, err := alarm()
	testkit.Check(d.t, err)
	d.task, err = newTask(asWrapper, sleeper, 0)
	testkit.Check(d.t, err)
}

// turnUntil lets the program finish once it has started, unless that would pass over the goal.
func (d *driver) turnUntil(goal string, reached func() bool) {
	d.t.Helper()
	for deadline := time.Now().Add(testkit.Patience); !reached(); d.wait = d.task.turn(min(d.wait, 5*time.Millisecond)) {
		if time.Now().After(deadline) || d.task.phase == exited {
			d.t.Fatalf("the phase is %v, and the task has not come to %s", d.task.phase, goal)
		}
		if d.client.Poll(); d.slot.Exists("started") && !reached() && !d.task.phase.hasEnding() {
			d.slot.Write("go", "")
		}
	}
}

// deliver has the client ask for something, and lets the task handle that one event.
func (d *driver) deliver(kind events.Kind, ask func()) {
	d.t.Helper()
	ask()
	pending := d.task.inbox.Next(atOnce)
	i := slices.IndexFunc(pending, func(e events.Event) bool { return e.Kind == kind })
	if i < 0 {
		d.t.Fatalf("the events are %v", pending)
	}
	for _, event := range pending[:i+1] {
		d.task.handle(event)
	}
}

// finish runs the task to its exit, which must be for this reason and leave nothing behind.
func (d *driver) finish(reason string) {
	d.t.Helper()
	if d.slot.Init.IdleRAM == 1 && reason == report.Done {
		d.slot.Init.IdleRAM = 90
		d.client.Reread()
	}
	d.turnUntil("its exit", func() bool { return d.task.phase == exited })
	status := d.task.exit()
	_, _, called := d.slot.Finish()
	if got := d.task.fate.ending.Reason; got != reason || status != 0 || called != (reason == report.Done) {
		d.t.Errorf("it ended as %s, with the status %d; the finish file is there: %v", got, status, called)
	}
	if reason == report.Done && d.slot.Read("finished") != "x\n" {
		d.t.Errorf("the step's ends are %q, want one", d.slot.Read("finished"))
	}
	if left := d.task.group.Count(proc.Everyone); left > 0 || d.slot.Exists("boinc_lockfile") || d.slot.Exists("allot_reserve") {
		d.t.Errorf("%d processes are left, or the lock, or the reserve", left)
	}
}
