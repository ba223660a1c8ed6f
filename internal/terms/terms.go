// Package terms holds the conditions that a task runs under. A frontend fills them in, and the rest
// of Allot reads them without knowing whether they come from BOINC, a batch system or a person.
package terms

import (
	"path/filepath"
	"time"

	"allot/gpu"
	"allot/internal/host"
	"allot/internal/job"
	"allot/plan"
)

// Terms is never changed. When the grant changes, the frontend makes a new value.
type Terms struct {
	Host host.Host

	// Grant has no figures for the GPU. Admission adds those of the card that GPU leads to.
	Grant  plan.Grant
	Memory MemoryBounds
	GPU    gpu.Request
	Notes  []string // what went wrong while the terms were read, and was worked around

	Name     Name
	Folders  Folders
	Restarts Restarts
	Priority Priority
	Wording  Wording

	Args             []string // for steps with append_args
	OneProgram       bool     // the user named a program in place of a job
	InBatchJob       bool     // a batch system watches the task's processes
	NoCPULimit       bool
	LimitCPUCount    bool // every step runs as with limit_cpu_count = "all"
	Sandbox          bool // the user, and not only the job, asks for the sandbox
	SandboxFromFile  bool // they ask in allot.toml
	NoLearning       bool
	Sporadic         bool // the app and the client exchange their states through two files
	PaysCredit       bool // a project grants credit for the task, even if the estimate is 0
	ShowsPage        bool // the frontend can offer the task's page to its user
	RunTimeTrickle   time.Duration
	CheckpointPeriod time.Duration
	DiskBound        float64 // bytes; 0: none
	Deadline         time.Time
	Preferences      Preferences
	Temperature      TemperatureLimit
	Volunteer        VolunteerFlags
	IgnoredSetting   string // a notice of something in allot.toml that has no effect
}

// TemperatureLimit is how hot the task's CPU and card may get.
type TemperatureLimit struct {
	Celsius  float64 // 0: no limit
	Setting  string  // how messages name the flag or key that has set it
	FromFile bool    // allot.toml has set it
}

// The range of a temperature limit, in Celsius. It keeps out a figure in Fahrenheit, which would never take effect.
const LowestTemperatureLimit, HighestTemperatureLimit = 30, 110

// MemoryBounds is what limits a task's memory beside its grant.
type MemoryBounds struct {
	// Ceiling is the most that the task can ever have here. Preferences can change; this cannot.
	Ceiling       uint64
	CeilingSource string
	// ByVolunteer is the limit that the volunteer's flag sets for this task, or 0. They can raise it, so it is no ceiling.
	ByVolunteer uint64
	// Shared says that two limits hold for all tasks together: one at all times, and a larger one
	// while the volunteer is away.
	Shared                     bool
	SharedAlways, SharedAtMost uint64
}

// Name says which task this is. Outside BOINC it is empty.
type Name struct {
	Task, App, PlanClass string
	AppVersion           int
	CPUs, GPUUsage       float64 // as the client granted them
	GPUVersion           bool    // the client counts the app's version as one for a GPU
	CmdlineTail          string  // of the arguments that the client gave; see appconfig.CmdlineTail
}

// IsGPUApp reports which kind of settings app_config.xml has for the task's app. Only under a client is
// that known; elsewhere the guess counts.
func (t *Terms) IsGPUApp(guess bool) bool {
	if t.GPU.OnlyIfGiven {
		return t.Name.GPUVersion
	}
	return guess
}

// Folders are where a task works and keeps its files.
type Folders struct {
	Slot    string // the current folder, with links resolved
	Project string // empty with none
	Data    string // the client's data directory; empty with none
	// Reused says that the slot is emptied between tasks, so nothing in it tells of an earlier one.
	Reused bool
}

// Absolute returns a path that is relative to the slot as an absolute one. An empty path stays empty.
func (f Folders) Absolute(path string) string {
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(f.Slot, path)
}

// Restarts says how a run relates to earlier and later runs in the same folder.
type Restarts struct {
	// KeepsState says that the task owns its folder: it locks it, and can be continued there.
	KeepsState bool
	// Fresh asks to forget earlier runs.
	Fresh bool
	// Automatic says that the task is started again without a person's help. It may then end a run
	// in order to wait, and must not stop to ask what to do.
	Automatic bool
	// StockFiles says that the task keeps the stock wrapper's files, and that they tell when it has ended.
	StockFiles bool
	// CPUTime and Elapsed are the seconds that the frontend has on record from earlier runs.
	CPUTime, Elapsed float64
}

// Priority is what the volunteer has set for the priority of programs.
type Priority struct {
	Keep    bool         // programs get Allot's own
	Forced  job.Priority // replaces the job's
	Special job.Priority // replaces Forced for a task with a GPU or with less than one CPU
	// Background says that a step with no priority of its own should give way to other programs.
	Background bool
}

// Wording holds the names by which this user knows the settings that messages mention.
type Wording struct {
	FlagPrefix     string // "--" or "--allot-"
	CPUSetting     string // what raises the CPU grant
	SandboxSetting string // what has asked for the sandbox
	MemoryRemedy   string // what to do when too little memory is free
}

// Flag spells a flag as this user must type it.
func (w Wording) Flag(name string) string { return w.FlagPrefix + name }

// Preferences are the shares of the host that the volunteer gives to BOINC. A zero is no preference.
type Preferences struct {
	CPUPercent             float64
	BusyMemory, IdleMemory float64 // fractions
	Disk                   DiskPreferences
}

// DiskPreferences limit all that BOINC keeps on the disk. Their GB has 2^30 bytes, and a zero is no preference.
type DiskPreferences struct {
	DataDir                              string  // what they apply to; empty with no client
	DiskSize                             float64 // bytes
	MaxUsedGB, MaxUsedPercent, MinFreeGB float64
}

// SameGrant reports whether two sets of terms give a task the same CPUs and memory.
func (t *Terms) SameGrant(other *Terms) bool {
	return t.Grant == other.Grant && t.Memory == other.Memory
}
