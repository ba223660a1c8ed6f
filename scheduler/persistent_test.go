package scheduler

import (
	"errors"
	"maps"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"allot/internal/job"
	"allot/internal/proc"
	"allot/internal/testkit/seeded"
)

// crewWorld is a world whose queue has persistent workers.
type crewWorld struct {
	*world
	holds                    map[proc.Family]int // each busy worker's unit
	unread, unfit, dismissed map[proc.Family]bool
}

func newCrewWorld(step job.Step, workers int, done unitSet) *crewWorld {
	w := &crewWorld{
		world: newWorld(step, workers, done), holds: map[proc.Family]int{},
		unread: map[proc.Family]bool{}, unfit: map[proc.Family]bool{}, dismissed: map[proc.Family]bool{},
	}
	w.Feeder = w
	w.Run = New(w.Config, w.world, Clock{})
	return w
}

func (w *crewWorld) Give(worker Program, role Role) error {
	if _, isBusy := w.holds[worker.Family()]; isBusy || w.dismissed[worker.Family()] {
		panic("the worker can take no unit")
	}
	w.holds[worker.Family()] = role.Unit
	return nil
}

func (w *crewWorld) Unread(worker Program) bool { return w.unread[worker.Family()] }
func (w *crewWorld) Unfit(worker Program) bool  { return w.unfit[worker.Family()] }
func (w *crewWorld) Dismiss(worker Program)     { w.dismissed[worker.Family()] = true }

func (w *crewWorld) answer(family proc.Family, failure error) {
	delete(w.holds, family)
	w.Answered(family, failure, w.clock())
	w.pass(0)
}

func (w *crewWorld) leave(family proc.Family) {
	delete(w.holds, family)
	w.exit(proc.Exit{Family: family})
	w.pass(0)
}

func (w *crewWorld) expectHolds(t *testing.T, want map[proc.Family]int) {
	t.Helper()
	if !maps.Equal(w.holds, want) {
		t.Fatalf("the workers hold %v, want %v", w.holds, want)
	}
}

func TestASurplusOrUnfitWorkerLeavesAfterItsUnitAndBeforeItsSuccessorStarts(t *testing.T) {
	w := newCrewWorld(queueOf(9), 1, unitSet{})
	w.pass(0)
	w.Resize(2)
	w.pass(0)
	w.Resize(1)
	w.unfit[1] = true
	w.pass(time.Second)
	w.expectHolds(t, map[proc.Family]int{1: 0, 2: 1})
	w.answer(1, nil)
	w.answer(2, nil)
	w.leave(1)
	if w.expectHolds(t, nil); len(w.dismissed) != 2 || len(w.done) != 2 {
		t.Fatalf("dismissed: %v; done: %v", w.dismissed, w.done)
	}
	w.leave(2)
	w.expectHolds(t, map[proc.Family]int{3: 2})
}

func TestAnExitBetweenUnitsCostsNoRetryButOneBeforeAnyAnswerDoes(t *testing.T) {
	step := queueOf(3)
	step.Workers.Retries = 0
	w := newCrewWorld(step, 1, unitSet{})
	w.pass(0)
	w.answer(1, nil)
	w.unread[1], w.unread[2] = true, true
	w.leave(1)
	w.expectHolds(t, map[proc.Family]int{2: 1})
	w.leave(2)
	if verdict, failure, _ := w.Outcome(); verdict != Failed || failure.Role.Unit != 1 {
		t.Errorf("verdict %d, %+v", verdict, failure)
	}
}

func TestAWorkersUnitsSettleInOrderThoughAllotWasLate(t *testing.T) {
	w := newCrewWorld(queueOf(9), 1, unitSet{})
	w.pass(time.Second)
	w.answer(1, nil)
	w.now += 150 * time.Millisecond
	w.Overslept(150 * time.Millisecond)
	w.answer(1, nil) // by its own length, this unit would settle before the first
	w.pass(200 * time.Millisecond)
	if w.signal(); !maps.Equal(w.done, unitSet{0: false, 1: false}) {
		t.Errorf("finished units: %v, want none", w.done)
	}
}

