package usage

import (
	"math"
	"time"

	"allot/cgroup"
	"allot/internal/proc"
	"allot/internal/state"
	"allot/internal/status"
)

const (
	// A look at the threads is two readings, between which the task has run this long, and has been free of
	// its cap for long enough that the lag of the kernel's clocks does not matter.
	shortestLook, shortestFreeTime = 3 * time.Second / 4, 50 * time.Millisecond
	// The rest between two looks is a quarter of the run's age, within these bounds.
	longestRest, restPerThread = time.Minute, 10 * time.Millisecond
)

// ThreadSource is the group whose threads a WidthWatch reads.
type ThreadSource interface {
	Usage() cgroup.Usage
	Processes() []proc.Info
	ThreadCount() int
	ReadThreads() cgroup.ThreadReading
}

// WidthWatch notices a step that is "too wide": it keeps more threads busy than its plan gives it, and is held back as
// a result. Reading threads is costly, so the watch looks at them for about a second now and then. It assumes that
// what it sees was true for all the time since its last look.
type WidthWatch struct {
	source ThreadSource

	step    state.Width // of the step in progress, over all of its runs
	widest  state.Width // of the finished step that was too wide for the longest
	began   time.Duration
	judged  cgroup.Usage  // the time up to here is counted in step
	restsTo time.Duration // like began, on the running clock
	opening *stepReading  // the first reading of the look that is under way, if one is
}

// NewWidthWatch returns a watch with no earlier runs.
func NewWidthWatch(source ThreadSource) *WidthWatch { return &WidthWatch{source: source} }

// Restore takes the watch's part of a saved state.
func (w *WidthWatch) Restore(saved state.State) {
	w.step, w.widest = saved.Step.Width, saved.WidestStep
}

// SaveTo fills in the watch's part of the state.
func (w *WidthWatch) SaveTo(now *state.State) { now.Step.Width, now.WidestStep = w.step, w.widest }

// BeginStep starts to follow a run of the step that is about to start. limited says that its programs count
// only their planned CPUs.
func (w *WidthWatch) BeginStep(now status.Snapshot, index int, limited bool) {
	fresh := state.Width{Step: index, Planned: plannedThreads(now, index), Grant: now.Plan.CPUs, CountLimited: limited}
	if s := w.step; s.Step != index || s.Planned != fresh.Planned || s.Grant != fresh.Grant || s.CountLimited != limited {
		w.step = fresh
	}
	w.judged = w.source.Usage()
	w.began, w.restsTo = w.judged.Running, 0
	// None of the step's threads exists yet, so the first look needs no first reading.
	daemonCPU := cpuOutside(func(proc.Family) bool { return false }, w.source.Processes())
	w.opening = &stepReading{Usage: w.judged, daemonCPU: daemonCPU, threads: map[int]proc.Thread{}}
}

// plannedThreads is how many threads the plan gives a step's main program and workers together.
func plannedThreads(now status.Snapshot, index int) int {
	planned := now.Plan.Steps[index]
	if now.Job.Steps[index].IsQueue() {
		return max(1, planned.Workers) * planned.WorkerThreads
	}
	return planned.Threads + planned.Workers*planned.WorkerThreads
}

// Look goes on with watching the running step. Call it about once a second. ofStep leaves out the daemons.
func (w *WidthWatch) Look(now status.Snapshot, ofStep proc.Scope) {
	if now.Activity.Step == nil || now.Suspended || now.Ending != nil {
		return
	}
	w.followPlan(now)
	used := w.source.Usage()
	switch {
	case used.Running < w.restsTo || (w.opening != nil && !isLongEnough(usedBetween(w.opening.Usage, used))):
	case !w.mayBeWide(used):
		w.count(used, 0)
		w.opening = nil
	case w.opening == nil:
		w.opening = readStep(w.source, ofStep)
	default:
		w.endLook(readStep(w.source, ofStep))
	}
}

// followPlan starts the count afresh under a new grant. What is running keeps the threads that it was given.
func (w *WidthWatch) followPlan(now status.Snapshot) {
	s := &w.step
	if now.Activity.Step.IsQueue() {
		s.Planned = max(s.Planned, plannedThreads(now, s.Step))
	}
	if now.Plan.CPUs != s.Grant {
		*s = state.Width{Step: s.Step, Planned: s.Planned, Grant: now.Plan.CPUs, CountLimited: s.CountLimited}
		w.judged, w.opening = w.source.Usage(), nil
		w.began, w.restsTo = w.judged.Running, 0
	}
}

func isLongEnough(look cgroup.Usage) bool {
	return look.Running >= shortestLook && look.Running-look.Held >= shortestFreeTime
}

// mayBeWide uses only figures that cost nothing to read. A step that uses under a quarter of its grant is idle, or
// other programs have taken the CPUs. In that case even threads with little to do wait for a CPU, and would seem busy.
func (w *WidthWatch) mayBeWide(now cgroup.Usage) bool {
	used := usedBetween(w.judged, now)
	usedItsGrant := used.CPU.Seconds() >= w.step.Grant*used.Running.Seconds()/4
	paysForABurst := used.Held > used.Running/2
	return w.source.ThreadCount() > w.step.Planned && (usedItsGrant || paysForABurst)
}

func (w *WidthWatch) endLook(closing *stepReading) {
	busy, cpus := busyBetween(w.opening, closing)
	planned := float64(w.step.Planned)
	// The plan rounds a grant of 1.5 down to one thread. A step that uses all of it with two would lose by having one.
	if cpus > 1.1*planned {
		planned = max(planned, math.Ceil(w.step.Grant))
	}
	// The different programs of a pipeline do not become fewer when they count fewer CPUs.
	ofOneProgram := busy * busiestProgramsShare(w.opening, closing)
	// Half a thread too many may be a helper's, and threads that get most of what they want are not held back.
	if ofOneProgram < max(planned+0.5, 1.25*planned) || cpus > 0.8*busy {
		busy = 0
	}
	w.count(closing.Usage, busy)
	rest := max(min((closing.Running-w.began)/4, longestRest), time.Duration(w.source.ThreadCount())*restPerThread)
	if w.opening = closing; rest > time.Second {
		w.opening, w.restsTo = nil, closing.Running+rest
	}
}

// count adds the time since the last count. busy is 0 unless the step was too wide in that time.
func (w *WidthWatch) count(now cgroup.Usage, busy float64) {
	s, seconds := &w.step, (now.Running - w.judged.Running).Seconds()
	if busy > 0 {
		s.Busy = thousandths((s.Busy*s.WideSeconds + busy*seconds) / (s.WideSeconds + seconds))
		s.WideSeconds = thousandths(s.WideSeconds + seconds)
	}
	s.Seconds, w.judged = thousandths(s.Seconds+seconds), now
}

// FinishStep returns what was seen of the step. The watch remembers only the step that was too wide for the longest
// time.
func (w *WidthWatch) FinishStep() state.Width {
	finished := w.step
	if finished.TooWide() && finished.WideSeconds > w.widest.WideSeconds {
		w.widest = finished
	}
	w.step = state.Width{}
	return finished
}
