// Package state stores what a task must remember across restarts.
package state

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"allot/internal/atomicfile"
)

// File holds a State, in the task's folder.
const File = "allot_state.json"

// UnitOutputDir holds the output of a queue's units until it is added to the file that they share.
const UnitOutputDir = "allot_unit_output"

const version = 1

// State is a task's memory. A field may be added; none may change its meaning without a new version.
type State struct {
	Version int    `json:"version"`
	Job     string `json:"job"` // the job's digest
	Starts  int    `json:"starts"`

	// Closed means that there is nothing to continue: a standalone run is done, or failed before any work.
	Closed bool `json:"closed,omitempty"`
	// Afresh means that the task began by forgetting earlier runs. Cleared then lists the checkpoint files,
	// of those whose name depends on the grant, that hold nothing of those runs.
	Afresh  bool     `json:"afresh,omitempty"`
	Cleared []string `json:"cleared,omitempty"`
	// Removed lists the archives that were deleted once they were unpacked.
	Removed []string `json:"removed,omitempty"`
	// SlotBytes is the slot's size before the archive in progress, whose own files must not count twice.
	SlotBytes *uint64 `json:"slot_bytes,omitempty"`

	Unpacked int  `json:"unpacked"` // archives that are whole in the slot, or were found in the cache
	Prepared bool `json:"prepared"` // the inputs are unpacked and listed
	// Uncached lists the archives, by index, that went into the slot for want of a cache.
	Uncached []int `json:"uncached,omitempty"`
	// SetUpIn is the slot's path when the environments in it were set up. It is empty for a job with none.
	SetUpIn string `json:"set_up_in,omitempty"`
	// Shares has one entry for each step that is behind us: how much of its work it did.
	Shares []float64 `json:"shares"`
	// Workers is the most that any of those steps had at once.
	Workers int  `json:"workers,omitempty"`
	Step    Step `json:"step"`
	// WidestStep is the finished step that was wider than its plan for the longest, if any was.
	WidestStep Width `json:"widest_step,omitzero"`
	// Failed is the units of those steps that have failed for good.
	Failed Failed `json:"failed_units,omitzero"`

	Progress      float64 `json:"progress"` // of the whole job
	CPU           float64 `json:"cpu_seconds"`
	CheckpointCPU float64 `json:"checkpoint_cpu_seconds"`
	Wall          float64 `json:"wall_seconds"` // not suspended
	Held          float64 `json:"held_seconds"`
	Cooling       float64 `json:"cooling_seconds,omitempty"` // the part of Held that the temperature limit took
	PeakCelsius   float64 `json:"peak_celsius,omitempty"`
	PeakMemory    uint64  `json:"peak_memory_bytes"`
	MeanGrant     float64 `json:"mean_grant_cpus,omitempty"` // the CPU grant, averaged over Wall; 0: unknown

	// Waits counts temporary exits since the last checkpoint, as the client does.
	Waits        int       `json:"waits,omitempty"`
	WaitingSince time.Time `json:"waiting_since,omitzero"`

	Sent Sent `json:"sent"`
}

// Step is how far the step in progress had come.
type Step struct {
	Fraction float64 `json:"fraction"` // what its last run had reached
	// Saved is the part of that which a restart keeps. It is nil in a state from before this field.
	Saved *float64 `json:"saved_fraction,omitempty"`
	// Furthest is the most that the runs before the last one had reached.
	Furthest float64 `json:"furthest_fraction,omitempty"`
	// Counted is its last done/total. It earns that share if it ends well.
	Counted   *float64 `json:"counted,omitempty"`
	Seconds   float64  `json:"seconds"` // toward its time limit, over all starts
	Stalls    int      `json:"stalls,omitempty"`
	StalledAt float64  `json:"stalled_at,omitempty"` // its fraction at the last stall
	Card      string   `json:"card,omitempty"`       // the model of GPU that its checkpoint was made on
	Outgrown  Outgrown `json:"outgrown,omitzero"`
	Seen      Seen     `json:"seen,omitzero"`
	Width     Width    `json:"width,omitzero"`
	Failed    Failed   `json:"failed_units,omitzero"`

	DiskWaits  int     `json:"disk_waits,omitempty"`
	DiskWaitAt float64 `json:"disk_wait_at,omitempty"` // its fraction at the last of them
}

