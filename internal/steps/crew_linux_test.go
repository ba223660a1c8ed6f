package steps

import (
	"os"
	"strings"
	"testing"
	"time"

	"allot/internal/job"
	"allot/internal/state"
	"allot/plan"
)

func persistentBench(t *testing.T, count int, script string) *bench {
	b := newBench(t, job.Step{Workers: &job.Workers{Units: count, Persistent: true, Command: shell(script), Streams: job.Streams{Stdout: "all"}}})
	b.given.Plan.Steps = []plan.Step{{Workers: 1, WorkerThreads: 1}}
	b.StartStep(b.given, 0, state.Step{}, &units{total: b.given.Job.Steps[0].Workers.Units, done: map[int]bool{}})
	return b
}

func TestAPersistentWorkerIsReplacedOnlyIfANewPlanSizesItDifferently(t *testing.T) {
	b := persistentBench(t, 3, `echo start; while read u; do touch begun$u; until [ -e go$u ]; do sleep 0.01; done
		echo $u has $ALLOT_THREADS; echo allot done; done`)
	for unit, threads := range []int{1, 2, 2} {
		name := string(rune('0' + unit))
		b.untilFile("begun" + name)
		b.given.Plan.CPUs, b.given.Plan.Steps = float64(unit+2), []plan.Step{{Workers: 1, WorkerThreads: threads}}
		b.Replan(b.given, "the test")
		b.write("go"+name, "")
	}
	b.expect(Finished)
	if got, _ := os.ReadFile("all"); string(got) != "start\n0 has 1\n1 has 1\nstart\n2 has 2\n" {
		t.Errorf("the output is %q", got)
	}
}

func TestTheLogExplainsAWorkerThatNeverAnswers(t *testing.T) {
	for script, want := range map[string]string{
		"read u; touch ready; " + forever: "and flush its standard output",
		"touch ready; " + forever:         "has not read unit 0",
	} {
		t.Run(want, func(t *testing.T) {
			b := persistentBench(t, 1, script)
			b.current.crew.silence = idleWatch{first: time.Hour}
			b.untilFile("ready")
			b.current.crew.silence = idleWatch{first: 100 * time.Millisecond}
			b.until(want, func() bool { return strings.Contains(b.log.String(), want) })
		})
	}
}

func TestAWorkerThatWaitsAfterAGluedAnswerFailsItsUnit(t *testing.T) {
	b := persistentBench(t, 1, "while read u; do printf row; echo allot done; done")
	b.current.crew.silence = idleWatch{first: time.Hour}
	b.until("the line", func() bool { return b.current.crew.workers[0].news.Glued })
	b.current.crew.silence = idleWatch{first: 100 * time.Millisecond}
	if end := b.expect(Failed).Failure; !strings.Contains(end.Err.Error(), "print a line break or a NUL") || end.ProgramStatus != 1 {
		t.Errorf("%+v", end)
	}
}

// awaitDeadlock lets the watch for silence look from when the file "ready" is there until it has acted.
func (b *bench) awaitDeadlock() {
	b.t.Helper()
	silence := &b.current.crew.silence
	*silence = idleWatch{first: time.Hour}
	b.untilFile("ready")
	b.until("the warning", func() bool {
		if silence.nextNotice != time.Millisecond {
			*silence = idleWatch{first: time.Millisecond}
		}
		return strings.Contains(b.log.String(), "waits for more input")
	})
	*silence = idleWatch{first: time.Hour}
}

func TestAWorkerThatWaitsForInputBeforeItAnswersStillFinishes(t *testing.T) {
	for name, c := range map[string]struct{ script, want string }{
		"it never flushes": {`touch ready; sed 's/$/\nallot done/'`, "start\n0\nstart\n1\nstart\n2\nstart\n3\n"},
		"it does so once": {
			`while read u; do test $u = 1 && touch ready && read more; echo $u; echo allot done; done`, "start\n0\n1\nstart\n2\n3\n",
		},
	} {
		t.Run(name, func(t *testing.T) {
			b := persistentBench(t, 4, "echo start; "+c.script)
			b.awaitDeadlock()
			b.expect(Finished)
			if got, _ := os.ReadFile("all"); string(got) != c.want {
				t.Errorf("the output is %q", got)
			}
		})
	}
}

func TestAWorkerThatReadsFromASleepingChildDoesNotAwaitInput(t *testing.T) {
	b := persistentBench(t, 1, "read u; echo $(: >ready; "+forever+")")
	b.untilFile("ready")
	if crew := b.current.crew; crew.awaitsInput(crew.workers[0]) {
		t.Error("it is taken to wait for its next unit")
	}
}
