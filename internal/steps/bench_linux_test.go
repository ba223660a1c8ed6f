package steps

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"allot/cgroup"
	"allot/internal/console"
	"allot/internal/ending"
	"allot/internal/job"
	"allot/internal/launch"
	"allot/internal/state"
	"allot/internal/terms"
	"allot/internal/testkit"
	"allot/plan"
)

// bench is a runner with a real group, in a folder of its own. It reaps every child of the test
// process, so no two may be in use at once.
type bench struct {
	*Runner
	t     *testing.T
	given launch.Setting
	log   strings.Builder
	end   *ending.Ending // the first that Enforce returned
}

const forever = "exec sleep 1000"

func shell(script string) []job.Text { return []job.Text{"sh", "-c", job.Text(script)} }

func newBench(t *testing.T, steps ...job.Step) *bench {
	slot := t.TempDir()
	t.Chdir(slot)
	group, err := cgroup.Open("steps", cgroup.Options{Backend: "signals"})
	testkit.Check(t, err)
	j := job.New("job.toml", job.TOML)
	j.Steps, j.Grace = steps, time.Hour
	b := &bench{t: t, given: launch.Setting{
		Job: j, Scratch: slot, Terms: &terms.Terms{Folders: terms.Folders{Slot: slot}, NoCPULimit: true},
		Plan: plan.Plan{CPUs: 1, Steps: make([]plan.Step, len(steps))},
	}}
	screen := console.NewScreen(os.Stderr, false, 0)
	b.Runner = NewRunner(group, launch.New(group, screen, nil), zerolog.New(&b.log), func() {})
	testkit.Check(t, b.Confine(b.given, "the test"))
	t.Cleanup(func() {
		if survivors := b.Close(); len(survivors) > 0 {
			t.Errorf("%v survive", survivors)
		}
		screen.Close(true)
	})
	return b
}

func (b *bench) start(index int) { b.StartStep(b.given, index, state.Step{}, nil) }

func (b *bench) startDaemons() {
	b.t.Helper()
	if done, failure := b.StartDaemons(b.given); !done {
		b.t.Fatalf("the daemons did not start: %+v", failure)
	}
}

func (b *bench) limitMemory(bytes uint64) {
	b.given.Plan.MemoryLimit = bytes
	b.Replan(b.given, "the test")
}

// turn does what a task's loop does, and reports whether the activity is over.
func (b *bench) turn() (over bool) {
	for _, exit := range b.group.Reap() {
		b.Exited(exit)
	}
	b.group.Sample()
	if end := b.Enforce(); end != nil {
		b.end = end
		b.Kill()
	}
	if b.Busy() {
		_, over = b.Advance()
	}
	return over
}

func (b *bench) until(what string, condition func() bool) {
	b.t.Helper()
	testkit.WaitFor(b.t, what, func() bool { b.turn(); return condition() })
}

func (b *bench) untilFile(name string) {
	b.t.Helper()
	b.until(name, func() bool { return exists(name) })
}

func (b *bench) awaitEnd() {
	b.t.Helper()
	testkit.WaitFor(b.t, "the activity to end", b.turn)
}

func (b *bench) expect(want Result) Outcome {
	b.t.Helper()
	b.awaitEnd()
	o := b.Outcome()
	if o.Result != want || b.Busy() {
		b.t.Fatalf("got %+v with %+v, want the result %d; the log:\n%s", o, o.Failure, want, &b.log)
	}
	return o
}

func (b *bench) expectLog(text string, times int) {
	b.t.Helper()
	if got := strings.Count(b.log.String(), text); got != times {
		b.t.Errorf("%q is there %d times, want %d:\n%s", text, got, times, &b.log)
	}
}

func (b *bench) write(name, text string) {
	b.t.Helper()
	testkit.Check(b.t, os.WriteFile(name, []byte(text), 0o666))
}

func exists(name string) bool {
	_, err := os.Stat(name)
	return err == nil
}

// units is a UnitLog in memory.
type units struct {
	UnitLog // nil: no test here has inputs or max_failed
	total   int
	done    map[int]bool
	closed  bool
}

func (u *units) Done(unit int) bool { return u.done[unit] }
func (u *units) Count() int         { return len(u.done) }
func (u *units) Total() int         { return u.total }
func (u *units) Close()             { u.closed = true }

func (u *units) Set(unit int, done bool) error {
	if u.done[unit] = true; !done {
		delete(u.done, unit)
	}
	return nil
}
