package wrapper

// phase is where a task stands. Each has one method that does its work: see Task.advance.
type phase int

// The phases, in the order in which a task passes through them. It goes round admitting, waiting,
// between and running, and any phase before stopping can lead straight there.
const (
	locking   phase = iota // taking the folder, and restoring the state
	probing                // asking the driver for the host's cards
	admitting              // asking whether the plan may run
	waiting                // for memory, in this process; or for the volunteer to correct a mistake
	between                // letting the state reach the disk, and then choosing what runs next
	running                // a step or a helper, or the daemons as they end
	stopping               // the run has its ending, and programs may still save
	closing                // no process is left; delivering the last output, and finding out whether the disk is to blame
	sending                // the last trickles and uploads, and then the last state
	recording              // the report and the page
	reporting              // the log's last lines and the last status
	telling                // the file that tells the client how the run ended
	exited
)

func (p phase) String() string {
	return [...]string{
		"locking", "probing", "admitting", "waiting", "between", "running",
		"stopping", "closing", "sending", "recording", "reporting", "telling", "exited",
	}[p]
}

// holdsLimits reports whether the task can have processes, so that its grant must be followed and enforced.
func (p phase) holdsLimits() bool { return p >= admitting && p <= stopping }

// runsPrograms reports whether the task has been admitted and is doing its work.
func (p phase) runsPrograms() bool { return p == between || p == running }

// hasEnding reports whether it is settled that the run ends.
func (p phase) hasEnding() bool { return p >= stopping }
