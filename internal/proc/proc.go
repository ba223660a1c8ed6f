// Package proc starts, reaps, identifies and signals processes. No other package does.
package proc

import (
	"os"
	"syscall"
	"time"
)

// MarkVariable holds "<mark>.<family>" in every program's environment. It tells whose a process
// is after it has left its parent and its process group.
const MarkVariable = "ALLOT_TASK"

// Spec describes a process to start.
type Spec struct {
	Path                  string
	Args, Env             []string
	Dir                   string
	Stdin, Stdout, Stderr *os.File
	Nice                  *int // nil keeps our own
	Idle                  bool // run it only when no other program wants the CPU

	Share     CPUShare // the zero value lets it count every CPU
	PinTo     []int    // the CPUs that it is born on; empty for all of ours
	OwnMounts bool     // it may mount what only it and its descendants see

	OwnUser   bool       // with OwnMounts: it is a helper with all rights in a user namespace of its own
	Enclosure *Enclosure // nil for none. With one, Dir must be set.

	Stop StopRule // Windows ignores it

	// Only Windows, which has neither argument lists nor signals, uses these.
	CommandLine string // if set, it follows Args[0] as it stands, in place of the other Args
	Scratch     string // the folder for the program's stop file
}

// Enclosure is what a program is born into. It has no capabilities there, and can gain none.
type Enclosure struct {
	Namespaces []*os.File // to join, the user namespace first
	Rules      *os.File   // a Landlock ruleset, or nil
}

// StopRule says how a program is asked to save and exit. With the zero value it gets SIGTERM.
type StopRule struct {
	Signal       string // such as "USR1"
	Launcher     bool   // the processes that it has started get the signal first
	ChildrenWork bool   // once it has ended, the processes that it has left get the signal
}

// CPUShare is a program's part of the CPUs that its step uses.
type CPUShare struct {
	Step         int
	Of           int // how many CPUs the step uses
	First, Count int // the program is pinned to Count of those, from the one at index First on
	Unlisted     int // how many of the program's CPUs are left out of its view of /proc and /sys
}

// Family is a process that we started, with all that descend from it.
type Family int

// Unclaimed is the family of orphans whose origin cannot be told.
const Unclaimed Family = 0

// Scope selects families.
type Scope func(Family) bool

// Everyone selects all processes of the task.
func Everyone(Family) bool { return true }

// Only selects one family.
func Only(family Family) Scope { return func(f Family) bool { return f == family } }

// Exit is the end of a process that we started.
type Exit struct {
	Family Family
	Code   int
	Signal syscall.Signal // 0 if it exited by itself
	// Heeds is true if the process was seen to catch, block or ignore SIGTERM. Such a process may
	// answer a SIGTERM with any exit code, even 0.
	Heeds bool
}

// OK reports whether the process exited with status 0.
func (e Exit) OK() bool { return e.Code == 0 && e.Signal == 0 }

// ShellStatus is the exit status as a shell reports it.
func (e Exit) ShellStatus() int {
	if e.Signal != 0 {
		return 128 + int(e.Signal)
	}
	return e.Code
}

func (e Exit) String() string {
	if e.Forbidden() {
		return "was killed by SIGSYS, as this host's seccomp filter forbids one of its system calls"
	}
	if e.Signal != 0 {
		return "was killed by " + SignalName(e.Signal)
	}
	return "exited with code " + codeName(e.Code)
}

// Notice is a signal, by what it means to a task.
type Notice int

// The notices.
const (
	ChildChanged Notice = iota
	StopAsked
	PauseAsked
	ResumeAsked
	Irrelevant
)

// Identity tells a process from a later one with the same pid.
type Identity struct {
	PID   int    `json:"pid"`
	Start uint64 `json:"start"`
}

// Info is what one process was doing when it was last looked at.
type Info struct {
	Identity
	Family   Family
	Leader   bool // we started it ourselves
	Name     string
	CPU      time.Duration // its own, without its children's
	Resident uint64
	Faults   uint64 // minor page faults so far; 0 on Windows
}

// relayedSIGTERM lets the inner process tell the guard's SIGTERM from one that was sent to everybody.
const relayedSIGTERM = syscall.Signal(50)

// Origin returns a signal from Listen as it was first sent, and whether it was a SIGTERM sent
// straight to this process and not relayed by the guard.
func Origin(sig os.Signal) (original syscall.Signal, direct bool) {
	if sig == relayedSIGTERM {
		return syscall.SIGTERM, false
	}
	return sig.(syscall.Signal), sig == syscall.SIGTERM
}
