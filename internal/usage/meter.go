package usage

import (
	"time"

	"github.com/rs/zerolog"

	"allot/cgroup"
	"allot/internal/proc"
	"allot/internal/profile"
	"allot/internal/state"
	"allot/internal/status"
)

// Source is the group that measures the task.
type Source interface {
	Usage() cgroup.Usage
	Breakdown() ([]cgroup.Share, time.Time)
	Processes() []proc.Info
}

// Meter adds what this run uses to what the task's earlier runs used, and measures the step in progress.
type Meter struct {
	source Source
	log    zerolog.Logger

	earlier       totals // of the runs before this one
	checkpointCPU float64
	mostWorkers   int        // of the finished steps
	seen          state.Seen // of the step in progress, over all of its runs
	run           stepRun    // the latest of those runs
	pace          pace
	grant         grantRecord

	warnedOfDeadline, warnedOfCap, warnedOfWidth bool
	capCheckedAt                                 time.Duration // on the running clock
}

type totals struct {
	cpu, wall, held float64
	peakMemory      uint64
	meanGrant       float64
}

// NewMeter returns a meter with no earlier runs.
func NewMeter(source Source, log zerolog.Logger) *Meter { return &Meter{source: source, log: log} }

// Restore takes the meter's part of a saved state.
func (m *Meter) Restore(saved state.State) {
	m.earlier = totals{saved.CPU, saved.Wall, saved.Held, saved.PeakMemory, saved.MeanGrant}
	m.checkpointCPU, m.seen, m.pace = saved.CheckpointCPU, saved.Step.Seen, pace{start: saved.Progress}
	m.mostWorkers = saved.Workers
}

// SaveTo fills in the meter's part of the state.
func (m *Meter) SaveTo(now *state.State) {
	used, earlier := m.source.Usage(), m.earlier
	now.CPU, now.Wall = earlier.cpu+used.CPU.Seconds(), earlier.wall+used.Running.Seconds()
	now.Held, now.PeakMemory = earlier.held+used.Held.Seconds(), max(earlier.peakMemory, used.PeakMemory)
	now.CheckpointCPU, now.Step.Seen, now.MeanGrant = m.checkpointCPU, m.seen, m.meanGrant(used)
	now.Workers = m.mostWorkers
}

// Use returns the measurements behind the advice and the task's current figures. profiled comes from
// History.WithThisTask.
func (m *Meter) Use(profiled []profile.Step) status.Use {
	return status.Use{
		UnderGrant: difference(m.grant.since, m.source.Usage()), RecentCPUs: m.grant.recentCPUs(), Profile: profiled,
		Step: m.run.Step, MostWorkers: m.run.counts.most, Sample: m.sample(), Settled: m.seen.Averages.Seconds >= rateSettles.Seconds(),
	}
}

// Checkpointed notes that all CPU time up to the last sample went into work that is saved.
func (m *Meter) Checkpointed() { m.checkpointCPU = m.earlier.cpu + m.source.Usage().CPU.Seconds() }

const (
	// Before these times, a pace or a CPU rate is mostly a program's start-up.
	paceSettlesSeconds = 5
	rateSettles        = 10 * time.Second
)

// Warn logs each of three warnings at most once: the task will miss its deadline; its grant holds it back; a step
// keeps more threads busy than planned.
func (m *Meter) Warn(now status.Snapshot) {
	if !m.warnedOfDeadline && now.Activity.Step != nil && m.pace.seconds() >= paceSettlesSeconds {
		m.warnedOfDeadline = m.warn("", now.DeadlineWarning(time.Now()))
	}
	// In a job of short steps, no step runs for long enough to have a steady rate. Such a job is judged by the steps
	// that it has finished.
	canTell := now.Use.Settled || now.Usage.Running > time.Minute
	if !m.warnedOfWidth && canTell && now.Wide() != nil {
		m.warnedOfWidth, m.warnedOfCap = m.warn("the task is ", now.HeldBack()), true
	}
	if !m.warnedOfCap && canTell && now.Usage.Running-m.capCheckedAt >= rateSettles { // advice plans the whole job, so it is not made each second
		m.capCheckedAt = now.Usage.Running
		m.warnedOfCap = now.WantedCPUs() > 0 && m.warn("the task is ", now.HeldBack())
	}
}

func (m *Meter) warn(start, warning string) (warned bool) {
	if warning != "" {
		m.log.Warn().Msg(start + warning)
	}
	return warning != ""
}
