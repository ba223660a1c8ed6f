package frontend

import (
	"time"

	"allot/internal/boinc"
	"allot/internal/notice"
	"allot/internal/terms"
)

// Options holds what a command line can say about a task. Where a field is zero, Allot chooses.
type Options struct {
	// AsWrapper is set when Allot was started with no command, as the client starts it.
	AsWrapper bool
	JobFile   string   // empty: job.toml, or else job.xml
	JobText   string   // a job.toml to run in place of a file, with no state kept
	Command   []string // a program to run in place of a job, with no state kept
	Set       map[string]string
	Args      []string // for steps with append_args

	CmdlineTail string // by which 'allot status' tells that a <cmdline> has changed

	CPUs        float64
	DefaultCPUs float64 // a grant below the host's, if nothing grants one
	Memory      uint64
	Workers     int
	GPU         *int
	HostFile    string
	Confine     string
	NoCPULimit  bool
	Fresh       bool
	NoLearning  bool
	Measure     bool // print what the steps used, as job.toml lines
	JSON        bool

	LimitCPUCount bool // run every step as with limit_cpu_count = "all"
	Sandbox       bool // run the job in the sandbox, and do not let it open the user's secrets

	MaxTemperature float64 // slow the task while its CPU or its card is hotter than this, in Celsius

	// Volunteer and Mistake are for a task in a slot. With a mistake, the other options are the project's alone.
	Volunteer terms.VolunteerFlags
	Mistake   *notice.Mistake

	// Assumed stands in for init_data.xml in a dry run, and AssumedSource says where its grant is from.
	Assumed       *boinc.InitData
	AssumedSource string

	// The stock wrapper's flags.
	MaxThreads  int
	Device      *int  // the last --device
	Devices     []int // every --device
	MemoryGrant uint64
	Trickle     time.Duration
	Sporadic    bool
	UseTSTP     bool
}

// KeepsState reports whether the task owns its folder: locks it, sweeps it and can be continued.
func (o Options) KeepsState() bool { return o.Command == nil && o.JobText == "" }
