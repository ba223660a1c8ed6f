package steps

import (
	"syscall"
	"time"

	"allot/internal/ending"
	"allot/internal/proc"
	"allot/internal/report"
)

const (
	// A SIGTERM that was sent to every process has reached them all within this time.
	broadcastTakes = 200 * time.Millisecond
	abortGrace     = 2 * time.Second // an aborted task's work is thrown away
)

// Interrupt lets the activity save its work and end. toEveryProcess says that the ending's signal has
// probably reached the programs too.
func (r *Runner) Interrupt(end *ending.Ending, toEveryProcess bool) {
	first := !r.interrupted
	r.interrupted = true
	a := r.current
	if a == nil {
		return
	}
	grace := r.setting.Job.Grace
	if first && end.Signal != 0 {
		hint := ""
		if end.Signal == syscall.SIGINT {
			hint = "; press Ctrl-C again to kill it"
		}
		r.log.Info().Msgf("got %s: %s may save for up to %v%s", proc.SignalName(end.Signal), a.name, grace, hint)
	}
	if stopsBySIGTERM := a.step == nil || a.launchAs.StopSignal(a.step) == ""; stopsBySIGTERM && end.Signal == syscall.SIGTERM && (first || toEveryProcess) {
		a.run.DelaySIGTERM(r.ownSignalDelay(toEveryProcess), r.clock())
	}
	if end.Is(report.Aborted) {
		grace = min(grace, abortGrace)
	}
	a.run.Interrupt(grace, end.Signal != 0, r.clock())
}

// ownSignalDelay says how long Allot delays its own SIGTERM to the program, after Allot has received one. systemd and
// batch systems signal either Allot's outer process or every process. In the second case Allot's would be the
// program's second SIGTERM, and many programs give up saving when they get a second one.
func (r *Runner) ownSignalDelay(toEveryProcess bool) time.Duration {
	grace := r.setting.Job.Grace
	switch {
	case toEveryProcess && r.setting.Terms.InBatchJob && r.group.Backend() == "signals":
		return grace // no cgroup of ours hides a process from the batch system, so all have had it
	case toEveryProcess:
		return grace / 2
	}
	return min(broadcastTakes, grace/2) // time to find out whether it went to every process
}

// Terminate asks a program to save and exit.
func (a *activity) Terminate(family proc.Family) {
	a.stopping = true
	if a.runner.group.Terminate(family); a.step != nil && a.step.Launcher {
		a.launchers = append(a.launchers, family)
	}
}

// pressLaunchers continues the stop of each launcher. A launcher is signalled only after the programs that it started
// have ended.
func (a *activity) pressLaunchers() {
	for _, family := range a.launchers {
		a.runner.group.Terminate(family)
	}
}

// stopping reports whether the activity's processes have been told to end, and have only a short time for that.
func (r *Runner) stopping() bool {
	return r.current != nil && (r.current.stopping || r.current.outgrew)
}

// WindDown tells the runner that the task is ending, so that nothing is tried again or slowed for its heat.
func (r *Runner) WindDown() {
	r.interrupted = true
	r.heat.Release()
}

// Kill ends every process of the task at once.
func (r *Runner) Kill() {
	r.interrupted, r.killed = true, true
	r.kill(proc.Everyone, "")
	if r.current != nil {
		r.current.run.Kill(r.clock())
	}
}
