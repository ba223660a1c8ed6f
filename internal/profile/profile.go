// Package profile remembers what earlier tasks of the same app really used on this host.
package profile

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"allot/internal/atomicfile"
	"allot/internal/job"
	"allot/internal/lockfile"
	"allot/internal/size"
)

const (
	version = 1
	// Enough for a median that one odd task does not move, and few enough to follow a change.
	keptSamples = 7
	// A project that writes a new job for each workunit must not fill the disk.
	keptProfiles = 100
	// A larger count, rate or time is a sign of damage.
	mostFigure = 1e12
	// A writer holds the lock for a moment, unless it has been stopped.
	lockPatience = 250 * time.Millisecond
)

// Profile is the history of one app version running one shape of job.
type Profile struct {
	Version    int       `json:"version"`
	App        string    `json:"app"` // standalone, the job's file
	AppVersion int       `json:"app_version"`
	PlanClass  string    `json:"plan_class,omitempty"`
	Shape      string    `json:"shape"`
	UsesGPU    bool      `json:"uses_gpu"`
	GPUUsage   float64   `json:"gpu_usage,omitempty"` // as the client budgeted it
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

// Dir returns where profiles are kept: in the project's directory, or else in the user's cache.
func Dir(projectDir string) (string, error) {
	if projectDir != "" {
		return filepath.Join(projectDir, "allot_profiles"), nil
	}
	cache, err := os.UserCacheDir()
	return filepath.Join(cache, "allot", "profiles"), err
}

func (p Profile) path(dir string) string {
	key := sha256.Sum256(fmt.Appendf(nil, "%q %d %q %s", p.App, p.AppVersion, p.PlanClass, p.Shape))
	return filepath.Join(dir, fmt.Sprintf("%.10x.json", key))
}

var errNewer = errors.New("is from a newer Allot")

func read(path string) (p Profile, err error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return p, err
	}
	err = json.Unmarshal(data, &p)
	switch {
	case p.Version > version:
		return p, fmt.Errorf("%s %w", path, errNewer)
	case err != nil || p.Version < 1 || slices.ContainsFunc(p.Steps, Step.isAbsurd):
		return p, fmt.Errorf("%s is damaged", path)
	}
	return p, nil
}

func (s Step) isAbsurd() bool {
	declared := []float64{float64(s.FullWorkers), s.DeclaredCPU}
	return slices.Min(declared) < 0 || slices.Max(declared) > mostFigure || slices.ContainsFunc(s.Samples, Sample.isAbsurd) || s.Unfinished.isAbsurd()
}

func (s Sample) isAbsurd() bool {
	figures := []float64{float64(s.Workers), float64(s.UnseenWorkers), s.MainCPU, s.WorkerCPU, s.BurstCPU, s.GPUUtilization, s.Seconds}
	return slices.Min(figures) < 0 || slices.Max(figures) > mostFigure || max(s.MainMemory, s.WorkerMemory, s.GPUMemory) > size.Max
}

// Load takes in the stored samples. With an error it has none.
func (p *Profile) Load(dir string) error {
	stored, err := read(p.path(dir))
	if err != nil || len(stored.Steps) != len(p.Steps) {
		stored.Steps = make([]Step, len(p.Steps))
	}
	for i := range p.Steps {
		p.Steps[i].Samples, p.Steps[i].Unfinished = stored.Steps[i].Samples, stored.Steps[i].Unfinished
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// Record adds a sample to what is stored now.
func (p Profile) Record(dir string, step int, sample Sample) error {
	return p.update(dir, step, func(s *Step) (changed bool) {
		*s = s.With(sample)
		return true
	})
}

// update changes a step of what is stored now. It replaces a damaged file, but not a newer Allot's. If
// another task keeps the lock, the change is lost, which a median does not miss.
func (p Profile) update(dir string, step int, change func(*Step) (changed bool)) error {
	if err := os.MkdirAll(dir, 0o775); err != nil {
		return err
	}
	lock, err := lockfile.Take(filepath.Join(dir, "lock"), lockPatience)
	if errors.Is(err, context.DeadlineExceeded) {
		return nil
	} else if err != nil {
		return err
	}
	defer lock.Close()
	p.Steps = slices.Clone(p.Steps)
	if err := p.Load(dir); errors.Is(err, errNewer) {
		return err
	}
	if !change(&p.Steps[step]) {
		return nil
	}
	p.Updated = time.Now().Truncate(time.Second)
	data, err := json.Marshal(p)
	if err == nil {
		err = atomicfile.Replace(p.path(dir), data)
	}
	if err != nil {
		return err
	}
	_ = os.Chmod(p.path(dir), 0o664) // the volunteer's own account runs 'allot tune'
	prune(dir, p.path(dir))
	return nil
}

// prune removes killed writers' drafts and the oldest profiles. After a clock was set back, the one in
// use may look the oldest.
func prune(dir, inUse string) {
	drafts, _ := fs.Glob(os.DirFS(dir), atomicfile.Draft("*"))
	for _, draft := range drafts {
		_ = os.Remove(filepath.Join(dir, draft))
	}
	if len(paths(dir)) <= keptProfiles {
		return
	}
	profiles, _ := readAll(dir)
	profiles = slices.DeleteFunc(profiles, func(p Profile) bool { return p.path(dir) == inUse })
	for _, old := range profiles[min(len(profiles), keptProfiles-1):] {
		_ = os.Remove(old.path(dir))
	}
}

func paths(dir string) (paths []string) {
	names, _ := fs.Glob(os.DirFS(dir), "*.json")
	for _, name := range names {
		paths = append(paths, filepath.Join(dir, name))
	}
	return paths
}

func readAll(dir string) (profiles []Profile, problem error) {
	if _, err := os.ReadDir(dir); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, path := range paths(dir) {
		p, err := read(path)
		if problem = errors.Join(problem, err); err == nil {
			profiles = append(profiles, p)
		}
	}
	slices.SortFunc(profiles, func(a, b Profile) int { return b.Updated.Compare(a.Updated) })
	return profiles, problem
}

// List returns a project's profiles, or for "" the user's own, the newest first. The error tells of
// those that cannot be read.
func List(projectDir string) ([]Profile, error) {
	dir, err := Dir(projectDir)
	if err != nil {
		return nil, err
	}
	return readAll(dir)
}

// Reset deletes a project's profiles, or for "" the user's own, and returns how many there were.
func Reset(projectDir string) (int, error) {
	dir, err := Dir(projectDir)
	if err != nil {
		return 0, err
	}
	found := paths(dir)
	for _, path := range found {
		err = errors.Join(err, os.Remove(path))
	}
	return len(found), err
}
