package usage

import (
	"maps"
	"math"
	"slices"
	"time"

	"allot/cgroup"
	"allot/gpu"
	"allot/internal/job"
	"allot/internal/proc"
	"allot/internal/profile"
	"allot/internal/report"
	"allot/internal/state"
)

// Start describes a run of a step as it begins.
type Start struct {
	Step     *job.Step
	Fraction float64 // that earlier runs have done
	Outgrown state.Outgrown
}

// stepRun divides what one run of a step uses between its main program and its workers.
type stepRun struct {
	Start
	atStart   cgroup.Usage
	startedAt time.Time
	earlier   state.Seen // of the step's runs before this one
	workers   int        // now
	counts    workerCounts

	memory   memoryPeaks
	memoryAt time.Time // of the last reading that was taken in

	mainCPU, allCPU time.Duration // the main program's clock, and the whole step's at the same moment
	workerCPU       time.Duration // the most that was seen on a typical worker's clock
	cpuDueAt        time.Time

	lastLook cgroup.Usage
	inHolds  cgroup.Usage // the sum of those seconds in which the cap held the step

	gpuSamples, gpuUtilization float64 // a count and a sum
	gpuMemory                  uint64
}

// BeginStep starts to follow a run of a step.
func (m *Meter) BeginStep(start Start) {
	now := m.source.Usage()
	m.run = stepRun{Start: start, atStart: now, lastLook: now, startedAt: time.Now(), earlier: m.seen}
}

// ObserveStep takes in the group's latest figures. ofStep tells the step's processes from the daemons',
// and main is the family of its main program.
func (m *Meter) ObserveStep(workers int, ofStep proc.Scope, main proc.Family) {
	r := &m.run
	r.workers = workers
	r.counts.note(workers, usedBetween(r.atStart, m.source.Usage()))
	// Where Allot starts the workers, the main program's children belong to it. Otherwise they may be the workers.
	isMain := func(p proc.Info) bool {
		return main != proc.Unclaimed && p.Family == main && (r.Step.HasPool() || p.Leader)
	}
	r.noteCPU(m.source, ofStep, isMain)
	r.noteMemory(m.source, ofStep, isMain)
	m.seen = r.seen(m.source.Usage())
}

// NoteGPU takes in a sample of the task's card.
func (m *Meter) NoteGPU(reading gpu.Reading) {
	r := &m.run
	r.gpuSamples, r.gpuUtilization, r.gpuMemory = r.gpuSamples+1, r.gpuUtilization+reading.Utilization, max(r.gpuMemory, reading.Memory)
}

// StepOutgrew returns the sizes that the main program and one worker had reached when the step was killed
// for its memory. The workers were still growing unevenly, so later tasks do not learn from these.
func (m *Meter) StepOutgrew() (main, worker uint64) {
	killed := m.run
	m.seen.Memory = killed.earlier.Memory
	m.run = stepRun{} // or SecondsLeft would take a wait for memory for work on the step
	if killed.hasWorkerProcesses() || killed.memory.surplus > 0 {
		worker = killed.memory.worker
	}
	return killed.memory.leader, worker
}

// RestartStep notes that the step's work is done again from the start.
func (m *Meter) RestartStep() { m.seen.Seconds = 0 }

// Measurement is what a finished step was seen to use.
type Measurement struct {
	profile.Sample
	TooWide *report.Wide // nil unless the step was wider than its plan

	memory   state.Memory
	outgrown state.Outgrown

	planned, surplus int // workers; see SurplusWorkers
}

// FinishStep returns the step's measurement, and forgets the step.
func (m *Meter) FinishStep() Measurement {
	r := &m.run
	measured := Measurement{Sample: m.sample(), memory: m.seen.Memory, outgrown: r.Outgrown, planned: r.workers, surplus: r.memory.surplus}
	m.mostWorkers = max(m.mostWorkers, r.counts.most)
	m.seen, m.run = state.Seen{}, stepRun{}
	return measured
}

// sample is what the step in progress has been seen to use.
func (m *Meter) sample() profile.Sample {
	seen, r := m.seen, &m.run
	s := profile.Sample{
		Workers: seen.Averages.Workers, MainCPU: seen.Averages.MainCPU, WorkerCPU: seen.Averages.WorkerCPU,
		MainMemory: seen.Memory.Main, WorkerMemory: seen.Memory.Worker,
		GPUMemory: seen.GPUMemory, GPUUtilization: seen.Averages.GPUUtilization, Seconds: seen.Seconds,
	}
	if s.Workers == 0 && r.memory.surplus == 0 {
		s.UnseenWorkers = r.workers
	}
	if r.Step != nil && r.Fraction < 0.95 { // the time of a smaller remainder says too little about the whole
		s.Seconds = max(s.Seconds, thousandths(r.averages(m.source.Usage()).Seconds/(1-r.Fraction)))
	}
	// A shorter time gives no exact rate, and a few holds do not call for more CPUs.
	if r.inHolds.Running-r.inHolds.Held >= time.Second/2 && r.inHolds.Held >= (r.lastLook.Running-r.atStart.Running)/20 {
		s.BurstCPU = thousandths(cpusWhileFree(r.inHolds))
	}
	return s
}