func TestAnswersAroundAStopDoNotCount(t *testing.T) {
	w := newCrewWorld(queueOf(9), 1, unitSet{})
	w.pass(time.Second)
	w.answer(1, nil)
	w.pass(time.Second)
	w.answer(1, nil) // the worker has had the signal, and cuts this unit short
	w.answer(1, nil) // and this one too, in no time
	w.pass(100 * time.Millisecond)
	w.signal()
	if w.answer(1, nil); !maps.Equal(w.done, unitSet{0: true, 1: false, 2: false}) {
		t.Errorf("finished units: %v, want only 0", w.done)
	}
}

func TestAFailedAnswerAtAShutdownDoesNotFailTheStep(t *testing.T) {
	step := queueOf(1)
	step.Workers.Retries = 0
	w := newCrewWorld(step, 1, unitSet{})
	w.pass(0)
	w.answer(1, errors.New("cut short"))
	w.leave(1)
	w.pass(100 * time.Millisecond)
	w.signal()
	if verdict, _, _ := w.Outcome(); verdict != Interrupted {
		t.Errorf("verdict %d", verdict)
	}
}

func TestAWorkerThatIsSlowToExitIsWaitedForAndIsNoStall(t *testing.T) {
	step := queueOf(1)
	step.StallTimeout = time.Second
	w := newCrewWorld(step, 1, unitSet{})
	w.pass(0)
	w.answer(1, nil)
	for range 10 {
		w.pass(time.Second / 2)
	}
	if verdict, _, _ := w.Outcome(); verdict != Undecided {
		t.Fatalf("verdict %d while the worker lives", verdict)
	}
	w.leave(1)
	if verdict, _, _ := w.Outcome(); verdict != Finished {
		t.Errorf("verdict %d", verdict)
	}
}

// Through any failures, exits, resizes and restarts, each unit finishes once, or one is named.
func TestAPersistentQueueRunsEachUnitOnce(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		units, done := rapid.IntRange(1, 30).Draw(t, "units"), unitSet{}
		for verdict := Interrupted; verdict == Interrupted; {
			w, failures := newCrewWorld(queueOf(units), rapid.IntRange(1, 6).Draw(t, "width"), done), map[int]int{}
			for w.pass(time.Minute); len(w.alive) > 0; w.pass(time.Minute) {
				indexes, running := map[int]bool{}, map[int]bool{}
				for family, role := range w.alive {
					unit, isBusy := w.holds[family]
					if indexes[role.Worker] || (isBusy && (done[unit] || running[unit])) {
						t.Fatalf("%v hold %v, with %v done", w.alive, w.holds, done)
					}
					indexes[role.Worker], running[unit] = true, running[unit] || isBusy
					if !isBusy && !w.dismissed[family] {
						t.Fatalf("worker %d idles", family)
					}
				}
				family := rapid.SampledFrom(slices.Sorted(maps.Keys(w.alive))).Draw(t, "family")
				unit, isBusy := w.holds[family]
				switch event := rapid.IntRange(0, 19).Draw(t, "event"); {
				case event == 19:
					w.quit()
				case event == 18:
					w.Resize(rapid.IntRange(1, 6).Draw(t, "width"))
				case !isBusy:
					w.leave(family)
				case event == 17:
					failures[unit]++
					w.leave(family)
				case event == 16:
					failures[unit]++
					w.answer(family, errors.New("failed"))
				default:
					w.answer(family, nil)
				}
			}
			var failure Failure
			verdict, failure, _ = w.Outcome()
			if (verdict == Finished && len(done) != units) || (verdict == Failed && failures[failure.Role.Unit] != 3) || verdict == Undecided {
				t.Fatalf("verdict %d with %d of %d done, failures %v", verdict, len(done), units, failures)
			}
		}
	})
}
