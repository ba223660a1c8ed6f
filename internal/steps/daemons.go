package steps

import (
	"fmt"

	"allot/internal/ending"
	"allot/internal/launch"
	"allot/internal/proc"
	"allot/scheduler"
)

// daemons are the steps that run beside all others.
type daemons struct {
	started map[proc.Family]*launch.Process
	next    int         // the index of the first step that StartDaemons has not looked at
	newest  proc.Family // families are numbered in the order of their start
	retired proc.Family // those up to this one have been told to end
}

// exclude is the scope of all processes but the daemons'.
func (d *daemons) exclude(family proc.Family) bool { return d.started[family] == nil }

func (d *daemons) wanted(family proc.Family) bool { return family > d.retired }

func (d *daemons) anyWanted() bool { return d.wanted(d.newest) }

// StartDaemons starts those that are not running yet. Call it until it is done, since nothing can
// start while the group is paused.
func (r *Runner) StartDaemons(setting launch.Setting) (done bool, failure *ending.Ending) {
	r.setting = setting
	for d := &r.daemons; d.next < len(setting.Job.Steps); d.next++ {
		step := &setting.Job.Steps[d.next]
		if !step.Daemon {
			continue
		}
		if r.group.Paused() {
			return false, nil
		}
		p, err := r.launcher.StartProgram(setting, &launch.Step{Index: d.next}, scheduler.Role{}, 0)
		if err != nil {
			a := activity{runner: r, name: fmt.Sprintf("daemon %d (%s)", d.next+1, step.Name)}
			return false, a.failureEnding(scheduler.Failure{Err: err})
		}
		d.started[p.Family()], d.newest = p, p.Family()
	}
	return true, nil
}

// StopDaemons begins an activity that ends the daemons. It reports whether there are any to end.
func (r *Runner) StopDaemons() (stopping bool) {
	if !r.daemons.anyWanted() || r.killed {
		return false
	}
	r.daemons.retired = r.daemons.newest
	a := r.newActivity("the daemons")
	a.run = scheduler.Clear(proc.Everyone, a, r.clock())
	return true
}

// killDaemons kills them, and has StartDaemons start them again.
func (r *Runner) killDaemons() {
	r.kill(proc.Everyone, "")
	r.daemons.retired, r.daemons.next = r.daemons.newest, 0
}