// Record is the most that any run of the step has reached.
func (s Step) Record() float64 { return max(s.Fraction, s.Furthest) }

// Headway is the gain of progress by which a step shows that it has got past a stall or a full disk.
const Headway = 0.01

// Outgrown is what a step that ran out of memory has shown that it needs.
type Outgrown struct {
	Times        int    `json:"times"`
	MostWorkers  int    `json:"most_workers"`
	WorkerMemory uint64 `json:"worker_memory_bytes"`
	LeastMemory  uint64 `json:"least_memory_bytes"` // with its fewest workers
}

// Sent is what has gone to the project, so that a restart sends nothing twice.
type Sent struct {
	RunTime       float64            `json:"run_time_seconds,omitempty"`
	Credit        float64            `json:"credit,omitempty"`
	CreditRunTime float64            `json:"credit_run_time_seconds,omitempty"`
	Trickles      map[string]Trickle `json:"trickles,omitempty"`
	Uploads       []string           `json:"uploads,omitempty"`
	Queued        int                `json:"queued,omitempty"` // trickles so far, which numbers their files
}

// Trickle is the last text that was sent from one file.
type Trickle struct {
	Digest string  `json:"digest"`
	At     float64 `json:"wall_seconds"`
}

// ErrDamaged means that the file is there but is no state.
var ErrDamaged = errors.New("it is damaged")

// ErrNewer means that the file is in a later format.
var ErrNewer = errors.New("a newer Allot wrote it")

// Load reads the state in the current folder. With none it returns a zero State.
func Load() (State, error) {
	data, err := os.ReadFile(File)
	if errors.Is(err, fs.ErrNotExist) {
		return State{}, nil
	} else if err != nil {
		return State{}, err
	}
	var s State
	err = json.Unmarshal(data, &s)
	switch {
	case s.Version > version:
		return State{}, fmt.Errorf("cannot read %s: %w (version %d)", File, ErrNewer, s.Version)
	case err != nil || s.Version < 1 || s.Unpacked < 0:
		return State{}, fmt.Errorf("cannot read %s: %w", File, ErrDamaged)
	}
	s.bound()
	return s, nil
}

// bound keeps a damaged figure from reaching the client, and the finished work all the same.
func (s *State) bound() {
	const mostSeconds = 1e12
	for _, seconds := range []*float64{&s.CPU, &s.CheckpointCPU, &s.Wall, &s.Held, &s.Cooling, &s.PeakCelsius, &s.MeanGrant, &s.Step.Seconds} {
		*seconds = max(0, min(*seconds, mostSeconds))
	}
	s.Workers, s.Waits, s.Step.DiskWaits = max(0, s.Workers), max(0, s.Waits), max(0, s.Step.DiskWaits)
	s.Failed.Count, s.Step.Failed.Count = max(0, s.Failed.Count), max(0, s.Step.Failed.Count)
	if s.Step.Seen.isAbsurd() {
		s.Step.Seen = Seen{}
	}
	for _, width := range []*Width{&s.Step.Width, &s.WidestStep} {
		if width.isAbsurd() {
			*width = Width{}
		}
	}
	fraction := func(x float64) float64 { return max(0, min(x, 1)) }
	s.Progress, s.Step.Fraction = fraction(s.Progress), fraction(s.Step.Fraction)
	if s.Step.Furthest = fraction(s.Step.Furthest); s.Step.Saved != nil {
		*s.Step.Saved = fraction(*s.Step.Saved)
	}
	for i, share := range s.Shares {
		s.Shares[i] = fraction(share)
	}
}

// Save writes, syncs and renames, so that a crash leaves the old state or the new.
func (s State) Save() error {
	s.Version = version
	data, err := json.Marshal(s)
	if err == nil {
		err = atomicfile.Save(File, append(data, '\n'))
	}
	if err != nil {
		return fmt.Errorf("cannot save the task's state: %w", err)
	}
	return nil
}

// Remove forgets the task.
func Remove() {
	_ = os.RemoveAll(UnitOutputDir)
	_ = os.Remove(UnitsFile)
	_ = os.Remove(UnitInputsFile)
	_ = os.Remove(FailedFile)
	_ = os.Remove(File)
}