// noteHolds adds the time since the last look to inHolds, if the cap held the step in it.
func (r *stepRun) noteHolds(now cgroup.Usage) {
	if used, sum := usedBetween(r.lastLook, now), &r.inHolds; used.Held > 0 {
		sum.CPU, sum.Running, sum.Held = sum.CPU+used.CPU, sum.Running+used.Running, sum.Held+used.Held
	}
	r.lastLook = now
}

func (r *stepRun) noteMemory(source Source, ofStep proc.Scope, isMain func(proc.Info) bool) {
	shares, at := source.Breakdown()
	if !at.After(r.startedAt) || at.Equal(r.memoryAt) {
		return
	}
	r.memoryAt = at
	var leader uint64
	var others []uint64
	families := map[proc.Family]uint64{}
	for _, share := range shares {
		switch {
		case !ofStep(share.Family):
		case isMain(share.Info):
			leader += share.Memory
		default:
			others = append(others, share.Memory)
			families[share.Family] += share.Memory
		}
	}
	if r.Step.HasPool() {
		r.memory.notePool(leader, slices.Collect(maps.Values(families)))
	} else {
		r.memory.noteOwnWorkers(leader, others, r.workers, r.isPacked())
	}
}

// noteCPU finds the main program's share of the CPU time. The share settles, so the gap between two
// readings is a tenth of the run's age.
func (r *stepRun) noteCPU(source Source, ofStep proc.Scope, isMain func(proc.Info) bool) {
	now := time.Now()
	if r.workers == 0 || now.Before(r.cpuDueAt) {
		return
	}
	r.cpuDueAt = now.Add(now.Sub(r.startedAt) / 10)
	var mainCPU, allCPU time.Duration
	var others []time.Duration
	for _, p := range source.Processes() {
		if !ofStep(p.Family) {
			continue
		}
		if allCPU += p.CPU; isMain(p) {
			mainCPU += p.CPU
		} else {
			others = append(others, p.CPU)
		}
	}
	planned := r.workers
	if r.isPacked() {
		planned-- // the main process is one of them
	}
	typical, _ := medianOfLargest(others, planned)
	r.workerCPU = max(r.workerCPU, typical)
	if allCPU > r.allCPU { // the sum falls as processes end
		r.mainCPU, r.allCPU = mainCPU, allCPU
	}
}

// seen combines this run's figures with those of earlier runs. The longest run gives the averages.
func (r *stepRun) seen(now cgroup.Usage) state.Seen {
	memory := r.memory
	if !r.hasWorkerProcesses() {
		memory.worker, memory.processes = 0, 0
	}
	seen := state.Seen{
		Memory:   larger(r.earlier.Memory, memory.split(r.workers)),
		Averages: r.averages(now), GPUMemory: max(r.earlier.GPUMemory, r.gpuMemory),
	}
	seen.Seconds = thousandths(r.earlier.Seconds + seen.Averages.Seconds)
	if r.earlier.Averages.Seconds > seen.Averages.Seconds {
		seen.Averages = r.earlier.Averages
	}
	return seen
}

func (r *stepRun) averages(now cgroup.Usage) state.Averages {
	used := usedBetween(r.atStart, now)
	cpus := cpusWhileFree(used)
	// The card is sampled during the pauses for heat too. Taken as it is, a hot card would seem to have room for more tasks.
	gpuUse := min(1, r.gpuUtilization/max(r.gpuSamples, 1)*slowdownByHeat(difference(r.atStart, now)))
	s := state.Averages{
		Seconds: thousandths(used.Running.Seconds()), Workers: r.seenWorkers(), MainCPU: thousandths(cpus),
		GPUUtilization: math.Round(100*gpuUse) / 100,
	}
	if s.Workers == 0 {
		return s
	}
	mainShare, sharers := 0.0, float64(s.Workers)
	if r.Step.IsQueue() { // its grant may have changed
		sharers = r.counts.mean()
	}
	if r.allCPU > 0 {
		mainShare = float64(r.mainCPU) / float64(r.allCPU)
	}
	if w := r.Step.Workers; w.Packed && w.Units > 0 {
		// The main process also does one worker's share of the units, so that much of its CPU is taken
		// off. If it is the only worker, the two cannot be told apart.
		sharers, mainShare = float64(w.Units), max(0, mainShare-(1-mainShare)/float64(max(r.workers-1, 1)))
		if r.workers == 1 {
			mainShare = 0
		}
	}
	s.MainCPU, s.WorkerCPU = thousandths(cpus*mainShare), thousandths(cpus*(1-mainShare)/sharers)
	return s
}

func thousandths(value float64) float64 { return math.Round(value*1000) / 1000 }
