package admit

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rs/zerolog"
	"pgregory.net/rapid"

	"allot/internal/job"
	"allot/internal/ledger"
	"allot/internal/state"
	"allot/internal/status"
	"allot/internal/terms"
	"allot/internal/testkit/seeded"
)

type fakeDisk struct {
	reserveErr, probeErr error
	stuck                chan struct{} // if set, Reserve waits until it is closed
}

func (d *fakeDisk) Reserve(float64) error {
	if d.stuck != nil {
		<-d.stuck
	}
	return d.reserveErr
}

func (d *fakeDisk) Probe() error { return d.probeErr }

// testTask drives a gate as the loop does.
type testTask struct {
	*Gate
	name, dataDir string
	now           status.Snapshot
	disk          fakeDisk
	logged        strings.Builder
	woken         chan struct{}
}

func newTestTask(t interface{ Cleanup(func()) }, dataDir, name string, given *terms.Terms) *testTask {
	task := &testTask{name: name, dataDir: dataDir, woken: make(chan struct{}, 100)}
	task.now = status.Snapshot{Job: poolJob(), Terms: given, OwnsFolder: true}
	task.now.Job.File = name
	task.open()
	t.Cleanup(func() { task.settle(); task.Leave(false) })
	return task
}

func (t *testTask) open() {
	t.Gate = NewGate(t.name, t.dataDir, &t.disk, zerolog.New(&t.logged), func() { t.woken <- struct{}{} })
}

// restart ends a postponed run, and begins the next from its state.
func (t *testTask) restart() {
	saved := t.saved()
	t.Leave(true)
	t.open()
	t.Restore(saved)
}

func (t *testTask) saved() (s state.State) {
	t.SaveTo(&s)
	return s
}

// settle waits until the gate is idle, and returns the decisions that came meanwhile.
func (t *testTask) settle() (decisions []Decision) {
	for t.Busy() {
		<-t.woken
		if d, decided := t.Collect(); decided {
			decisions = append(decisions, d)
		}
	}
	return decisions
}

func (t *testTask) mustGet(test *testing.T, want Verdict) Decision {
	test.Helper()
	t.Ask(t.now)
	decisions := t.settle()
	if len(decisions) != 1 || decisions[0].Verdict != want || t.Admitted() != (want == Run) {
		test.Fatalf("%s got %+v and is admitted: %v; want verdict %d", t.name, decisions, t.Admitted(), want)
	}
	return decisions[0]
}

func (t *testTask) regrant(cpus float64, preference uint64) {
	t.now.Terms = underClient(cpus, preference)
	t.Regrant(t.now)
}

func (t *testTask) workers() int { return t.Allotment().Plan.Steps[0].Workers }

// listed returns the task's entry as other tasks see it, or an empty one.
func (t *testTask) listed() ledger.Entry {
	dir, _ := ledger.Dir(t.dataDir)
	entries, _ := ledger.List(dir)
	for _, e := range entries {
		if e.Task == t.name {
			return e
		}
	}
	return ledger.Entry{}
}

func TestPostponedTaskKeepsItsPlaceInTheQueue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir, given := t.TempDir(), underClient(8, 30*mb)
		first, older, younger := newTestTask(t, dir, "first", given), newTestTask(t, dir, "older", given), newTestTask(t, dir, "younger", given)
		first.mustGet(t, Run)
		older.mustGet(t, Postpone)
		if older.restart(); older.saved().Waits != 1 {
			t.Errorf("the state counts %d exits", older.saved().Waits)
		}
		first.Leave(false)
		time.Sleep(time.Second)
		younger.mustGet(t, Postpone)
		older.mustGet(t, Run)
		if older.Checkpointed(); !reflect.DeepEqual(older.saved(), state.State{}) || older.WaitsFor() != "" {
			t.Errorf("after a checkpoint the wait is remembered: %+v", older.saved())
		}
	})
}

