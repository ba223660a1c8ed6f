// Package ledger lets the tasks of one host share its memory with no daemon. Each keeps one file that
// says what it expects to use, and a lock that says that it is alive.
package ledger

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"allot/internal/atomicfile"
	"allot/internal/lockfile"
)

const (
	version    = 1
	folderMode = 0o775
	turnName   = "admission"
)

// Entry is what one task tells the others, and 'allot status'.
type Entry struct {
	Version int    `json:"version"`
	Slot    string `json:"slot"`
	Task    string `json:"task"`
	App     string `json:"app,omitempty"`
	Step    string `json:"step,omitempty"`
	State   string `json:"state"`

	// A waiting task's claim is the least that it can start with.
	Claim  Amount `json:"claim"`
	Used   Amount `json:"used"`
	GPU    string `json:"gpu_uuid,omitempty"`
	Cgroup string `json:"cgroup,omitempty"` // the enclosing one that limits its memory
	// MoreGPUs are the other cards of a task with several. It has the same claim on each, and Used is of GPU alone.
	MoreGPUs []string `json:"more_gpu_uuids,omitempty"`

	// Blocked marks a waiter that holds nobody up: it is suspended, or could not start if every task ended.
	Blocked      bool      `json:"blocked,omitempty"`
	WaitingSince time.Time `json:"waiting_since,omitzero"`
	// A task that waits outside a process keeps its place until then.
	ReturnsBy time.Time `json:"returns_by,omitzero"`
	// Mistake is the notice of a task that waits for the volunteer to correct something.
	Mistake string `json:"mistake,omitempty"`

	CPUs        float64  `json:"cpus"`
	CPUsUsed    float64  `json:"cpus_used"`           // in the last seconds
	Measuring   bool     `json:"measuring,omitempty"` // it is too early for CPUsUsed, which is 0
	Remedy      string   `json:"remedy,omitempty"`    // for a task that its grant holds back
	Workers     int      `json:"workers"`
	Progress    float64  `json:"fraction_done"`
	SecondsLeft *float64 `json:"seconds_left"`
	Credit      float64  `json:"credit"`

	// These are 0 with no temperature limit.
	Celsius        float64 `json:"celsius,omitempty"` // of the hotter of the CPU and the card; 0 with no sensor
	MaxTemperature float64 `json:"max_temperature,omitempty"`
	Cooling        bool    `json:"cooling,omitempty"` // the limit holds the task back

	Given Given `json:"given,omitzero"` // empty with no client
}

// Given is what a task has from the client and the volunteer. 'allot status' compares it with their files.
type Given struct {
	Project     string  `json:"project_dir"`
	PlanClass   string  `json:"plan_class,omitempty"`
	CPUs        float64 `json:"cpus"` // the client's grant, even if a flag overrides it
	GPUVersion  bool    `json:"uses_gpu,omitempty"`
	GPUUsage    float64 `json:"gpu_usage,omitempty"`
	CmdlineTail string  `json:"cmdline_tail,omitempty"` // see appconfig.CmdlineTail
	Sandbox     bool    `json:"sandbox,omitempty"`      // the volunteer or the workunit asks for it

	// Where the sandbox and the temperature limit come from. They are empty for a project's flag, or none.
	SandboxFrom     string `json:"sandbox_from,omitempty"`
	TemperatureFrom string `json:"max_temperature_from,omitempty"`
}

// The volunteer's two ways to set something.
const (
	FromSettings       = "allot.toml"
	FromVolunteersFlag = "cmdline"
)

// The states of an Entry.
const (
	Running   = "running"
	Suspended = "suspended"
	Waiting   = "waiting"
)

// Amount is some memory of both kinds, in bytes.
type Amount struct {
	RAM uint64 `json:"memory_bytes"`
	GPU uint64 `json:"gpu_memory_bytes"`
}

// Ledger is one task's hold on the ledger.
type Ledger struct {
	dir, name string
	alive     *flock.Flock
	turn      *flock.Flock
}

