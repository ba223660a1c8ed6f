package steps

import (
	"time"

	"allot/internal/console"
	"allot/internal/proc"
	"allot/internal/size"
)

const (
	// The log first tells of an idle activity after this time, and again whenever it has been idle ten times as long.
	firstIdleNotice = 2 * time.Minute
	// A program that polls for something that never comes uses less than this share of a CPU.
	idleShare = 0.005
)

// signsOfLife are totals that move while an activity works.
type signsOfLife struct {
	cpu      time.Duration
	fraction float64
	units    int
}

// idleWatch notices that an activity has used almost no CPU time, and reported no progress, for a long while.
type idleWatch struct {
	first time.Duration // how long an idle spell lasts before its first notice

	since      time.Duration // on the Work clock
	atStart    signsOfLife   // of this spell
	nextNotice time.Duration // the length of this spell at which a notice is due; 0 before the first call
}

// check returns the length of the idle spell whenever the log should tell of it.
func (w *idleWatch) check(now time.Duration, signs signsOfLife) (idle time.Duration, due bool) {
	computed := (signs.cpu - w.atStart.cpu).Seconds() > idleShare*w.nextNotice.Seconds()
	if w.nextNotice == 0 || computed || signs.fraction != w.atStart.fraction || signs.units != w.atStart.units {
		w.since, w.atStart, w.nextNotice = now, signs, w.first
	}
	if idle = now - w.since; idle < w.nextNotice {
		return idle, false
	}
	w.nextNotice *= 10
	return idle, true
}

// watchForHangs logs what may keep the activity from ever ending. It ends nothing, since a program
// that waits for its GPU looks the same.
func (a *activity) watchForHangs() {
	r := a.runner
	a.logOddities()
	if b := &r.blockage; b.total > mentionReaderAfter && !b.mentioned {
		b.mentioned = true
		r.log.Info().Msgf("%s prints faster than its output is read, and has to wait; no time limit counts that time", a.name)
	}
	signs := signsOfLife{r.group.Usage().CPU, a.follower.fraction, a.follower.unitsCounted}
	idle, due := a.idleness.check(r.clock().Work, signs)
	if !due || !r.repeats.idleSpells.Within(5) {
		return
	}
	remedy := ""
	switch {
	case a.mainEnded && a.step != nil && a.step.WaitForChildren:
		remedy = " (its main program has ended, and wait_for_children waits for the rest)"
	case a.step != nil && a.step.StallTimeout == 0:
		remedy = " (if it hangs, a stall_timeout would end it)"
	}
	r.log.Warn().Msgf("%s has used almost no CPU and reported no progress for %s%s; its processes:",
		a.name, console.Duration(idle.Seconds()), remedy)
	r.logProcesses()
}

const (
	withoutPauses = "give the task a cgroup ('allot doctor' says how), or a grant that it stays within"
	avoidPauses   = "; if that does harm, " + withoutPauses
)

var oddityTexts = map[proc.OddityKind]string{
	proc.WantsTerminal: " is stopped, since it or a program beside it waits for the terminal (/dev/tty), which a task cannot use; " +
		"give the program its answer in an argument or through stdin",
	proc.LeavesOneCPU:    " is kept off one CPU, so that Allot can pause the task's many threads in time; its grant is the same",
	proc.StoppedByOther:  " is stopped, and not by Allot; it waits for SIGCONT",
	proc.EchoesPauses:    " stops itself when Allot pauses its child, so Allot continues it after each pause" + avoidPauses,
	proc.MissedExit:      " hangs, since a pause by Allot hid the end of its child from it; run the program without it, or " + withoutPauses,
	proc.PauseWasVisible: " had to be paused in a way that its parent or debugger can take for job control" + avoidPauses,
}

// logOddities tells of each kind of oddity once for each program's name.
func (a *activity) logOddities() {
	r := a.runner
	for _, odd := range r.group.Oddities() {
		key := proc.Oddity{Name: odd.Name, Kind: odd.Kind}
		if !r.toldOddities[key] && len(r.toldOddities) < 12 {
			r.toldOddities[key] = true
			r.log.Warn().Msgf("%s (pid %d)%s", odd.Name, odd.PID, oddityTexts[odd.Kind])
		}
	}
}

// Stalled logs what each process is doing, before the processes are stopped.
func (a *activity) Stalled() {
	if r := a.runner; r.repeats.stalls.Within(3) {
		r.log.Warn().Msgf("%s has made no progress for %v; its processes:", a.name, a.step.StallTimeout)
		r.logProcesses()
	}
	a.crew.explainSilence()
	a.givenUp.stalled = true
}

func (r *Runner) logProcesses() {
	r.group.Sample()
	processes := r.group.Processes()
	const most = 40
	for _, p := range processes[:min(len(processes), most)] {
		doing := p.Activity()
		if r.group.Paused() && r.group.Usage().Cooling > 0 { // an idle task is paused for its heat too
			doing = "cooling, or held back by its CPU grant"
		} else if r.group.Paused() {
			doing = "held back by its CPU grant, so the task is busy"
		}
		r.log.Warn().Msgf("  %d %s: %s; %s of CPU, %s", p.PID, p.Name, doing, console.Duration(p.CPU.Seconds()), size.Format(p.Resident))
	}
	if len(processes) > most {
		r.log.Warn().Msgf("  and %d more", len(processes)-most)
	}
}