func TestWaitInProcess(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir, given := t.TempDir(), underClient(8, 30*mb)
		given.Restarts.Automatic = false
		first, older, younger := newTestTask(t, dir, "first", given), newTestTask(t, dir, "older", given), newTestTask(t, dir, "younger", given)
		first.mustGet(t, Run)
		for range 2 {
			older.mustGet(t, Wait)
			atOnce := older.MayAskAgain()
			if time.Sleep(time.Second); atOnce || !older.MayAskAgain() {
				t.Error("the task does not ask once a second")
			}
		}
		if log := older.logged.String(); strings.Count(log, "Waiting for memory") != 1 || older.WaitsFor() == "" {
			t.Errorf("it waits for %q, and logged %s", older.WaitsFor(), log)
		}
		first.Leave(false)
		younger.mustGet(t, Wait)
		older.StepAside()
		older.settle()
		younger.mustGet(t, Run)
	})
}

func TestDecisionWaitsForTheLedgersTurnButNotForEver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		task := newTestTask(t, t.TempDir(), "task", underClient(8, 100*mb))
		dir, _ := ledger.Dir(task.dataDir)
		stopped, err := ledger.Join(dir, "stopped")
		if err != nil {
			t.Fatal(err)
		}
		defer stopped.Leave(false)
		if mine, err := stopped.TakeTurn(); !mine {
			t.Fatal("cannot take the turn:", err)
		}
		defer stopped.EndTurn()
		began := time.Now()
		if task.mustGet(t, Run); time.Since(began).Round(time.Second) != turnPatience {
			t.Errorf("it waited for %v", time.Since(began))
		}
	})
}

func TestTaskRunsWithoutALedger(t *testing.T) {
	task := newTestTask(t, "no\x00folder", "task", underClient(2, 100*mb))
	task.mustGet(t, Run)
	task.regrant(4, 100*mb)
	if task.settle(); task.workers() != 4 || strings.Count(task.logged.String(), "cannot rely on the host's ledger") != 1 {
		t.Errorf("it has %d workers, and logged %s", task.workers(), &task.logged)
	}
}

func TestOnlyTheLatestQuestionIsAnswered(t *testing.T) {
	task := newTestTask(t, t.TempDir(), "task", underClient(8, 100*mb))
	task.disk.stuck = make(chan struct{})
	task.Ask(task.now)
	task.regrant(2, 100*mb)
	if _, decided := task.Collect(); decided || task.Admitted() || !task.Deciding() {
		t.Error("there is a decision while the disk is stuck")
	}
	close(task.disk.stuck)
	if decisions := task.settle(); len(decisions) != 1 || task.workers() != 2 || task.listed().Claim.RAM != 30*mb {
		t.Errorf("%d decisions, %d workers, and the entry %+v", len(decisions), task.workers(), task.listed())
	}
}

func TestEndingTaskGetsNoDecisionAndLeavesNoClaim(t *testing.T) {
	task := newTestTask(t, t.TempDir(), "task", underClient(8, 100*mb))
	task.Ask(task.now)
	task.StopAsking()
	decisions := task.settle()
	task.regrant(2, 100*mb)
	decisions = append(decisions, task.settle()...)
	if task.Leave(true); len(decisions) > 0 || task.Admitted() || task.listed().State != "" {
		t.Errorf("got %+v, and the entry %+v", decisions, task.listed())
	}
}

// A run can be told to stop before it has asked, and its grant can still change.
func TestRegrantBeforeTheFirstAskDoesNothing(t *testing.T) {
	task := newTestTask(t, t.TempDir(), "task", underClient(8, 100*mb))
	if task.regrant(2, 100*mb); task.Busy() || task.Allotment().Sized != nil {
		t.Error("the gate made a plan")
	}
}

