package scheduler

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"syscall"
	"testing"
	"time"

	"pgregory.net/rapid"

	"allot/internal/job"
	"allot/internal/proc"
	"allot/internal/testkit/seeded"
)

// world stands in for the operating system and the clock.
type world struct {
	*Run
	now      time.Duration
	alive    map[proc.Family]Role
	strays   int // children of the main program; SIGKILL ends them
	last     proc.Family
	paused   bool
	startErr error
	events   []string
	done     unitSet
}

type fakeProgram proc.Family

func (p fakeProgram) Family() proc.Family { return proc.Family(p) }

type unitSet map[int]bool

func (u unitSet) Done(unit int) bool { return u[unit] }
func (u unitSet) Set(unit int, done bool) error {
	u[unit] = done
	return nil
}

func newWorld(step job.Step, workers int, done unitSet) *world {
	w := &world{alive: map[proc.Family]Role{}, done: done}
	w.Run = New(Config{Step: &step, Workers: workers, Grace: 30 * time.Second, Scope: proc.Everyone, Units: done}, w, Clock{})
	return w
}

func (w *world) note(format string, args ...any) {
	w.events = append(w.events, fmt.Sprintf("%v ", w.now)+fmt.Sprintf(format, args...))
}

func (w *world) Start(role Role) (Program, error) {
	if w.startErr != nil {
		return nil, w.startErr
	}
	w.last++
	w.alive[w.last] = role
	w.note("start %v", role)
	return fakeProgram(w.last), nil
}

func (w *world) Paused() bool                    { return w.paused }
func (w *world) Terminate(f proc.Family)         { w.note("TERM %d", f) }
func (w *world) Retrying(Failure, time.Duration) {}
func (w *world) Stalled()                        { w.note("stalled") }
func (w *world) clock() Clock                    { return Clock{w.now, w.now} }

func (w *world) TerminateRest(scope proc.Scope) {
	if w.Count(scope) > 0 {
		w.note("TERM rest")
	}
}

func (w *world) Kill(scope proc.Scope) {
	if w.Count(scope) > 0 {
		w.note("KILL")
	}
	if scope(proc.Unclaimed) {
		w.strays = 0
	}
	maps.DeleteFunc(w.alive, func(f proc.Family, _ Role) bool { return scope(f) })
}

func (w *world) Count(scope proc.Scope) (count int) {
	for family := range w.alive {
		if scope(family) {
			count++
		}
	}
	if scope(proc.Unclaimed) {
		count += w.strays
	}
	return count
}

// pass lets time go by, waking the run only when it asked to be.
func (w *world) pass(d time.Duration) {
	for end := w.now + d; ; {
		wait := w.Advance(w.clock())
		if w.now+wait > end {
			w.now = end
			return
		}
		w.now += wait
	}
}

func (w *world) exit(exit proc.Exit) {
	delete(w.alive, exit.Family)
	w.Exited(exit, w.clock())
}

func (w *world) quit()   { w.Interrupt(w.Grace, false, w.clock()) }
func (w *world) signal() { w.Interrupt(w.Grace, true, w.clock()) }

var (
	plain = job.Step{Command: []job.Text{"app"}}
	pool  = job.Step{Command: plain.Command, Workers: &job.Workers{Command: plain.Command, Units: 5, Retries: 2}}
)

func queueOf(units int) job.Step {
	return job.Step{Workers: &job.Workers{Command: plain.Command, Units: units, Retries: 2}}
}

