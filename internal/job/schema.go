package job

import (
	"slices"

	"allot/internal/tomlfile"
)

// Limits of a job.toml.
const (
	MaxSteps   = 1000
	MaxUnits   = 100_000_000
	MaxInputs  = 1_000_000 // files of one queue; also the most that max_failed allows
	MaxWorkers = 4096
	MaxThreads = 4096

	maxUnpacks         = 100
	maxCheckpointNames = 16
	maxTrickles        = 100
	maxSandboxPaths    = 100    // in read, and in write
	maxTaskFiles       = 100    // inputs, or outputs: the server keeps each list in 64 KiB of XML
	maxWords           = 10_000 // of a command, or any other list of strings
	maxEntries         = 1000   // parameters, or variables in one table
	maxRetries         = 1000
	maxNameBytes       = 4096
	maxVarietyBytes    = 235 // with its tags, the line that a project's scheduler reads
	maxPatternBytes    = 4096
	maxAllPatternBytes = 32 << 10
	maxFoldedRanges    = 32
	maxProcesses       = 1 << 22 // as many as Linux has process ids
)

var (
	topSection = tomlfile.Section{Name: "at the top of the file", Keys: []string{
		"version", "params", "env", "unpack", "step", "zip_output", "credit", "trickle", "cache",
		"grace", "max_processes", "graphics_status", "learn", "files", "input", "output", "sandbox", "gpus", "gpu_fence",
	}}
	processorSection = tomlfile.Section{Name: "in a step's table for a processor", Keys: []string{
		"name", "command", "weight", "daemon", "cpu", "memory", "gpu_memory", "threads", "workers",
		"dir", "env", "clear_env", "append_args", "forward_slashes", "stdin", "stdout", "stderr",
		"priority", "limit_cpu_count", "progress_file", "progress_pattern", "checkpoint_file", "upload",
		"wait_for_children", "time_limit", "stall_timeout", "stall_restarts",
		"gpu_compute_capability", "checkpoint_portable", "thread_variables", "gpu_fence",
		"progress_total", "progress_log", "line_buffered", "stop_signal", "launcher", "resume_command", "image",
	}}
	systemSection = tomlfile.Section{Name: "in a step's linux or windows table", Keys: slices.Concat(processorSection.Keys, processorsOnly.Keys)}
	// processorsOnly lets an error say where such a table belongs.
	processorsOnly = tomlfile.Section{Name: "in a step's linux or windows table, as in [step.linux.arm64]", Keys: processorKeys()}
	stepSection    = tomlfile.Section{Name: "in [[step]]", Keys: slices.Concat(processorSection.Keys, systems)}
	workersSection = tomlfile.Section{Name: "in [step.workers]", Keys: []string{
		"units", "packed", "cpu", "memory", "min", "max", "even",
		"command", "env", "stdin", "stdout", "stderr", "retries", "persistent", "inputs", "max_failed",
	}}
	unpackSection = tomlfile.Section{Name: "in [[unpack]]", Keys: []string{
		"archive", "into", "cache", "setup", "activate", "optional", "remove",
	}}
	inputSection   = tomlfile.Section{Name: "in [[input]]", Keys: []string{"name"}}
	outputSection  = tomlfile.Section{Name: "in [[output]]", Keys: []string{"name", "max_size", "optional"}}
	zipSection     = tomlfile.Section{Name: "in [zip_output]", Keys: []string{"archive", "patterns"}}
	creditSection  = tomlfile.Section{Name: "in [credit]", Keys: []string{"work", "per_unit", "trickle"}}
	trickleSection = tomlfile.Section{Name: "in [[trickle]]", Keys: []string{"variety", "file", "every"}}
	cacheSection   = tomlfile.Section{Name: "in [cache]", Keys: []string{"max_size", "max_age"}}
	sandboxSection = tomlfile.Section{Name: "in [sandbox]", Keys: []string{"read", "write", "network", "required"}}

	sections = []tomlfile.Section{
		topSection, stepSection, processorsOnly, workersSection, unpackSection, zipSection, creditSection, trickleSection, cacheSection,
		inputSection, outputSection, sandboxSection,
	}
)
