package notice

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"allot/internal/atomicfile"
	"allot/internal/ledger"
	"allot/internal/lockfile"
	"allot/internal/textfile"
)

const (
	// The record lies in the ledger's folder, where a name that ends in .json would be taken for a task's entry.
	recordName    = "notices"
	recordVersion = 1
	repeatAfter   = 24 * time.Hour
	// A writer holds the lock for a moment, unless it has been stopped.
	lockPatience = 3 * time.Second
	keptCmdlines = 32
)

// record is the file in which the host's tasks note the notices that they have given, and the volunteer's command
// lines that they have seen.
type record struct {
	Version  int                  `json:"version"`
	Told     map[string]time.Time `json:"told"`
	Cmdlines [][]string           `json:"cmdlines,omitempty"`
}

// claim reports whether the caller may give the day's notice for a cause, and notes that it has.
func claim(dataDir, cause string, clock func() time.Time) (mine bool, err error) {
	err = update(dataDir, func(r *record) (changed bool) {
		now, last := clock(), r.Told[cause] // read under the lock, so that no other task's time is later
		mine = now.Sub(last) >= repeatAfter
		// After the clock has been set back, the day counts from now. Otherwise the silence could last for years.
		if changed = mine || last.After(now); changed {
			r.Told[cause] = now
		}
		return changed
	})
	return mine && err == nil, err
}

// Silence stops tasks, for a day, from ending a run only to give a notice about their pace. It is for a stand-in
// client, whose notices nobody reads.
func Silence(dataDir string) error {
	return update(dataDir, func(r *record) (changed bool) {
		r.Told[CPU], r.Told[Deadline] = time.Now(), time.Now()
		return true
	})
}

// KnownCmdlines returns the words of each cmdline that a task has found in an app_config.xml and on its own
// command line. The client goes on passing them after the volunteer has changed or deleted the file.
func KnownCmdlines(dataDir string) [][]string {
	dir, _ := ledger.Dir(dataDir)
	r, _ := load(filepath.Join(dir, recordName)) // a newer record counts as none
	return r.Cmdlines
}

// KeepCmdline adds to KnownCmdlines.
func KeepCmdline(dataDir string, words []string) error {
	isKnown := func(known [][]string) bool {
		return slices.ContainsFunc(known, func(other []string) bool { return slices.Equal(other, words) })
	}
	if isKnown(KnownCmdlines(dataDir)) {
		return nil
	}
	return update(dataDir, func(r *record) (changed bool) {
		if changed = !isKnown(r.Cmdlines); changed {
			r.Cmdlines = append(r.Cmdlines[max(0, len(r.Cmdlines)+1-keptCmdlines):], words)
		}
		return changed
	})
}

// load treats a damaged record as an empty one.
func load(path string) (record, error) {
	var r record
	data, _ := textfile.ReadUpTo(path, textfile.MaxTyped)
	err := json.Unmarshal(data, &r)
	if r.Version > recordVersion {
		return record{}, fmt.Errorf("%s is from a newer Allot", path)
	}
	if err != nil || r.Version != recordVersion || r.Told == nil {
		r = record{Version: recordVersion, Told: map[string]time.Time{}}
	}
	return r, nil
}

func update(dataDir string, change func(*record) (changed bool)) error {
	dir, err := ledger.MakeDir(dataDir)
	if err != nil {
		return err
	}
	path := filepath.Join(dir, recordName)
	lock, err := lockfile.Take(path+".lock", lockPatience)
	if err != nil {
		return fmt.Errorf("cannot lock %s: %w", path, err)
	}
	defer lock.Close()
	r, err := load(path)
	if err != nil || !change(&r) {
		return err
	}
	data, err := json.Marshal(r)
	if err != nil {
		return err
	}
	return atomicfile.Replace(path, data) // a power cut costs at most one more notice
}