func TestStepFromStartToEnd(t *testing.T) {
	const s, ms = time.Second, time.Millisecond
	ok, crash := proc.Exit{Family: 1}, proc.Exit{Family: 1, Code: 3}
	termed, saved := proc.Exit{Family: 1, Signal: syscall.SIGTERM}, proc.Exit{Family: 1, Heeds: true}
	with := func(change func(*job.Step)) job.Step { step := plain; change(&step); return step }
	for _, c := range []struct {
		name    string
		step    job.Step
		story   func(w *world)
		verdict Verdict
		events  []string
	}{
		{"ends well", plain, func(w *world) { w.exit(ok) }, Finished, nil},
		{"fails", plain, func(w *world) { w.exit(crash) }, Failed, nil},
		{"dies of somebody's SIGTERM", plain, func(w *world) { w.exit(termed) }, Failed, nil},
		{"dies at a shutdown", plain, func(w *world) { w.exit(termed); w.pass(900 * ms); w.signal() }, Interrupted, nil},
		{"saves at a shutdown", plain, func(w *world) { w.exit(saved); w.pass(200 * ms); w.signal() }, Interrupted, nil},
		{"is believed at once", plain, func(w *world) { w.Trusted = true; w.exit(saved); w.pass(0); w.signal() }, Finished, nil},
		{"is believed only if it ends well", plain, func(w *world) { w.Trusted = true; w.exit(termed); w.pass(0); w.signal() }, Interrupted, nil},
		{"ends just before a quit", plain, func(w *world) { w.exit(saved); w.quit() }, Finished, nil},
		{"exits 0 after a quit", plain, func(w *world) { w.quit(); w.pass(s); w.exit(ok) }, Interrupted, []string{"1s TERM 1"}},
		{"ignores a quit", plain, func(w *world) { w.quit() }, Interrupted, []string{"1s TERM 1", "31s TERM rest", "33s KILL"}},
		{"ignores a quit while Allot is late", plain, func(w *world) { w.quit(); w.now += 40 * s }, Interrupted,
			[]string{"1s TERM 1", "41s TERM rest", "43s KILL"}},
		{"gets one SIGTERM for two requests", plain, func(w *world) { w.quit(); w.pass(s); w.signal() }, Interrupted,
			[]string{"1s TERM 1", "31s TERM rest", "33s KILL"}},
		{"has had the scheduler's signal", plain, func(w *world) { w.DelaySIGTERM(15*s, w.clock()); w.signal(); w.pass(5 * s); w.exit(saved) }, Interrupted, nil},
		{"has not had it after all", plain, func(w *world) { w.DelaySIGTERM(15*s, w.clock()); w.signal(); w.pass(20 * s); w.exit(saved) }, Interrupted,
			[]string{"16s TERM 1"}},
		{"is aborted while it saves", plain, func(w *world) { w.quit(); w.pass(s); w.Interrupt(2*s, false, w.clock()) }, Interrupted,
			[]string{"1s TERM 1", "4s TERM rest", "6s KILL"}},
		{"is a shell whose child saves", plain, func(w *world) { w.strays = 1; w.quit(); w.exit(termed) }, Interrupted,
			[]string{"1s TERM 1", "1s TERM rest", "33s KILL"}},
		{"leaves a child", plain, func(w *world) { w.strays = 1; w.exit(ok) }, Finished, []string{"1.2515s TERM rest", "3.2515s KILL"}},
		{"leaves a child that is about to end", plain, func(w *world) { w.strays = 1; w.exit(ok); w.pass(200 * ms); w.strays = 0 }, Finished, nil},
		{"stays finished if a signal comes while its child ends", plain, func(w *world) { w.strays = 1; w.exit(ok); w.pass(100 * ms); w.signal() }, Finished,
			[]string{"1.3s TERM rest", "3.3s KILL"}},
		{"is a launcher", with(func(s *job.Step) { s.WaitForChildren = true }),
			func(w *world) { w.strays = 1; w.exit(ok); w.pass(time.Minute); w.strays = 0 }, Finished, nil},
		{"reaches its time limit", with(func(step *job.Step) { step.TimeLimit = 5 * s }),
			func(w *world) { w.pass(5 * s); w.exit(termed) }, TimedOut, []string{"5s TERM 1"}},
		{"is killed as it saves at its time limit", with(func(step *job.Step) { step.TimeLimit = 5 * s }),
			func(w *world) { w.pass(5 * s); w.Run.Kill(w.clock()) }, Interrupted, []string{"5s TERM 1", "6s KILL"}},
		{"stalls", with(func(step *job.Step) { step.StallTimeout = 5 * s }),
			func(w *world) { w.pass(3 * s); w.Progressed(w.clock()); w.pass(6 * s); w.exit(termed) }, Stalled, []string{"9s stalled", "9s TERM 1"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			w := newWorld(c.step, 0, nil)
			w.pass(s)
			c.story(w)
			w.pass(time.Minute)
			verdict, _, ended := w.Outcome()
			if !ended || verdict != c.verdict || !slices.Equal(w.events[1:], c.events) {
				t.Errorf("ended %v with verdict %d after %q; want %d after %q", ended, verdict, w.events[1:], c.verdict, c.events)
			}
		})
	}
}

