package usage

import (
	"slices"
	"testing"
	"time"

	"allot/cgroup"
	"allot/internal/job"
	"allot/internal/proc"
	"allot/internal/state"
	"allot/internal/status"
	"allot/plan"
)

// fakeThreads is a ThreadSource, with the watch that reads it.
type fakeThreads struct {
	watch     *WidthWatch
	now       status.Snapshot
	usage     cgroup.Usage
	threads   []proc.Thread
	programs  []proc.Info
	daemonCPU time.Duration
	quota     bool
	readings  int
}

// load is one second of a task.
type load struct {
	held    float64
	threads []threadLoad
	unseen  float64 // the CPU time of threads that no reading finds
}

type threadLoad struct {
	ran, waited float64
	daemon      bool
	program     string // if set, the thread is a process of this name
}

func alike(n int, ran, waited float64) []threadLoad {
	return slices.Repeat([]threadLoad{{ran: ran, waited: waited}}, n)
}

// Two busy threads that Allot holds to 1 CPU, and one busy thread beside an idle one.
var twoBusy, oneBusy = load{held: 0.5, threads: alike(2, 0.5, 0)}, load{threads: []threadLoad{{ran: 1}, {}}}

func newFakeThreads(grant float64, planned plan.Step, saved state.State) *fakeThreads {
	f := &fakeThreads{}
	j := &job.Job{Steps: []job.Step{{Command: []job.Text{"app"}}}}
	f.now = status.Snapshot{
		Job: j, Plan: plan.Plan{CPUs: grant, Steps: []plan.Step{planned}}, Activity: status.Activity{Step: &j.Steps[0]},
	}
	f.watch = NewWidthWatch(f)
	f.watch.Restore(saved)
	f.watch.BeginStep(f.now, 0, false)
	return f
}

func (f *fakeThreads) Usage() cgroup.Usage { return f.usage }
func (f *fakeThreads) ThreadCount() int    { return len(f.threads) }

func (f *fakeThreads) Processes() []proc.Info {
	return append([]proc.Info{{Family: daemonFamily, CPU: f.daemonCPU}}, f.programs...)
}

func (f *fakeThreads) ReadThreads() cgroup.ThreadReading {
	f.readings++
	return cgroup.ThreadReading{Usage: f.usage, Threads: f.threads, HeldThreadsWait: f.quota}
}

func (f *fakeThreads) run(seconds int, l load) {
	duration := func(seconds float64) time.Duration { return time.Duration(seconds * float64(time.Second)) }
	for range seconds {
		f.usage.Running, f.usage.Held, f.usage.CPU = f.usage.Running+time.Second, f.usage.Held+duration(l.held), f.usage.CPU+duration(l.unseen)
		f.programs = nil
		for id, added := range l.threads {
			if id == len(f.threads) {
				f.threads = append(f.threads, proc.Thread{ID: id, Family: mainFamily})
			}
			thread := &f.threads[id]
			thread.Ran, thread.Waited, f.usage.CPU = thread.Ran+duration(added.ran), thread.Waited+duration(added.waited), f.usage.CPU+duration(added.ran)
			if added.program != "" {
				f.programs = append(f.programs, proc.Info{Identity: proc.Identity{PID: id}, Family: mainFamily, Name: added.program, CPU: thread.Ran})
			}
			if added.daemon {
				thread.Family, f.daemonCPU = daemonFamily, f.daemonCPU+duration(added.ran)
			}
		}
		f.watch.Look(f.now, notDaemon)
	}
}

func (f *fakeThreads) saved() (s state.State) {
	f.watch.SaveTo(&s)
	return s
}

func (f *fakeThreads) tooWide() bool { return f.saved().Step.Width.TooWide() }

var oneThread = plan.Step{Threads: 1}

