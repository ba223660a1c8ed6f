package job

import (
	"slices"

	"allot/internal/tomlfile"
)

// Limits of a job.toml.
const (
	MaxSteps   = 1000
	MaxUnits   = 100_000_000
	MaxWorkers = 4096
	MaxThreads = 4096

	maxUnpacks         = 100
	maxTrickles        = 100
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

// systems are the tables that override a step's keys, named as Go names the operating systems.
var systems = []string{"linux", "windows"}

var (
	topSection = tomlfile.Section{Name: "at the top of the file", Keys: []string{
		"version", "params", "env", "unpack", "step", "zip_output", "credit", "trickle", "cache",
		"grace", "max_processes", "graphics_status", "learn",
	}}
	systemSection = tomlfile.Section{Name: "in a step's linux or windows table", Keys: []string{
		"name", "command", "weight", "daemon", "cpu", "memory", "gpu_memory", "threads", "workers",
		"dir", "env", "clear_env", "append_args", "forward_slashes", "stdin", "stdout", "stderr",
		"priority", "limit_cpu_count", "progress_file", "progress_pattern", "checkpoint_file", "upload",
		"wait_for_children", "time_limit", "stall_timeout", "stall_restarts",
		"gpu_compute_capability", "checkpoint_portable", "thread_variables",
	}}
	stepSection    = tomlfile.Section{Name: "in [[step]]", Keys: slices.Concat(systemSection.Keys, systems)}
	workersSection = tomlfile.Section{Name: "in [step.workers]", Keys: []string{
		"units", "packed", "cpu", "memory", "min", "max", "even",
		"command", "env", "stdin", "stdout", "stderr", "retries", "persistent",
	}}
	unpackSection = tomlfile.Section{Name: "in [[unpack]]", Keys: []string{
		"archive", "into", "cache", "setup", "activate", "optional", "remove",
	}}
	zipSection     = tomlfile.Section{Name: "in [zip_output]", Keys: []string{"archive", "patterns"}}
	creditSection  = tomlfile.Section{Name: "in [credit]", Keys: []string{"work", "per_unit", "trickle"}}
	trickleSection = tomlfile.Section{Name: "in [[trickle]]", Keys: []string{"variety", "file", "every"}}
	cacheSection   = tomlfile.Section{Name: "in [cache]", Keys: []string{"max_size", "max_age"}}

	sections = []tomlfile.Section{
		topSection, stepSection, workersSection, unpackSection, zipSection, creditSection, trickleSection, cacheSection,
	}
)
