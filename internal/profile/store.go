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
	"allot/internal/lockfile"
	"allot/internal/size"
)

const (
	// A project that writes a new job for each workunit must not fill the disk.
	keptProfiles = 100
	// A larger count, rate or time is a sign of damage.
	mostFigure = 1e12
	// A writer holds the lock for a moment, unless it has been stopped.
	lockPatience = 250 * time.Millisecond
)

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