func TestWhatCountsAsWiderThanThePlanAndHeldBack(t *testing.T) {
	for name, c := range map[string]struct {
		grant   float64
		planned plan.Step
		quota   bool
		load    load
		busy    float64 // 0: not too wide
	}{
		"two threads, paused by Allot":         {1, oneThread, false, twoBusy, 2},
		"two threads under a quota":            {0.5, oneThread, true, load{held: 0.75, threads: alike(2, 0.25, 0.75)}, 2},
		"two threads on a full host":           {1, oneThread, false, load{threads: alike(2, 0.5, 0.5)}, 2},
		"more threads than the host's CPUs":    {1, oneThread, false, load{held: 0.5, threads: alike(8, 0.125, 0.375)}, 8},
		"eight threads on one and a half CPUs": {1.5, oneThread, false, load{held: 0.25, threads: alike(8, 0.1875, 0.5625)}, 8},
		"two processes of one program":         {1, oneThread, false, load{held: 0.5, threads: slices.Repeat([]threadLoad{{ran: 0.5, program: "solve"}}, 2)}, 2},
		"short-lived processes":                {1, oneThread, false, load{held: 0.75, threads: alike(5, 0, 0), unseen: 1}, 4},
		"workers with two threads each":        {4, plan.Step{Threads: 1, Workers: 4, WorkerThreads: 1}, false, load{held: 0.5, threads: alike(8, 0.5, 0)}, 8},

		"one thread at half a CPU":           {0.5, oneThread, false, load{held: 0.5, threads: []threadLoad{{ran: 0.5}, {}}}, 0},
		"helpers that wait under a quota":    {0.5, oneThread, true, load{held: 0.75, threads: append(alike(3, 0.01, 0.6), threadLoad{ran: 0.47, waited: 0.53})}, 0},
		"threads that take turns":            {0.5, oneThread, false, load{held: 0.5, threads: alike(4, 0.125, 0.01)}, 0},
		"the planned workers":                {2, plan.Step{Threads: 1, Workers: 25, WorkerThreads: 1}, false, load{threads: append(alike(26, 0.075, 0.9), threadLoad{})}, 0},
		"two threads that nothing holds":     {1.9, oneThread, false, load{held: 0.05, threads: alike(2, 0.95, 0)}, 0},
		"two threads on one and a half CPUs": {1.5, oneThread, false, load{held: 0.25, threads: alike(2, 0.75, 0)}, 0},
		"a pipeline":                         {1, oneThread, false, load{held: 0.5, threads: []threadLoad{{ran: 0.6, program: "solve"}, {ran: 0.4, program: "xz"}}}, 0},
		"a busy daemon":                      {1, oneThread, false, load{held: 0.5, threads: []threadLoad{{ran: 0.5}, {ran: 0.5, daemon: true}}}, 0},
		"light threads on a starved host":    {1, oneThread, false, load{threads: alike(4, 0.02, 0.9)}, 0},
	} {
		f := newFakeThreads(c.grant, c.planned, state.State{})
		f.quota = c.quota
		for _, seconds := range []int{2, 600} { // as short as a run with --measure may be, and a long one
			f.run(seconds, c.load)
			if w := f.saved().Step.Width; w.TooWide() != (c.busy > 0) || w.Busy != c.busy {
				t.Errorf("%s, after %d s more: %+v, want %g busy", name, seconds, w, c.busy)
			}
		}
	}
}

func TestABurstIsNotWidthButALastingChangeIs(t *testing.T) {
	for before := range 200 {
		f := newFakeThreads(1, oneThread, state.State{})
		f.run(before, oneBusy)
		f.run(1, twoBusy)
		if f.run(5, oneBusy); f.tooWide() {
			t.Fatalf("a burst after %d s: %+v", before, f.saved().Step.Width)
		}
		if f.run(2*before+20, twoBusy); !f.tooWide() {
			t.Fatalf("a change after %d s: %+v", before, f.saved().Step.Width)
		}
	}
}

func TestThreadsAreReadSeldomAndOnlyIfTheStepMayBeWide(t *testing.T) {
	for name, c := range map[string]struct {
		load load
		most int
	}{
		"idle threads": {load{threads: alike(30, 0.001, 0)}, 0}, "one busy thread": {load{threads: alike(1, 1, 0)}, 0},
		"a busy thread among idle ones": {oneBusy, 150},
	} {
		f := newFakeThreads(1, oneThread, state.State{})
		if f.run(3600, c.load); f.readings > c.most {
			t.Errorf("%s: %d readings in an hour", name, f.readings)
		}
	}
}

func TestWidthOutlastsARestartButNotItsRemedy(t *testing.T) {
	first := newFakeThreads(1, oneThread, state.State{})
	first.run(10, twoBusy)
	if !newFakeThreads(1, oneThread, first.saved()).tooWide() {
		t.Error("a restart forgot it")
	}
	if newFakeThreads(2, plan.Step{Threads: 2}, first.saved()).tooWide() {
		t.Error("it outlasted a restart with a larger grant")
	}
	limited := newFakeThreads(1, oneThread, first.saved())
	if limited.watch.BeginStep(limited.now, 0, true); limited.tooWide() {
		t.Error("it outlasted a restart with the option")
	}
	first.watch.FinishStep()
	if s := newFakeThreads(1, oneThread, first.saved()).saved(); !s.WidestStep.TooWide() || s.Step.Width.TooWide() {
		t.Errorf("in the next step: %+v", s)
	}
}

func TestAProgramThatKeepsItsThreadsUnderASmallerGrantIsNotTooWide(t *testing.T) {
	f := newFakeThreads(2, plan.Step{Threads: 2}, state.State{})
	f.now.Plan = plan.Plan{CPUs: 1, Steps: []plan.Step{oneThread}}
	if f.run(20, load{held: 0.5, threads: append(alike(2, 0.5, 0), threadLoad{})}); f.tooWide() {
		t.Errorf("%+v", f.saved().Step.Width)
	}
}
