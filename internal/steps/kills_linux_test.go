package steps

import (
	"fmt"
	"strings"
	"testing"

	"github.com/rs/zerolog"

	"allot/internal/job"
	"allot/internal/proc"
	"allot/internal/state"
)

// leaveSleep starts a child, and goes on once that has its own name.
const leaveSleep = `sleep 1000 & until [ "$(cat /proc/$!/comm)" = sleep ]; do :; done; `

func TestWhatAStepLeavesRunningIsNamed(t *testing.T) {
	for name, c := range map[string]struct {
		step   job.Step
		result Result
		want   []string
	}{
		"a step":        {job.Step{Command: shell(leaveSleep)}, Finished, []string{"left running: sleep (pid ", "wait_for_children = true"}},
		"a failed step": {job.Step{Command: shell(leaveSleep + "exit 3")}, Failed, []string{"what is left of it: sleep (pid "}},
		"a unit": {job.Step{Workers: &job.Workers{Units: 2, Command: shell(
			`if [ ${unit} = 0 ]; then ` + leaveSleep + `echo $! >pid; else while [ -d /proc/$(cat pid) ]; do sleep 0.1; done; fi`)}},
			Finished, []string{"killed sleep (pid ", "which a unit of", "wait_for_children = true"}},
		"a crashed worker": {job.Step{Command: shell("until [ -e again ]; do sleep 0.01; done"), Workers: &job.Workers{Retries: 1, Command: shell(
			`[ -e crashed ] && : >again && ` + forever + `; : >crashed; ` + leaveSleep + "exit 1")}},
			Finished, []string{"killed sleep (pid ", "which a crashed worker of"}},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t, c.step)
			b.given.Plan.Steps[0].Workers = 1
			if c.step.IsQueue() {
				b.StartStep(b.given, 0, state.Step{}, &units{total: b.given.Job.Steps[0].Workers.Units, done: map[int]bool{}})
				b.until("the sweep", func() bool { return strings.Contains(b.log.String(), "killed") })
			} else {
				b.start(0)
			}
			b.expect(c.result)
			for _, text := range append(c.want, "sleep (") { // and so a pool's own workers are not named
				b.expectLog(text, 1)
			}
		})
	}
}

func TestAProcessThatIgnoresTheRequestToStopIsNamedWhenItIsKilled(t *testing.T) {
	b := newBench(t, job.Step{Daemon: true, Command: shell("trap '' TERM; " + forever)})
	b.startDaemons()
	b.until("the name that the log must give", func() bool { return strings.HasPrefix(proc.Names(b.group.Processes()), "sleep (") })
	b.StopDaemons()
	b.expect(Finished)
	b.expectLog("which did not end in time", 1)
	b.expectLog("killed sleep (pid ", 1)
}

func TestAStepThatLeavesNothingHasNoKillInItsLog(t *testing.T) {
	b := newBench(t, job.Step{Command: shell("sleep 0.01 & wait")})
	b.start(0)
	b.expect(Finished)
	b.Close()
	b.expectLog("pid", 0)
}

func TestManyKillsLeaveRoomInTheLog(t *testing.T) {
	var text strings.Builder
	k := killLog{log: zerolog.New(&text)}
	for round := range 1000 {
		var processes []proc.Info
		for i := range 100 {
			processes = append(processes, proc.Info{Identity: proc.Identity{PID: 100*round + i}, Name: fmt.Sprint("app", i%10)})
		}
		k.note(processes, proc.Everyone, "killed ", "")
		k.note(processes, proc.Everyone, "again ", "")
	}
	log := text.String()
	if len(log) > 8<<10 || strings.Contains(log, "again") || strings.Count(log, "leaves them out") != 1 ||
		!strings.Contains(log, "killed app0 (10 processes), app1") || !strings.Contains(log, "and 2 more") {
		t.Errorf("%d bytes:\n%s", len(log), log)
	}
}
