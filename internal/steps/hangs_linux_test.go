package steps

import (
	"slices"
	"strings"
	"testing"
	"time"

	"allot/internal/job"
)

func TestOnlyAnIdleActivityIsNoticed(t *testing.T) {
	for name, c := range map[string]struct {
		signs func(now time.Duration) signsOfLife
		want  []time.Duration
	}{
		"a hang":   {func(time.Duration) signsOfLife { return signsOfLife{} }, []time.Duration{2 * time.Minute, 20 * time.Minute}},
		"a poller": {func(now time.Duration) signsOfLife { return signsOfLife{cpu: now / 1000} }, []time.Duration{2 * time.Minute, 20 * time.Minute}},
		"a hang after work": {func(now time.Duration) signsOfLife { return signsOfLife{cpu: min(now, 50*time.Minute)} },
			[]time.Duration{52 * time.Minute}},
		"light work":     {func(now time.Duration) signsOfLife { return signsOfLife{cpu: now / 100} }, nil},
		"work on a GPU":  {func(now time.Duration) signsOfLife { return signsOfLife{fraction: now.Truncate(time.Minute).Hours()} }, nil},
		"units that end": {func(now time.Duration) signsOfLife { return signsOfLife{units: int(now.Minutes())} }, nil},
	} {
		w := idleWatch{first: firstIdleNotice}
		var notices []time.Duration
		for now := time.Duration(0); now < time.Hour; now += time.Second {
			if _, due := w.check(now, c.signs(now)); due {
				notices = append(notices, now)
			}
		}
		if !slices.Equal(notices, c.want) {
			t.Errorf("%s: notices at %v, want %v", name, notices, c.want)
		}
	}
}

func TestTheLogSaysWhatAHungStepWaitsFor(t *testing.T) {
	for name, c := range map[string]struct {
		step job.Step
		want string
	}{
		"a program":  {job.Step{Command: shell(forever)}, "a stall_timeout would end it"},
		"a launcher": {job.Step{Command: shell("sleep 1000 &"), WaitForChildren: true}, "wait_for_children waits for the rest"},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t, c.step)
			b.start(0)
			b.until("the program to sleep", func() bool {
				processes := b.group.Processes()
				return len(processes) == 1 && processes[0].Name == "sleep" && strings.HasPrefix(processes[0].Activity(), "sleeping")
			})
			b.current.idleness = idleWatch{first: 200 * time.Millisecond}
			b.until("the notice", func() bool { return strings.Contains(b.log.String(), "almost no CPU") })
			b.expectLog(c.want, 1)
			b.expectLog("sleep: sleeping", 1)
		})
	}
}

func TestAProcessThatSomebodyElseHasStoppedIsNamedOnce(t *testing.T) {
	b := newBench(t, job.Step{Command: shell("kill -STOP $$")})
	b.start(0)
	b.until("the notice", func() bool { return strings.Contains(b.log.String(), "waits for SIGCONT") })
	b.turn()
	b.expectLog("sh (pid ", 1)
}