func TestChangedGrantPassesAdmission(t *testing.T) {
	task := newTestTask(t, t.TempDir(), "task", underClient(2, 100*mb))
	task.mustGet(t, Run)
	if task.regrant(2, 100*mb); task.Deciding() {
		t.Error("the same grant is decided again")
	}
	if task.regrant(8, 100*mb); task.Admitted() || task.workers() != 2 || task.Allotment().Plan.CPUs != 8 {
		t.Errorf("before the decision: admitted %v, with %+v", task.Admitted(), task.Allotment().Plan)
	}
	if task.settle(); !task.Admitted() || task.workers() != 8 || task.listed().Claim.RAM != 90*mb {
		t.Errorf("after it: admitted %v, with %d workers and %+v", task.Admitted(), task.workers(), task.listed())
	}
	task.regrant(8, 15*mb)
	if task.settle(); task.Admitted() || task.listed().State != ledger.Running || task.saved().Waits != 0 {
		t.Errorf("with too little: admitted %v, with %+v", task.Admitted(), task.listed())
	}
	task.mustGet(t, Postpone)
}

func TestTasksWhoseGrantsGrowStayWithinThePreference(t *testing.T) {
	property := func(rt *rapid.T) {
		dir, preference := t.TempDir(), megabytes(rt, "preference", 40, 100)
		var tasks [2]*testTask
		for i := range tasks {
			tasks[i] = newTestTask(rt, dir, fmt.Sprint("task", i), underClient(1, preference))
			tasks[i].Ask(tasks[i].now)
			tasks[i].settle()
		}
		for range 2 {
			preference += megabytes(rt, "growth", 0, 30)
			for _, task := range tasks { // both then decide at once
				task.regrant(task.now.Terms.Grant.CPUs+float64(rapid.IntRange(0, 7).Draw(rt, "more CPUs")), preference)
			}
			var claimed uint64
			for _, task := range tasks {
				task.settle()
				claim := task.listed().Claim.RAM
				if claimed += claim; !task.Admitted() || claim != uint64(1+task.workers())*10*mb {
					rt.Fatalf("%s is admitted: %v, with %d workers and a claim of %d", task.name, task.Admitted(), task.workers(), claim)
				}
			}
			if claimed > preference {
				rt.Fatalf("together they claim %d of %d", claimed, preference)
			}
		}
	}
	// On a real clock, a slow machine could use up a task's patience for the ledger's turn.
	seeded.Check(t, func(rt *rapid.T) { rapid.SyncTest(rt, property) })
}

func TestEntryIsRewrittenOnlyWithNewsOrAge(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		task := newTestTask(t, t.TempDir(), "task", underClient(8, 100*mb))
		task.now.Job.Steps = append(task.now.Job.Steps, job.Step{Name: "small", Memory: 5 * mb})
		task.mustGet(t, Run)
		now := &task.now
		now.Terms.CheckpointPeriod = time.Minute
		for _, c := range []struct {
			name    string
			change  func()
			written bool
		}{
			{"nothing", func() {}, false},
			{"first use", func() { now.Activity.Name, now.Usage.Memory = "train", 50*mb }, true},
			{"a little more use", func() { now.Usage.Memory += mb }, false},
			{"a suspend", func() { now.Suspended = true }, true},
			{"a long pause", func() { time.Sleep(time.Hour) }, false},
			{"a resume", func() { now.Suspended = false }, true},
			{"progress", func() { time.Sleep(59 * time.Second); now.State.Progress = 0.5 }, false},
			{"the checkpoint period", func() { time.Sleep(time.Second) }, true},
			{"progress that falls back", func() { now.State.Progress = 0.25 }, true},
			{"other workers", func() { now.Activity.Workers = 3 }, true},
			{"another grant", func() { now.Plan.CPUs = 0.5 }, true},
			{"the client's throttle", func() { now.Suspended = true }, true},
			{"its first resume", func() { time.Sleep(time.Second); now.Suspended = false }, true},
			{"its next pause", func() { time.Sleep(time.Second); now.Suspended = true }, false},
			{"a pause that lasts", func() { time.Sleep(briefPause) }, true},
			{"the next step", func() {
				now.Suspended, now.State, now.Use.RecentCPUs = false, state.State{Shares: []float64{1}}, new(1.5)
			}, true},
		} {
			c.change()
			if task.Publish(*now); task.Busy() != c.written {
				t.Errorf("after %s: written is %v", c.name, task.Busy())
			}
			task.settle()
		}
		if e := task.listed(); e.Claim.RAM != 5*mb || e.Used.RAM != 51*mb || e.CPUsUsed != 1.5 {
			t.Errorf("with the large step finished, the entry is %+v", e)
		}
	})
}

