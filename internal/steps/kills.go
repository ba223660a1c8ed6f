package steps

import (
	"slices"
	"strings"

	"github.com/rs/zerolog"

	"allot/internal/job"
	"allot/internal/proc"
	"allot/scheduler"
)

// killLog names in the log the processes that Allot ends. One of them may have been writing a result.
type killLog struct {
	log      zerolog.Logger
	named    map[proc.Identity]bool // a kill is repeated until its processes are gone
	messages int
}

// The client uploads only the end of the log, which must still hold the plan.
const mostKillMessages = 30

// leftRunning is in each message about a process that has outlived the program which started it.
const leftRunning = " left running"

// TellsOfLeftovers reports whether a warning in the log is such a message.
func TellsOfLeftovers(warning string) bool { return strings.Contains(warning, leftRunning) }

// note logs those of the processes in scope that no earlier message has named. The text before and
// after the list of names makes up the message.
func (k *killLog) note(all []proc.Info, scope proc.Scope, before, after string) {
	var unnamed []proc.Info
	stillThere := map[proc.Identity]bool{}
	for _, p := range all {
		if !k.named[p.Identity] && scope(p.Family) {
			unnamed = append(unnamed, p)
		}
		stillThere[p.Identity] = k.named[p.Identity] || scope(p.Family)
	}
	k.named = stillThere
	switch {
	case len(unnamed) == 0:
	case k.messages < mostKillMessages:
		k.messages++
		k.log.Warn().Msg(before + proc.Names(unnamed) + after)
	case k.messages == mostKillMessages:
		k.messages++
		k.log.Warn().Msg("Allot ends more such processes; the log leaves them out from here on")
	}
}

// kill sends SIGKILL first, since a fork bomb or a process that fills the memory cannot wait for a message.
func (r *Runner) kill(scope proc.Scope, why string) {
	r.group.KillFamilies(scope)
	r.kills.note(r.group.Processes(), scope, "killed ", why)
}

// TerminateRest asks what is left of the activity to end.
func (a *activity) TerminateRest(scope proc.Scope) {
	r := a.runner
	a.stopping = true
	r.group.TerminateRest(scope)
	// A pool's workers and the daemons are meant to end this way, and so is all that a stop interrupts.
	leftovers := func(family proc.Family) bool { return scope(family) && !slices.Contains(a.servers, family) }
	switch verdict, _, _ := a.run.Outcome(); {
	case a.step == nil && a.helper == nil, verdict == scheduler.Interrupted, verdict == scheduler.Stalled:
	case verdict == scheduler.Finished:
		r.kills.note(r.group.Processes(), leftovers, a.name+" has ended, so Allot stops what it"+leftRunning+": ", a.leftoverHint())
	default:
		r.kills.note(r.group.Processes(), leftovers, a.name+" is over, so Allot stops what is left of it: ", "")
	}
}

// Kill ends the activity's processes in scope at once.
func (a *activity) Kill(scope proc.Scope) {
	r := a.runner
	switch verdict, _, _ := a.run.Outcome(); {
	case a.outgrew || r.killed || a.lostOutput != nil || a.crew.failure() != nil:
		r.kill(scope, "")
	case verdict != scheduler.Undecided:
		r.kill(scope, ", which did not end in time after the request to stop")
	case a.givenUp.stalled:
		a.givenUp.hung, a.givenUp.stalled = append(a.givenUp.hung, scope), false
		r.kill(scope, ", since no unit has shown a sign of life")
	case a.crew != nil:
		r.kill(scope, ", which a worker of "+a.name+" had"+leftRunning)
	case a.step.IsQueue():
		r.kill(scope, ", which a unit of "+a.name+" had"+leftRunning+a.leftoverHint())
	default:
		r.kill(scope, ", which a crashed worker of "+a.name+" had"+leftRunning)
	}
}

func (a *activity) leftoverHint() string {
	switch {
	case a.step == nil || a.step.WaitForChildren || a.crew != nil:
		return ""
	case a.runner.setting.Job.Format == job.XML:
		return "; if that still had work to do, convert the job to a job.toml, and set wait_for_children = true"
	}
	return "; if that still had work to do, set wait_for_children = true in the step"
}
