// Package profile remembers what earlier tasks of the same app really used on this host.
package profile

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	"allot/internal/job"
)

const (
	version = 1
	// Enough for a median that one odd task does not move, and few enough to follow a change.
	keptSamples = 7
)

// Profile is the history of one app version running one shape of job.
type Profile struct {
	Version    int       `json:"version"`
	App        string    `json:"app"` // standalone, the job's file
	AppVersion int       `json:"app_version"`
	PlanClass  string    `json:"plan_class,omitempty"`
	Shape      string    `json:"shape"`
	UsesGPU    bool      `json:"uses_gpu"`
	GPUUsage   float64   `json:"gpu_usage,omitempty"` // as the client granted it
	Updated    time.Time `json:"updated"`
	Steps      []Step    `json:"steps"` // one for each of the job's
}

// Step is the history of one step.
type Step struct {
	Name string `json:"name"`
	// FullWorkers is how many workers, or units if they are packed, the full job has; 0 with no bound.
	FullWorkers int  `json:"full_workers,omitempty"`
	Packed      bool `json:"packed,omitempty"`
	// DeclaredCPU is what the job says that one worker uses.
	DeclaredCPU float64  `json:"declared_worker_cpu,omitempty"`
	Samples     []Sample `json:"samples"`
	// Unfinished stands in for samples until there is one.
	Unfinished *Unfinished `json:"unfinished,omitempty"`
}

// Sample is what one task's step used. CPU is an average over the time that it was not held back.
type Sample struct {
	Workers        int     `json:"workers"` // that were seen
	MainCPU        float64 `json:"main_cpu"`
	WorkerCPU      float64 `json:"worker_cpu"` // of one worker, or one unit if they are packed
	MainMemory     uint64  `json:"main_memory_bytes"`
	WorkerMemory   uint64  `json:"worker_memory_bytes"`
	GPUMemory      uint64  `json:"gpu_memory_bytes"`
	GPUUtilization float64 `json:"gpu_utilization"` // 0 to 1
	Seconds        float64 `json:"seconds"`
	// BurstCPU is the whole step's average over only those seconds in which the cap held it; 0 if there were few.
	BurstCPU float64 `json:"burst_cpu,omitempty"`
	// UnseenWorkers were planned but not seen as processes. If they are threads, their use is part of MainCPU.
	UnseenWorkers int `json:"unseen_workers,omitempty"`
}

// With returns the history as it is after one more sample.
func (s Step) With(sample Sample) Step {
	s.Samples = append(slices.Clip(s.Samples[max(0, len(s.Samples)+1-keptSamples):]), sample)
	s.Unfinished = nil
	return s
}

// Typical returns the median of each figure; of two middle ones the larger, as too little costs more.
func (s Step) Typical() Sample {
	heldBack := slices.DeleteFunc(slices.Clone(s.Samples), func(s Sample) bool { return s.BurstCPU == 0 })
	return Sample{
		BurstCPU:       median(heldBack, func(s Sample) float64 { return s.BurstCPU }),
		Workers:        median(s.Samples, func(s Sample) int { return s.Workers }),
		UnseenWorkers:  median(s.Samples, func(s Sample) int { return s.UnseenWorkers }),
		MainCPU:        median(s.Samples, func(s Sample) float64 { return s.MainCPU }),
		WorkerCPU:      median(s.Samples, func(s Sample) float64 { return s.WorkerCPU }),
		MainMemory:     median(s.Samples, func(s Sample) uint64 { return s.MainMemory }),
		WorkerMemory:   median(s.Samples, func(s Sample) uint64 { return s.WorkerMemory }),
		GPUMemory:      median(s.Samples, func(s Sample) uint64 { return s.GPUMemory }),
		GPUUtilization: median(s.Samples, func(s Sample) float64 { return s.GPUUtilization }),
		Seconds:        median(s.Samples, func(s Sample) float64 { return s.Seconds }),
	}
}

func median[T int | uint64 | float64](samples []Sample, figure func(Sample) T) (value T) {
	var values []T
	for _, s := range samples {
		values = append(values, figure(s))
	}
	if slices.Sort(values); len(values) > 0 {
		value = values[len(values)/2]
	}
	return value
}

// New returns an empty profile for a job. Its shape is what the steps run and declare, before macros
// are expanded, so workunits that differ in their parameters share it.
func New(j *job.Job) Profile {
	p := Profile{Version: version}
	shape := sha256.New()
	for _, s := range j.Steps {
		step := Step{Name: s.Name}
		fmt.Fprintf(shape, "%q %q %d %d", s.Name, s.Command, s.Memory, s.GPUMemory)
		if s.Image != "" { // the shapes of other steps must stay as earlier releases stored them
			fmt.Fprintf(shape, " in %q", s.Image)
		}
		if w := s.Workers; w != nil {
			fmt.Fprintf(shape, " %q %d %t", w.Command, w.Memory, w.Packed)
			if !s.IsQueue() { // a queue's length changes nothing about one unit
				fmt.Fprintf(shape, " %d", w.Units)
				step.FullWorkers = min(w.Max, w.Units)
			}
			if step.Packed, step.DeclaredCPU = w.Packed, w.CPU; w.Packed {
				step.FullWorkers = w.Units
			}
		}
		p.Steps = append(p.Steps, step)
	}
	p.Shape = fmt.Sprintf("%.8x", shape.Sum(nil))
	return p
}

// FixWidths notes that the user has set the number of workers, so that more CPUs would start no more of them.
func (p *Profile) FixWidths() {
	for i := range p.Steps {
		if !p.Steps[i].Packed {
			p.Steps[i].FullWorkers = 0
		}
	}
}