// Join enters a task under a name that no other live task has.
func Join(dir, name string) (*Ledger, error) {
	if err := os.MkdirAll(dir, folderMode); err != nil {
		return nil, err
	}
	l := &Ledger{dir: dir, name: name, turn: newLock(dir, turnName), alive: newLock(dir, name)}
	// A reader holds this lock for a moment, and deletes it if it finds the task dead.
	patience, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	for {
		if _, err := l.alive.TryLockContext(patience, 2*time.Millisecond); err != nil {
			return nil, err
		}
		held, _ := l.alive.Stat()
		if named, _ := os.Stat(l.alive.Path()); os.SameFile(held, named) {
			return l, nil
		}
		_ = l.alive.Unlock()
	}
}

func newLock(dir, name string) *flock.Flock { return lockfile.New(lockPath(dir, name)) }

func lockPath(dir, name string) string { return filepath.Join(dir, name+".lock") }

// TakeTurn reports whether this task may decide now. Two that decided at once would count the same
// free memory. It does not block: the task whose turn it is may have been stopped.
func (l *Ledger) TakeTurn() (bool, error) { return l.turn.TryLock() }

// EndTurn lets the next task decide.
func (l *Ledger) EndTurn() { _ = l.turn.Unlock() }

// Write replaces this task's entry. It is void after a reboot, so it needs no sync.
func (l *Ledger) Write(entry Entry) error {
	entry.Version = version
	data, err := json.Marshal(entry)
	if err != nil {
		return err
	}
	return atomicfile.Replace(l.entryPath(), data)
}

// WasRead reports whether anybody has read this task's entry since it was written.
func (l *Ledger) WasRead() bool { return atomicfile.WasRead(l.entryPath()) }

func (l *Ledger) entryPath() string { return filepath.Join(l.dir, l.name+".json") }

// Leave ends this task's claim. With keepPlace, its entry stands until its ReturnsBy.
func (l *Ledger) Leave(keepPlace bool) {
	if !keepPlace {
		remove(l.dir, l.name, l.alive)
	}
	_ = l.alive.Close()
}

func remove(dir, name string, lock *flock.Flock) {
	entry := filepath.Join(dir, name+".json")
	_ = os.Remove(entry)
	_ = os.Remove(atomicfile.Draft(entry))
	lockfile.Remove(lock.Path(), func() { _ = lock.Close() })
}

// Others returns the other tasks' entries, and clears away those of dead ones. The error tells of live
// tasks whose entry cannot be read.
func (l *Ledger) Others() ([]Entry, error) { return read(l.dir, l.name, true) }

// List returns the entries in a folder, and changes nothing.
func List(dir string) ([]Entry, error) { return read(dir, "", false) }

func read(dir, skip string, tidy bool) (entries []Entry, problem error) {
	files, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, file := range files {
		name, isEntry := strings.CutSuffix(file.Name(), ".json")
		if !isEntry || name == skip {
			continue
		}
		entry, counts, err := readEntry(dir, name, tidy)
		if counts {
			entries = append(entries, entry)
		}
		problem = errors.Join(problem, err)
	}
	return entries, problem
}

func readEntry(dir, name string, tidy bool) (entry Entry, counts bool, err error) {
	probe := flock.New(lockPath(dir, name), flock.SetFlag(os.O_RDONLY))
	defer probe.Close()
	unlocked, lockErr := probe.TryRLock()
	alive := !unlocked && !errors.Is(lockErr, fs.ErrNotExist)

	path := filepath.Join(dir, name+".json")
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) { // it has just left
		return entry, false, nil
	} else if err == nil {
		err = json.Unmarshal(data, &entry)
	}
	switch {
	case entry.Version > version:
		return entry, false, fmt.Errorf("%s is from a newer Allot", path)
	case err != nil || entry.Version < 1:
		err = fmt.Errorf("%s is damaged", path)
	case alive || entry.keepsPlace():
		return entry, true, nil
	}
	if !alive && tidy {
		remove(dir, name, probe)
	}
	return entry, false, err
}

// These bound a ReturnsBy, so that a clock that was set back cannot hold a place for ever. A task that waits for
// a correction stays away for hours, and holds nobody up.
const mostAbsent, mostAbsentForMistake = 15 * time.Minute, 4 * time.Hour

func (e Entry) keepsPlace() bool {
	left := time.Until(e.ReturnsBy)
	return e.State == Waiting && left > 0 && (left <= mostAbsent || (e.Mistake != "" && left <= mostAbsentForMistake))
}
