// Package results remembers how a host's latest tasks ended. The client empties their slots, and forgets
// each result once the project has it.
package results

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"allot/internal/atomicfile"
	"allot/internal/ledger"
	"allot/internal/report"
	"allot/internal/textfile"
)

const (
	version = 1
	// This many good results are kept, and as many others. So a stream of good ones does not hide a failure.
	keptOfEachKind = 10
	// An older Allot deletes every JSON file in the ledger's own folder that is not a live task's.
	subfolder = "results"

	maxTextRunes = 500
	maxFileBytes = 1 << 20
	// A draft of this age has lost its writer.
	staleDraft = time.Hour
)

// Result is how one task ended.
type Result struct {
	Version int       `json:"version"`
	Ended   time.Time `json:"ended"`
	Task    string    `json:"task"`
	App     string    `json:"app,omitempty"`
	Slot    string    `json:"slot"`

	EndReason string `json:"end_reason"`          // as in the report
	Cause     string `json:"cause,omitempty"`     // of a failure or an abort, if it is known
	HeldBack  string `json:"held_back,omitempty"` // how much it was slowed, and by what; it ends with Remedy
	Remedy    string `json:"remedy,omitempty"`

	FractionDone float64 `json:"fraction_done"`
	WallSeconds  float64 `json:"wall_seconds"`
	Credit       float64 `json:"credit"` // an estimate for the work that it did
}

// Save adds a result to those of a client's data directory, or for "" to the user's own. It replaces an
// earlier one of the same task. Each result has its own file, so tasks that end together need no lock.
func Save(boincDir string, r Result) error {
	dir, err := ledger.MakeDir(boincDir)
	if err != nil {
		return err
	}
	dir = filepath.Join(dir, subfolder)
	if err := os.Mkdir(dir, 0o775); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	name := fmt.Sprintf("%.10x.json", sha256.Sum256(fmt.Appendf(nil, "%q %q", r.Slot, r.Task)))
	r.Version = version
	for _, text := range []*string{&r.Task, &r.App, &r.Slot, &r.Cause, &r.HeldBack, &r.Remedy} {
		*text = fmt.Sprintf("%.*s", maxTextRunes, *text)
	}
	data, err := json.Marshal(r)
	if err == nil {
		err = atomicfile.Replace(filepath.Join(dir, name), data)
	}
	if err == nil {
		prune(dir, name)
	}
	return err
}

// List returns the results of a client's data directory, or for "" the user's own, the latest first. The
// error tells of those that cannot be read.
func List(boincDir string) (list []Result, problem error) {
	dir, err := ledger.Dir(boincDir)
	if err != nil {
		return nil, err
	}
	files, problem := readAll(filepath.Join(dir, subfolder))
	for _, f := range files {
		if problem = errors.Join(problem, f.err); f.err == nil {
			list = append(list, f.Result)
		}
	}
	return list, problem
}

// LatestFirst orders two results.
func LatestFirst(a, b Result) int { return b.Ended.Compare(a.Ended) }

type file struct {
	Result
	name string
	err  error
}

var errDamaged = errors.New("is damaged")

func readAll(dir string) (files []file, err error) {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, entry := range entries {
		if !strings.HasSuffix(entry.Name(), ".json") {
			continue
		}
		r, err := read(filepath.Join(dir, entry.Name()))
		if !errors.Is(err, fs.ErrNotExist) { // another task has just pruned it
			files = append(files, file{r, entry.Name(), err})
		}
	}
	slices.SortStableFunc(files, func(a, b file) int { return LatestFirst(a.Result, b.Result) })
	return files, nil
}

func read(path string) (r Result, err error) {
	data, err := textfile.ReadUpTo(path, maxFileBytes)
	if err != nil {
		return r, err
	}
	err = json.Unmarshal(data, &r)
	switch {
	case r.Version > version:
		return r, fmt.Errorf("%s is from a newer Allot", path)
	case err != nil || r.Version < 1 || r.EndReason == "" || min(r.FractionDone, r.WallSeconds, r.Credit) < 0 || r.FractionDone > 1:
		return r, fmt.Errorf("%s %w", path, errDamaged)
	}
	return r, nil
}

// prune removes old results, damaged ones and killed writers' drafts. It leaves a newer Allot's to that
// Allot. After a clock was set back, the one that was just saved may look the oldest.
func prune(dir, justSaved string) {
	files, _ := readAll(dir)
	if i := slices.IndexFunc(files, func(f file) bool { return f.name == justSaved }); i > 0 {
		files = slices.Concat(files[i:i+1], files[:i], files[i+1:])
	}
	countByDone := map[bool]int{}
	for _, f := range files {
		done := f.EndReason == report.Done
		if f.err == nil {
			countByDone[done]++
		}
		if errors.Is(f.err, errDamaged) || (f.err == nil && countByDone[done] > keptOfEachKind) {
			_ = os.Remove(filepath.Join(dir, f.name))
		}
	}
	drafts, _ := fs.Glob(os.DirFS(dir), atomicfile.Draft("*"))
	for _, draft := range drafts {
		if info, err := os.Stat(filepath.Join(dir, draft)); err == nil && time.Since(info.ModTime()) > staleDraft {
			_ = os.Remove(filepath.Join(dir, draft))
		}
	}
}
