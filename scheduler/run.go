package scheduler

import (
	"syscall"
	"time"

	"allot/internal/proc"
)

type phase int

const (
	working   phase = iota
	settling        // there is a verdict, but a signal to Allot can still change it to Interrupted
	lingering       // the step has finished, and what it left running may still end by itself
	saving          // the main programs have had SIGTERM
	clearing        // all other processes have had SIGTERM too
	killing
	over
)

const (
	// How long the other processes get to end once the main programs are gone, or their grace is over.
	afterGrace = 2 * time.Second
	// A step that has reached its time limit gets at most this long to save.
	graceAtTimeLimit = 10 * time.Second
	// Helpers such as "tee" end by themselves just after their program, and must not be cut short. They get this much
	// time in which they can run, which under a CPU cap or on a busy host takes up to longestLinger.
	leftoversMayEndWithin = 250 * time.Millisecond
	longestLinger         = time.Minute
	// A process that SIGKILL does not end in this time is stuck in the kernel.
	killPatience = 5 * time.Second
	// A family's last process may not be our child, so that no SIGCHLD tells of its end.
	recountEvery = 50 * time.Millisecond
	idle         = time.Hour
)

// Run is one run of a step.
type Run struct {
	Config
	processes Processes
	shape     shape
	running   map[proc.Family]*started

	phase              phase
	deadline, graceEnd time.Duration // on the Running clock
	noSIGTERMUntil     time.Duration // on the Running clock
	askedToSave        bool          // the main programs have had SIGTERM
	began, progressed  time.Duration // on the Work clock
	lingerEnd          time.Duration // on the Work clock
	lost               time.Duration // Running less Work, at the last Advance
	hurried            bool          // Interrupt was called: somebody waits for the end by the real clock
	verdict            Verdict
	failure            Failure
}

type started struct {
	role    Role
	program Program
	at      time.Duration
}

// shape is what differs between a main program and a queue.
type shape interface {
	// advance starts what is due, decides if the step is over, and says how long it can wait.
	advance(r *Run, now Clock) time.Duration
	exited(r *Run, s *started, exit proc.Exit, now Clock)
	// signalled marks as unfinished the work that ended just before Allot got a signal, which may have caused that end.
	signalled(r *Run, now Clock)
	// settleLater extends the time in which a signal can still mark ended work as unfinished.
	settleLater(by time.Duration)
}

// New prepares a run. Advance starts it.
func New(config Config, processes Processes, now Clock) *Run {
	r := &Run{Config: config, processes: processes, running: map[proc.Family]*started{}, began: now.Work, progressed: now.Work}
	if limit := config.Step.TimeLimit; r.Spent >= limit { // the last run was killed while it saved, so this one gets time to save
		r.Spent = max(0, limit-time.Minute)
	}
	if config.Step.IsQueue() {
		q := &queue{attempts: map[int]int{}, toSweepNext: map[proc.Family]bool{}}
		if r.shape = q; config.Feeder != nil {
			r.shape = &persistentQueue{queue: q}
		}
	} else {
		r.shape = newProgram(config)
	}
	return r
}

// Clear returns a run that only ends the processes in scope, as the end of a step does.
func Clear(scope proc.Scope, processes Processes, now Clock) *Run {
	r := &Run{Config: Config{Scope: scope}, processes: processes}
	r.stop(Finished, 0, now)
	return r
}

// Outcome returns the verdict, once no process of the step is left.
func (r *Run) Outcome() (verdict Verdict, failure Failure, ended bool) {
	return r.verdict, r.failure, r.phase == over
}

// Lingers reports whether the step has finished, and waits for what it left running to end by itself.
func (r *Run) Lingers() bool { return r.phase == lingering }

// Resize changes how many units a queue runs at a time, to at least 1. The queue grows at the next Advance,
// and shrinks as its units end. Any other step keeps the workers that it began with.
func (r *Run) Resize(workers int) {
	if r.Step != nil && r.Step.IsQueue() {
		r.Workers = max(1, workers)
	}
}

