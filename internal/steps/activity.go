package steps

import (
	"fmt"
	"time"

	"allot/internal/boinc"
	"allot/internal/ending"
	"allot/internal/job"
	"allot/internal/launch"
	"allot/internal/proc"
	"allot/internal/report"
	"allot/scheduler"
)

// activity is one run of a step or of a helper, or the ending of the daemons. The scheduler starts
// and signals processes through it.
type activity struct {
	runner    *Runner
	name      string
	began     time.Duration // on the group's Running clock
	announced bool          // the log has said that it starts
	run       *scheduler.Run

	step     *job.Step // nil unless it is a step
	launchAs launch.Step
	helper   *launch.Helper // nil unless it is a helper

	main       *launch.Process
	mainEnded  bool
	servers    []proc.Family // of a pool's workers
	follower   follower
	idleness   idleWatch
	crew       *crew // nil unless it is a queue of persistent workers
	unitTimes  unitTimes
	givenUp    givenUp
	launchers  []proc.Family // those that have been asked to stop
	lostOutput error         // why a part of the program's output is not in its file

	outgrew, brokeLimit bool
	stopping            bool // its processes have been told to end
}

func (a *activity) Start(role scheduler.Role) (_ scheduler.Program, err error) {
	if a.crew != nil {
		return a.crew.start(role)
	}
	var p *launch.Process
	if r := a.runner; a.helper != nil {
		p, err = r.launcher.StartHelper(r.setting, *a.helper)
	} else {
		p, err = r.launcher.StartProgram(r.setting, &a.launchAs, role, a.run.Workers)
	}
	switch {
	case err != nil:
	case role.Kind == scheduler.Main:
		if a.main = p; p.NoTerminal() != nil {
			a.runner.log.Warn().Msgf("line_buffered has no effect for %s, since this host gives it no terminal: %v", a.name, p.NoTerminal())
		}
	case role.Kind == scheduler.Server:
		a.servers = append(a.servers, p.Family())
	case role.Kind == scheduler.QueueUnit:
		a.unitTimes.started(p.Family(), a.runner.clock().Running)
	}
	return p, err
}

func (a *activity) Paused() bool               { return a.runner.group.Paused() || a.mustWaitForOutput() }
func (a *activity) Count(scope proc.Scope) int { return a.runner.group.Count(scope) }

func (a *activity) Retrying(failure scheduler.Failure, delay time.Duration) {
	if r := a.runner; r.repeats.retries.Within(30) {
		r.log.Warn().Msgf("%s; it runs again in %v", a.describe(failure), delay)
	}
	if dropped := a.dropOutputOf(failure); dropped != "" {
		a.runner.warnOfLoss(dropped)
	}
}

func (a *activity) stallEnding() *ending.Ending {
	return &ending.Ending{Reason: report.Stalled, ClientCode: boinc.ExitChildFailed, Err: fmt.Errorf(
		"%s stalled: it made no progress for %v; if it is only slow, raise stall_timeout", a.name, a.step.StallTimeout)}
}