func TestStateKeepsTheGatesFieldsAndNoOthers(t *testing.T) {
	own := state.State{Waits: 3, WaitingSince: noon, Step: state.Step{DiskWaits: 2, DiskWaitAt: 0.5, Outgrown: state.Outgrown{Times: 1, MostWorkers: 2}}}
	withOthers := func(s state.State, n float64) state.State {
		s.CPU, s.Wall, s.Shares, s.Step.Fraction = n, n, []float64{n}, n
		return s
	}
	task := newTestTask(t, t.TempDir(), "task", nil)
	task.Restore(withOthers(own, 1))
	got := withOthers(state.State{}, 2)
	if task.SaveTo(&got); !reflect.DeepEqual(got, withOthers(own, 2)) {
		t.Errorf("got %+v", got)
	}
	if task.StepFinished(); !reflect.DeepEqual(task.saved().Step, state.Step{}) {
		t.Errorf("the next step inherits %+v", task.saved().Step)
	}
}

func TestWaitForTheDiskLastsUntilBothFoldersCanBeWritten(t *testing.T) {
	task := newTestTask(t, t.TempDir(), "task", underClient(8, 100*mb))
	task.disk = fakeDisk{reserveErr: errors.New("slot is full"), probeErr: errors.New("project is full")}
	for i, want := range []string{"slot is full", "project is full"} {
		d := task.mustGet(t, Postpone)
		if s := task.saved(); !strings.Contains(d.Ending.Message, want) || s.Waits != i+1 || s.Step.DiskWaits != i+1 || !s.WaitingSince.IsZero() {
			t.Errorf("wait %d: %+v, with the state %+v", i+1, d.Ending, s)
		}
		task.restart()
		task.disk.reserveErr = nil
	}
	task.disk.probeErr = nil
	task.mustGet(t, Run)
}

func TestATaskThatGotLessThanItsNewGrantGrowsOnceThereIsRoom(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		task, other := newTestTask(t, dir, "task", underClient(1, 100*mb)), newTestTask(t, dir, "other", underClient(8, 100*mb))
		task.mustGet(t, Run)
		other.mustGet(t, Run)
		workers := func() int {
			task.settle()
			return task.Allotment().Plan.Steps[0].Workers
		}
		task.now.Terms = underClient(8, 100*mb)
		task.Regrant(task.now)
		few := workers()
		other.Leave(false)
		if task.Reconsider(task.now); task.Busy() {
			t.Error("it asked again at once")
		}
		time.Sleep(askForMoreAfter)
		if task.Reconsider(task.now); workers() <= few || workers() != Plan(task.task(task.now)).Plan.Steps[0].Workers {
			t.Errorf("it went from %d to %d workers", few, workers())
		}
		time.Sleep(askForMoreAfter)
		if task.Reconsider(task.now); task.Busy() {
			t.Error("it asks on with its whole grant")
		}
	})
}

func TestTheWorkersOfARunningProgramStayClaimedUnderASmallerGrant(t *testing.T) {
	task := newTestTask(t, t.TempDir(), "task", underClient(8, 100*mb))
	workers := task.mustGet(t, Run).Allotment.Plan.Steps[0].Workers
	claimed := task.listing.entry.Claim
	task.now.Activity = status.Activity{Name: "step", Step: &task.now.Job.Steps[0], Workers: workers}
	task.now.Terms = underClient(1, 100*mb)
	task.Regrant(task.now)
	if task.settle(); task.Allotment().Plan.Steps[0].Workers >= workers || task.listing.entry.Claim != claimed {
		t.Errorf("the claim went from %v to %v with the plan %+v", claimed, task.listing.entry.Claim, task.Allotment().Plan.Steps)
	}
}