// Exited takes the end of a process, and reports whether it was this step's.
func (r *Run) Exited(exit proc.Exit, now Clock) bool {
	s, ok := r.running[exit.Family]
	delete(r.running, exit.Family)
	if ok && r.phase <= settling {
		r.shape.exited(r, s, exit, now)
	}
	return ok
}

// Overslept tells the run of time in which its caller could not receive signals. A signal may have arrived meanwhile
// and still be waiting, so that time does not count toward the wait in settleTime.
func (r *Run) Overslept(by time.Duration) {
	if r.phase == settling {
		r.deadline += by
	}
	if r.phase <= settling {
		r.shape.settleLater(by)
	}
}

// Advance does what is due, and says how long it can wait.
func (r *Run) Advance(now Clock) time.Duration {
	lost := now.Running - now.Work
	// What a program saves at its time limit is the step's result, so only time in which it can run counts against its grace.
	if r.phase == saving && r.verdict == TimedOut && !r.hurried {
		r.deadline, r.graceEnd = r.deadline+lost-r.lost, r.graceEnd+lost-r.lost
	}
	r.lost = lost
	for {
		before := r.phase
		if wait := r.act(now); r.phase == before {
			return wait
		}
	}
}

func (r *Run) act(now Clock) time.Duration {
	left := r.deadline - now.Running
	switch r.phase {
	case working:
		if wait := r.watchTime(now); r.phase == working {
			return min(wait, r.shape.advance(r, now))
		}
	case settling:
		if left > 0 {
			return left
		}
		if r.verdict == Finished {
			r.phase, r.deadline, r.lingerEnd = lingering, now.Running+longestLinger, now.Work+leftoversMayEndWithin
		} else {
			r.stop(r.verdict, r.graceAfterVerdict(), now)
		}
	case lingering:
		if left > 0 && now.Work < r.lingerEnd && r.processes.Count(r.withoutServers) > 0 {
			return recountEvery
		}
		r.stop(r.verdict, 0, now)
	case saving:
		if delay := r.noSIGTERMUntil - now.Running; delay > 0 && r.processes.Count(r.Scope) > 0 {
			return min(delay, recountEvery)
		}
		r.askToSave()
		if left > 0 && r.mainProgramsRun() {
			return left
		}
		r.phase, r.deadline = clearing, max(r.graceEnd, now.Running)+afterGrace
		r.processes.TerminateRest(r.Scope)
	case clearing, killing:
		return r.awaitEmpty(left, now)
	}
	return idle
}

func (r *Run) mainProgramsRun() bool {
	for _, s := range r.running {
		if s.role.Kind != Server {
			return true
		}
	}
	return false
}

func (r *Run) start(role Role, now Clock) (*started, error) {
	program, err := r.processes.Start(role)
	if err != nil {
		return nil, err
	}
	s := &started{role, program, now.Running}
	r.running[program.Family()] = s
	return s, nil
}

func (r *Run) decide(verdict Verdict, failure Failure, settle time.Duration, now Clock) {
	r.verdict, r.failure, r.phase, r.deadline = verdict, failure, settling, now.Running+settle
}

// settleTime says how long to wait after an exit, in case Allot too gets a stop signal. At shutdown every
// process is signalled at once, and a program may save and exit 0 before Allot's signal arrives. After a
// clean exit the wait grows with the time that the program ran, so that short steps follow each other quickly.
func settleTime(exit proc.Exit, ran time.Duration) time.Duration {
	switch syscall.Signal(exit.ShellStatus() - 128) {
	case syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP:
		return time.Second
	}
	const longest = 250 * time.Millisecond
	switch {
	case !exit.OK():
		return longest
	case exit.Heeds:
		return min(ran/4, longest)
	}
	return min(time.Millisecond/2+ran/1000, longest) // it may have set up a handler since it was looked at
}
