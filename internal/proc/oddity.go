package proc

// Oddity is something about a process that the task's log should tell, since it may hang or spoil the task.
type Oddity struct {
	Identity
	Name string
	Kind OddityKind
}

// OddityKind says what is odd.
type OddityKind int

// The kinds.
const (
	WantsTerminal   OddityKind = iota // it is stopped because its process group used the terminal from the background
	StoppedByOther                    // it has been stopped for a while, and not by us
	EchoesPauses                      // it stops itself after our pauses, so we continue it
	MissedExit                        // it echoes pauses, and one of them has hidden the end of its child from it
	LeavesOneCPU                      // it belongs to a task with very many threads, which we keep off one CPU
	PauseWasVisible                   // its parent or debugger may have taken our pause for an event
)