func TestTimeLimitLeavesOutHeldTime(t *testing.T) {
	w := newWorld(job.Step{Command: plain.Command, TimeLimit: 10 * time.Second}, 0, nil)
	w.Spent = 4 * time.Second
	w.pass(0)
	if wait := w.Advance(Clock{Running: time.Hour, Work: 5 * time.Second}); wait != time.Second || len(w.events) != 1 {
		t.Errorf("waits %v after %q", wait, w.events)
	}
}

func TestTheGraceAtATimeLimitCountsOnlyTimeInWhichTheProgramCanRun(t *testing.T) {
	const s = time.Second
	for _, quit := range []bool{false, true} {
		w := newWorld(job.Step{Command: plain.Command, TimeLimit: 5 * s}, 0, nil)
		w.pass(5 * s)
		if quit { // the client waits by the real clock
			w.quit()
		}
		w.Advance(Clock{Running: time.Hour, Work: 14 * s})
		if cut := slices.Contains(w.events, "5s TERM rest"); cut != quit {
			t.Errorf("with a quit %v, after 9 s of work: %q", quit, w.events)
		}
		w.Advance(Clock{Running: time.Hour + s, Work: 15 * s})
		if !slices.Contains(w.events, "5s TERM rest") {
			t.Errorf("after 10 s of work: %q", w.events)
		}
	}
}

func TestWhatAStepLeavesGetsTimeInWhichItCanRun(t *testing.T) {
	const s = time.Second
	for name, c := range map[string]struct {
		quit    bool
		now     Clock
		stopped bool
	}{
		"it was held back":      {false, Clock{Running: 20 * s, Work: s + s/10}, false},
		"it has had its time":   {false, Clock{Running: 20 * s, Work: 2 * s}, true},
		"it never gets to run":  {false, Clock{Running: 2 * time.Minute, Work: s + s/10}, true},
		"the client is waiting": {true, Clock{Running: 2 * s, Work: s + s/10}, true},
	} {
		w := newWorld(plain, 0, nil)
		w.pass(s)
		w.strays = 1
		w.exit(proc.Exit{Family: 1})
		if w.pass(s / 10); c.quit {
			w.quit()
		}
		if w.Advance(c.now); slices.Contains(w.events, "1.1s TERM rest") != c.stopped {
			t.Errorf("%s: %q", name, w.events)
		}
	}
}

func TestNothingStartsWhilePausedOrAfterAFailedStart(t *testing.T) {
	for _, step := range []job.Step{plain, pool, queueOf(3)} {
		w := newWorld(step, 2, unitSet{})
		w.paused = true
		w.pass(time.Second)
		w.paused, w.startErr = false, errors.New("no such program")
		w.pass(time.Minute)
		if verdict, failure, ended := w.Outcome(); !ended || verdict != Failed || failure.Err != w.startErr || w.events != nil {
			t.Errorf("verdict %d, %+v, after %q", verdict, failure, w.events)
		}
	}
}

func TestCrashedWorkerBacksOffThenFailsTheStep(t *testing.T) {
	w := newWorld(pool, 2, nil)
	w.pass(time.Second)
	for _, family := range []proc.Family{2, 4, 5} {
		w.exit(proc.Exit{Family: family, Code: 1})
		w.pass(time.Second)
	}
	want := []string{"0s start {1 0 0 3}", "0s start {1 1 3 2}", "0s start {0 0 0 0}", "1.25s start {1 1 3 2}", "2.5s start {1 1 3 2}", "3.25s TERM 3"}
	if _, failure, _ := w.Outcome(); !slices.Equal(w.events, want) || failure.Attempts != 3 || failure.Role.Worker != 1 {
		t.Errorf("got %q and %+v, want %q", w.events, failure, want)
	}
}

func TestWorkersLiveWhileTheMainProgramSaves(t *testing.T) {
	w := newWorld(pool, 2, nil)
	w.pass(0)
	w.quit()
	w.pass(5 * time.Second)
	w.exit(proc.Exit{Family: 3})
	w.pass(0)
	if want := []string{"0s TERM 3", "5s TERM rest"}; !slices.Equal(w.events[3:], want) {
		t.Errorf("got %q, want %q", w.events[3:], want)
	}
}

