// Package timeline records what a task used and did, over all its runs, in a bounded space.
package timeline

import (
	"slices"
	"time"

	"allot/internal/report"
)

const (
	mostHistory = 400
	mostRecent  = 600
	// Samples come about once a second, so this joins only the short ones at the end of a step.
	finestSpan = 1.2
	// Over less running time than this, in seconds, a rate of CPU use is mostly the clocks' error.
	shortestRate = 0.2
	// Less than this, in seconds, is the delay between reading two clocks.
	clockError  = 0.02
	longestName = 200
)

// Timeline is one task's record.
type Timeline struct {
	Job string // the job's digest
	Now Status

	History []Point // the whole task, as coarse as it must be
	Recent  []Point // the last samples, unmerged
	span    float64 // up to which the points of History are merged, in seconds

	last, rateBase Sample
	rate           float64
	restarted      bool
}

// Status is the task when it was last seen.
type Status struct {
	At     time.Time     `json:"at"`
	Name   string        `json:"name"`
	Report report.Report `json:"report"` // with no EndReason while a run lasts

	Paused      bool      `json:"paused,omitempty"`
	WaitsFor    string    `json:"waits_for,omitempty"`
	SecondsLeft *float64  `json:"seconds_left,omitempty"`
	Deadline    time.Time `json:"deadline,omitzero"`
	FullCredit  float64   `json:"full_credit,omitempty"`
	RecentCPUs  *float64  `json:"recent_cpus,omitempty"`
	Celsius     float64   `json:"celsius,omitempty"`
	HeldBack    string    `json:"held_back,omitempty"` // as the log words it

	AppConfig string   `json:"app_config,omitempty"`
	Reasons   []string `json:"reasons,omitempty"` // for AppConfig
}

// Sample is the task at one moment. Its durations count from the start of this run.
type Sample struct {
	At                          time.Time
	CPU, Running, Held, Cooling time.Duration
	Waiting                     bool // for memory, from now until the next sample

	Memory, MemoryLimit   uint64
	Grant, GPU, Progress  float64
	Celsius, LimitCelsius float64
	Workers               int
	Step                  string
}

// Begin starts a run, and accounts for the time since the last one.
func (t *Timeline) Begin(at time.Time) {
	t.last, t.rateBase, t.rate = Sample{At: at}, Sample{}, 0
	if len(t.History) == 0 {
		return
	}
	// Coming back only to wait again is no restart of the work.
	t.restarted = Total(t.History).Running > 0
	gap := Point{End: unix(at), Stopped: unix(at) - t.History[len(t.History)-1].End}
	if t.Now.Report.EndReason == report.Waiting {
		gap.Waiting, gap.Stopped = gap.Stopped, 0
	}
	t.add(gap)
}

// Add records the time since the last sample.
func (t *Timeline) Add(s Sample) {
	before, seconds := t.last, s.At.Sub(t.last.At).Seconds()
	if s.Memory == 0 && s.Step == before.Step { // its programs have just ended
		s.Memory = before.Memory
	}
	t.last = s
	p := Point{End: unix(s.At)}
	switch running := (s.Running - before.Running).Seconds(); {
	case before.Waiting || (s.Waiting && before.Running == 0):
		p.Waiting, t.rateBase = seconds, s
	case running <= 0:
		p.Paused = seconds
	default:
		// Allot's own start-up comes before the running clock starts, and is no pause.
		if p.Running = seconds; before.Running > 0 && seconds-running > clockError {
			p.Running, p.Paused = running, seconds-running
		}
		p.Held = max(0, min((s.Held-before.Held).Seconds(), p.Running))
		p.Cooling = max(0, min((s.Cooling-before.Cooling).Seconds(), p.Held))
		p.Celsius, p.LimitCelsius = steady(s.Celsius), s.LimitCelsius
		cpus := t.cpuRate(s)
		if p.Running-running > clockError { // nothing ran during a slow start-up
			cpus *= running / p.Running
		}
		p.CPUs, p.MemoryMB, p.GPU = steady(cpus), steady(megabytes(s.Memory)), steady(s.GPU)
		p.Grant, p.LimitMB, p.Workers, p.Progress = s.Grant, megabytes(s.MemoryLimit), float64(s.Workers), s.Progress
		p.Step = s.Step[:min(len(s.Step), longestName)]
		if t.restarted {
			p.Restarts, t.restarted = 1, false
		}
	}
	t.add(p)
}

// cpuRate leaves out paused time, so that a task which the client throttles still shows its phases.
func (t *Timeline) cpuRate(s Sample) float64 {
	running := (s.Running - t.rateBase.Running).Seconds()
	if running >= shortestRate || t.rateBase.Running == 0 {
		t.rate = max(0, (s.CPU-t.rateBase.CPU).Seconds()/running)
	}
	if running >= shortestRate {
		t.rateBase = s
	}
	return t.rate
}

func (t *Timeline) add(p Point) {
	if p.Seconds() <= 0 {
		return
	}
	t.span = max(t.span, finestSpan)
	t.Recent, t.History = extend(t.Recent, p, finestSpan), extend(t.History, p, t.span)
	t.bound()
}

func (t *Timeline) bound() {
	t.Recent = t.Recent[max(0, len(t.Recent)-mostRecent):]
	for len(t.History) > mostHistory {
		t.span = 2 * max(t.span, finestSpan)
		merged := t.History[:0]
		for _, p := range t.History {
			merged = extend(merged, p, t.span)
		}
		t.History = merged
	}
}

// RecentIsAll reports whether Recent still reaches back to the task's start.
func (t *Timeline) RecentIsAll() bool { return len(t.Recent) < mostRecent }

// Clone returns a copy that later samples do not change.
func (t *Timeline) Clone() *Timeline {
	clone := *t
	clone.History, clone.Recent = slices.Clone(t.History), slices.Clone(t.Recent)
	return &clone
}

func unix(at time.Time) float64 { return float64(at.UnixMilli()) / 1000 }

func megabytes(bytes uint64) float64 { return float64((bytes+50_000)/100_000) / 10 }
