// Package steps runs a task's programs: one step or helper at a time, and the daemons beside it. It
// joins the scheduler, which decides, to the launcher and the group, which act.
package steps

import (
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/rs/zerolog"

	"allot/cgroup"
	"allot/internal/checkpoint"
	"allot/internal/console"
	"allot/internal/heat"
	"allot/internal/job"
	"allot/internal/launch"
	"allot/internal/plural"
	"allot/internal/proc"
	"allot/internal/state"
	"allot/internal/status"
	"allot/scheduler"
)

// Runner owns what is running, and puts the limits on it in force: CPU, memory, processes and temperature.
// One goroutine must make all calls.
type Runner struct {
	group    *cgroup.Group
	launcher *launch.Launcher
	log      zerolog.Logger
	wake     func()

	setting      launch.Setting
	memorySource string // where the memory limit comes from
	capLifted    bool
	shrinking    shrinking
	lapses       lapseLog
	heat         *heat.Governor

	current             *activity // nil between activities
	daemons             daemons
	delivery            delivery
	blockage            blockage
	lateness            lateness
	resumes             resumes
	interrupted, killed bool

	kills        killLog
	toldOddities map[proc.Oddity]bool
	repeats      struct{ steps, retries, stalls, idleSpells, progress, daemons, workers, silences, givenUp, shortUnits, resizes, denials console.Repeats }
}

// NewRunner returns a runner that can start programs once Confine has succeeded. Any goroutine may call wake, which
// must make the loop call Advance soon.
func NewRunner(group *cgroup.Group, launcher *launch.Launcher, log zerolog.Logger, wake func()) *Runner {
	return &Runner{
		group: group, launcher: launcher, log: log, wake: wake, daemons: daemons{started: map[proc.Family]*launch.Process{}},
		kills: killLog{log: log}, toldOddities: map[proc.Oddity]bool{}, heat: heat.NewGovernor(os.DirFS("/sys"), group, log),
	}
}

// UnitLog is a queue's record of finished units.
type UnitLog interface {
	scheduler.UnitLog
	Total() int
	Count() int // of the units that have succeeded
	Input(unit int) string
	// Fail records a unit that has failed for good, and returns how many have.
	Fail(unit int, cause string) (failed int, err error)
	ListFailed() error
	RetryFailed()
	Close()
}

// StartStep begins a run of a step that had come as far as earlier says. units is for a queue.
func (r *Runner) StartStep(setting launch.Setting, index int, earlier state.Step, units UnitLog) {
	r.setting = setting
	step := &setting.Job.Steps[index]
	// A grant below this may be far too small. To judge that on a busy host, Allot must know how long the task waits
	// for a CPU.
	const tinyGrant = 0.25
	r.group.WatchStarvation(step.TimeLimit > 0 || step.StallTimeout > 0 || (setting.Plan.CPUs < tinyGrant && setting.Terms.Restarts.Automatic))
	a := r.newActivity(setting.Job.StepLabel(index))
	a.step, a.follower = step, follow(setting, index, earlier, units)
	a.launchAs = launch.Step{Index: index, ProgressFile: a.follower.file.Path, CheckpointFile: setting.CheckpointToWrite(index)}
	a.launchAs.ResumeFrom = r.resumes.choose(index, checkpoint.Find(setting.Checkpoints(index)))
	config := scheduler.Config{
		Step: step, Workers: setting.Plan.Steps[index].Workers, Grace: setting.Job.Grace, Scope: r.daemons.exclude,
		Spent: time.Duration(earlier.Seconds * float64(time.Second)),
	}
	if units != nil {
		a.prepareQueue(&config, units)
	}
	a.run = scheduler.New(config, a, r.clock())
	if a.announced = !setting.Terms.OneProgram && r.repeats.steps.Within(50); a.announced {
		r.log.Info().Msgf("%s starts%s", a.name, a.resumption())
	}
}

func (a *activity) resumption() string {
	switch f := a.follower; {
	case f.units != nil && f.units.Count() > 0:
		return fmt.Sprintf(" with %s already finished", plural.Of(f.units.Count(), "unit"))
	case a.launchAs.ResumeFrom != "" && len(a.step.ResumeCommand) > 0:
		return " with its resume_command and the checkpoint " + a.launchAs.ResumeFrom
	case a.launchAs.ResumeFrom != "":
		return " with a checkpoint in " + filepath.Base(a.launchAs.ResumeFrom)
	}
	return ""
}

// StartHelper begins a run of a helper.
func (r *Runner) StartHelper(setting launch.Setting, helper launch.Helper) {
	r.setting = setting
	a := r.newActivity(helper.Name)
	a.helper, a.follower = &helper, followHelper(setting)
	oneProgram := &job.Step{Command: []job.Text{""}}
	a.run = scheduler.New(scheduler.Config{Step: oneProgram, Scope: r.daemons.exclude, Trusted: helper.Trusted}, a, r.clock())
}

func (r *Runner) newActivity(name string) *activity {
	r.current = &activity{runner: r, name: name, began: r.clock().Running, idleness: idleWatch{first: firstIdleNotice}}
	return r.current
}

// Busy reports whether there is an activity whose outcome has not been taken.
func (r *Runner) Busy() bool { return r.current != nil }

// Activity describes what runs now.
func (r *Runner) Activity() status.Activity {
	a := r.current
	if a == nil {
		return status.Activity{}
	}
	return status.Activity{Name: a.name, Step: a.step, Index: a.launchAs.Index, Workers: max(a.run.Workers, r.shrinking.workers)}
}

// Families returns the scope of the running step, which leaves out the daemons, and the family of its
// main program. The family is proc.Unclaimed while there is no main program.
func (r *Runner) Families() (ofStep proc.Scope, main proc.Family) {
	if a := r.current; a != nil && a.main != nil {
		main = a.main.Family()
	}
	return r.daemons.exclude, main
}

// Advance does what is due for the activity, and says how long it can wait. Once none of its processes
// is left it reports that it is over, and Outcome must be called.
func (r *Runner) Advance() (wait time.Duration, over bool) {
	r.current.watchForHangs()
	r.current.crew.listen()
	r.current.pressLaunchers()
	r.current.checkOutputFile()
	if r.current.run.Lingers() || r.OutOfTime() { // the last second may have gone to other programs
		r.group.MeasureStarvation()
	}
	if wait = r.current.run.Advance(r.clock()); r.current.run.Lingers() {
		r.group.WatchStarvation(true)
	}
	if r.blockage.blocked && wait > 0 { // a limit that is a moment away stays so while the clock stands
		wait = max(wait, lookAtOutputEvery)
	}
	if _, _, over = r.current.run.Outcome(); over {
		if r.launcher.Relays().EndStep(); !r.current.crew.drained() {
			return workerPatience, false
		} else if r.current.awaitsOutputFile() {
			return lookAtOutputEvery, false
		}
	}
	if r.current.appendOutput() {
		return 0, false
	}
	return wait, over
}

// Exited takes the end of a process that the runner started.
func (r *Runner) Exited(exit proc.Exit) {
	if daemon := r.daemons.started[exit.Family]; daemon != nil {
		if !exit.OK() && !r.interrupted && r.daemons.wanted(exit.Family) {
			r.log.Warn().Msgf("the daemon %s %s, and is not restarted", daemon.Name(), exit)
		}
	} else if a := r.current; a != nil && !a.crew.exited(exit) {
		a.timeUnit(exit)
		a.mainEnded = a.mainEnded || (a.main != nil && a.main.Family() == exit.Family)
		a.run.Exited(exit, r.clock())
	}
}