func TestShutdownTakesBackAUnitThatJustEnded(t *testing.T) {
	w := newWorld(queueOf(3), 2, unitSet{})
	w.pass(time.Second)
	w.exit(proc.Exit{Family: 1, Heeds: true})
	w.pass(time.Second)
	w.exit(proc.Exit{Family: 2, Heeds: true})
	w.pass(10 * time.Millisecond)
	w.signal()
	if !w.done[0] || w.done[1] {
		t.Errorf("finished units: %v, want only 0", w.done)
	}
}

func TestASignalThatIsReadLateTakesBackOnlyWhatHadNotSettled(t *testing.T) {
	w := newWorld(queueOf(3), 2, unitSet{})
	w.pass(time.Second)
	w.exit(proc.Exit{Family: 1, Heeds: true})
	w.pass(100 * time.Millisecond)
	w.exit(proc.Exit{Family: 2, Heeds: true})
	w.pass(200 * time.Millisecond)
	w.now += time.Minute
	w.Overslept(time.Minute)
	w.pass(0)
	if w.signal(); !w.done[0] || w.done[1] {
		t.Errorf("finished units: %v, want only 0", w.done)
	}
}

func TestAQueueGrowsAtOnceAndShrinksAsItsUnitsEnd(t *testing.T) {
	w := newWorld(queueOf(9), 1, unitSet{})
	expect := func(running int) {
		t.Helper()
		if w.pass(time.Second); len(w.alive) != running {
			t.Fatalf("%d units run, want %d, after %q", len(w.alive), running, w.events)
		}
	}
	expect(1)
	w.Resize(3)
	expect(3)
	w.Resize(0)
	expect(3)
	for i, running := range []int{2, 1, 1} {
		w.exit(proc.Exit{Family: proc.Family(i + 1)})
		expect(running)
	}
}

func TestOnlyAQueueIsResized(t *testing.T) {
	w := newWorld(pool, 2, nil)
	w.Resize(4)
	if w.pass(time.Second); w.Workers != 2 || len(w.alive) != 3 {
		t.Errorf("it has %d workers, after %q", w.Workers, w.events)
	}
}

// Through any failures, restarts and widths, each unit finishes once, or one is named.
func TestQueueRunsEachUnitOnce(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		units, done := rapid.IntRange(1, 30).Draw(t, "units"), unitSet{}
		for verdict := Interrupted; verdict == Interrupted; {
			width, failures := rapid.IntRange(1, 6).Draw(t, "width"), map[int]int{}
			w := newWorld(queueOf(units), width, done)
			for w.pass(time.Minute); len(w.alive) > 0; w.pass(time.Minute) {
				indexes, running := map[int]bool{}, map[int]bool{}
				for _, role := range w.alive {
					if done[role.Unit] || running[role.Unit] || indexes[role.Worker] || role.Worker >= width {
						t.Fatalf("%+v runs among %v at width %d, with %v done", role, w.alive, width, done)
					}
					indexes[role.Worker], running[role.Unit] = true, true
				}
				doomed := slices.Contains(slices.Collect(maps.Values(failures)), 3)
				if !doomed && len(w.alive) != min(width, units-len(done)) {
					t.Fatalf("%d run at width %d with %d left", len(w.alive), width, units-len(done))
				}
				family := rapid.SampledFrom(slices.Sorted(maps.Keys(w.alive))).Draw(t, "family")
				switch rapid.IntRange(0, 19).Draw(t, "event") {
				case 19:
					w.quit()
				case 17, 18:
					failures[w.alive[family].Unit]++
					w.exit(proc.Exit{Family: family, Code: 1})
				default:
					w.exit(proc.Exit{Family: family})
				}
			}
			var failure Failure
			verdict, failure, _ = w.Outcome()
			if (verdict == Finished) != (len(done) == units) || (verdict == Failed && failures[failure.Role.Unit] != 3) || verdict == Undecided {
				t.Fatalf("verdict %d with %d of %d done, failures %v", verdict, len(done), units, failures)
			}
		}
	})
}
