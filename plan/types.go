// Package plan decides what a job may start under a grant, and says why. It does no I/O.
package plan

// Grant is what a task may use, and who said so.
type Grant struct {
	CPUs       float64 // 0 or less: unknown
	CPUsSource string  // such as "the BOINC client" or "--cpus"
	CPUSetting string  // what raises CPUs, such as "avg_ncpus"; empty: unknown
	Standalone bool    // the task runs now with no client, and so with no time limit

	// Memory is what to plan for. MemoryLimit, never smaller, is where the task is stopped.
	Memory, MemoryLimit uint64
	MemorySource        string

	GPU           string // the name of the task's card; empty with none
	GPUMemory     uint64 // 0: no card, or one that we cannot see
	GPUCapability int    // its CUDA compute capability, as major*100 + minor; 0: unknown
	GPUVendor     string // "nvidia", "amd", "intel" or another; empty: unknown
	// GPUAssigned is true if the client or the user gave the task a card, seen or not.
	GPUAssigned bool

	Workers       int     // a count that the user asked for; 0: none
	MaxThreads    int     // the stock wrapper's --nthreads; 0: none
	FpopsEstimate float64 // the workunit's rsc_fpops_est; 0: unknown
	FpopsBound    float64 // its rsc_fpops_bound; 0: unknown
}

// Plan is the decision for a whole job.
type Plan struct {
	CPUs         float64  `json:"cpus"`
	CPUsSource   string   `json:"cpus_source"`
	Memory       uint64   `json:"memory_bytes"`
	MemoryLimit  uint64   `json:"memory_limit_bytes"`
	MemorySource string   `json:"memory_source"`
	Fits         bool     `json:"fits"`
	Reasons      []string `json:"reasons"`  // the grant, then each step: short lines for the log
	Warnings     []string `json:"warnings"` // what will run, but badly
	Credit       float64  `json:"credit"`
	Steps        []Step   `json:"steps"` // one for each of the job's steps, daemons too
}

// Step is the decision for one step.
type Step struct {
	Name          string  `json:"name"`
	Workers       int     `json:"workers"` // 0 for a step that declares none
	Threads       int     `json:"threads"` // of the main process
	WorkerThreads int     `json:"worker_threads"`
	Memory        uint64  `json:"memory_bytes"` // without the daemons beside it
	CPUNeed       float64 `json:"cpu_need"`     // the grant that would not slow it, with the daemons; 0: not declared
	LimitedBy     string  `json:"limited_by"`
	Misfit        string  `json:"misfit,omitempty"` // why the step does not fit, with the remedy
}

// What decided a step's count of workers.
const (
	ByCPU     = "cpu"
	ByMemory  = "memory"
	ByMax     = "max"
	ByMin     = "min"
	ByEven    = "even"
	ByRequest = "requested"
	ByNothing = "none" // the step has no workers
)
