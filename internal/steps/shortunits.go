package steps

import (
	"time"

	"allot/internal/proc"
)

const (
	// A queue is judged once this many units have ended, and only if it has at least twice as many.
	unitsToJudge = 10
	// Starting an interpreter and its libraries is a large part of a unit that is shorter than this.
	startupMatters = time.Second
	// The BOINC client looks at the task's processes this often. It takes the CPU time of those that came
	// and went in between for other programs' load.
	clientScansEvery = 10 * time.Second
)

// unitTimes measures how long the processes of a queue without persistent workers live.
type unitTimes struct {
	startedAt map[proc.Family]time.Duration
	total     time.Duration
	count     int
}

func (u *unitTimes) started(family proc.Family, now time.Duration) {
	if u.startedAt == nil {
		u.startedAt = map[proc.Family]time.Duration{}
	}
	u.startedAt[family] = now
}

// ended returns the mean time of the units that have succeeded, once there are enough to tell.
func (u *unitTimes) ended(exit proc.Exit, now time.Duration) (mean time.Duration, known bool) {
	startedAt, isUnit := u.startedAt[exit.Family]
	if delete(u.startedAt, exit.Family); !isUnit || !exit.OK() {
		return 0, false
	}
	u.total, u.count = u.total+now-startedAt, u.count+1
	return u.total / time.Duration(u.count), u.count >= unitsToJudge
}

// harmOfShortUnits says what is lost by starting a process for each unit of this length, or "".
func harmOfShortUnits(mean time.Duration, units int, underClient bool) string {
	switch {
	case units < 2*unitsToJudge:
	case underClient && mean < clientScansEvery:
		return `BOINC clients from 7.22 on can take such short processes for other programs' load, and suspend all work as "CPU is busy"`
	case mean < startupMatters:
		return "much of that may go to starting the program"
	}
	return ""
}

// timeUnit warns once in a run if a queue's units are too short for a process each.
func (a *activity) timeUnit(exit proc.Exit) {
	r := a.runner
	mean, known := a.unitTimes.ended(exit, r.clock().Running)
	if !known || a.step.WaitForChildren { // its units outlast their first processes
		return
	}
	harm := harmOfShortUnits(mean, a.follower.units.Total(), r.setting.Terms.Folders.Data != "")
	if harm != "" && r.repeats.shortUnits.Within(1) {
		r.log.Warn().Msgf("the units of %s take %v each, and %s; make them longer, or let each worker run many with persistent = true in [step.workers]",
			a.name, max(mean.Round(time.Millisecond), time.Millisecond), harm)
	}
}
