// Package scheduler runs one step and its workers: it turns exits and deadlines into next actions.
// It keeps no clock and makes no system call, so its tests run in no time.
package scheduler

import (
	"time"

	"allot/internal/job"
	"allot/internal/proc"
)

// Role is what a program is started as.
type Role struct {
	Kind                RoleKind
	Worker, Unit, Units int
}

// RoleKind tells a step's programs apart.
type RoleKind int

// The kinds of role.
const (
	Main RoleKind = iota
	Server
	QueueUnit
)

// Program is a process that was started.
type Program interface {
	Family() proc.Family
}

// Processes starts, signals and counts the step's processes.
type Processes interface {
	Start(Role) (Program, error)
	Paused() bool // nothing may start now
	Terminate(proc.Family)
	TerminateRest(proc.Scope)
	Kill(proc.Scope)
	Count(proc.Scope) int
	// Retrying reports that a program has failed, and will run again after the delay.
	Retrying(Failure, time.Duration)
	// Stalled comes before the processes are stopped, so that they can be looked at.
	Stalled()
}

// Clock is the time since the task started, with no suspensions.
type Clock struct {
	Running time.Duration
	Work    time.Duration // also without the time that the CPU limit, or other programs on the host, took away
}

// Verdict is how a step ended.
type Verdict int

// The verdicts.
const (
	Undecided Verdict = iota
	Finished
	TimedOut // counts as finished
	Failed
	Stalled
	Interrupted
)

// Failure is what made a program fail.
type Failure struct {
	Role     Role
	Program  Program // nil if it did not start
	Exit     proc.Exit
	Err      error // if it did not start, its end could not be recorded, or a persistent worker's answer failed it
	Attempts int
}

// Config describes one run of a step.
type Config struct {
	Step    *job.Step
	Workers int
	Grace   time.Duration
	Scope   proc.Scope    // the step's processes: all but the daemons'
	Units   UnitLog       // for a queue
	Feeder  Feeder        // for a queue of persistent workers
	Spent   time.Duration // of the time limit, by earlier runs
	Trusted bool          // the main program exits 0 only with its work done, never in answer to a signal
	// GiveUp, unless nil, takes a queue's unit that has no retries left. If it returns true, it has made
	// the unit count as done in Units, and the step goes on.
	GiveUp func(Failure) bool
}
