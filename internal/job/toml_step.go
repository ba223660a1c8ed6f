package job

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"allot/internal/tomlfile"
	"allot/internal/typo"
)

// layers are a table and what overrides it, in that order.
type layers []tomlfile.Table

// get returns the value that counts.
func (l layers) get(key string) tomlfile.Value {
	for _, t := range slices.Backward(l) {
		if v := t.Get(key); v.Exists() {
			return v
		}
	}
	return l[0].Get(key)
}

// refuse fails at the first of the keys that is given.
func (l layers) refuse(why string, keys ...string) {
	for _, key := range keys {
		if v := l.get(key); v.Exists() {
			v.Fail("%s %s", key, why)
		}
	}
}

// shape is what the macros need to know of the step being read.
type shape struct {
	inStep, workers, units bool
}

func (r *reader) readSteps(list tomlfile.Value) {
	for _, base := range list.Tables(stepSection, MaxSteps) {
		own := layers{base}
		for _, system := range systems {
			override := base.Get(system).Table(systemSection)
			if system == r.system {
				own = append(own, override)
			} else if override.Exists() {
				r.readStep(layers{base, override}) // for its errors, which the job's author may not see otherwise
			}
		}
		r.job.Steps = append(r.job.Steps, r.readStep(own))
	}
	switch {
	case !list.Exists():
		list.Fail(`the job has no steps; add the line [[step]], and below it command = ["program", "argument"]`)
	case !slices.ContainsFunc(r.job.Steps, func(s Step) bool { return !s.Daemon }):
		list.Warn("the job has no step to wait for, so it ends at once")
	}
}

func (r *reader) readStep(tables layers) Step {
	var workers layers
	for _, t := range tables {
		if w := t.Get("workers"); w.Exists() {
			workers = append(workers, w.Table(workersSection))
		}
	}
	r.shape = shape{inStep: true, workers: workers != nil, units: workers != nil && workers.get("units").Exists()}
	defer func() { r.shape = shape{} }()

	s := Step{Line: tables[0].Line, Weight: 1}
	for _, t := range tables {
		r.readProgram(&s, t)
		r.readNeeds(&s, t)
		r.readWatch(&s, t)
	}
	if workers != nil {
		s.Workers = r.readWorkers(workers, s.IsQueue())
	}
	if s.IsQueue() && !s.HasPool() {
		tables[0].Fail(`the step has no command; add command = ["program", "argument"], or one in [step.workers] for a queue`)
		return s
	}
	checkStep(&s, tables)
	if s.Name == "" {
		s.Name = r.programName(&s)
	}
	return s
}

func (r *reader) readProgram(s *Step, t tomlfile.Table) {
	assign(&s.Name, t.Get("name"), r.name)
	assign(&s.Command, t.Get("command"), r.command(stepScope))
	assign(&s.Daemon, t.Get("daemon"), r.flag)
	assign(&s.Dir, t.Get("dir"), r.path(stepScope))
	s.Env = r.variables(s.Env, t.Get("env"), stepScope)
	assign(&s.ClearEnv, t.Get("clear_env"), r.flag)
	assign(&s.AppendArgs, t.Get("append_args"), r.flag)
	assign(&s.ForwardSlashes, t.Get("forward_slashes"), r.flag)
	r.readStreams(&s.Streams, t, stepScope)
}

func (r *reader) readStreams(streams *Streams, t tomlfile.Table, in scope) {
	assign(&streams.Stdin, t.Get("stdin"), r.path(in))
	assign(&streams.Stdout, t.Get("stdout"), r.path(in))
	assign(&streams.Stderr, t.Get("stderr"), r.path(in))
}

func (r *reader) readNeeds(s *Step, t tomlfile.Table) {
	assign(&s.CPU, t.Get("cpu"), r.number)
	assign(&s.Memory, t.Get("memory"), r.size)
	assign(&s.GPUMemory, t.Get("gpu_memory"), r.size)
	assign(&s.GPUCapability, t.Get("gpu_compute_capability"), r.capability)
	assign(&s.Threads, t.Get("threads"), r.count(1, MaxThreads))
	assign(&s.Priority, t.Get("priority"), r.priority)
	r.readCPUCountLimit(s, t.Get("limit_cpu_count"))
	assign(&s.NoThreadVariables, t.Get("thread_variables"), r.opposite)
}

func (r *reader) readCPUCountLimit(s *Step, v tomlfile.Value) {
	v = r.resolve(v)
	switch raw := v.Raw().(type) {
	case nil:
		return
	case bool:
		s.LimitCPUCount, s.LimitAllCPUCounts = raw, false
		return
	case string:
		if strings.EqualFold(strings.TrimSpace(raw), "all") {
			s.LimitCPUCount, s.LimitAllCPUCounts = false, true
			return
		}
	}
	v.Fail(`limit_cpu_count does not take this value; give "all" in quotes, or true or false without them`)
}

// readWatch reads how the step's progress and end are seen.
func (r *reader) readWatch(s *Step, t tomlfile.Table) {
	assign(&s.Weight, t.Get("weight"), r.number)
	assign(&s.ProgressFile, t.Get("progress_file"), r.path(stepScope))
	assign(&s.ProgressPattern, t.Get("progress_pattern"), r.progressPattern)
	assign(&s.CheckpointFile, t.Get("checkpoint_file"), r.path(stepScope))
	assign(&s.CheckpointTiedToGPU, t.Get("checkpoint_portable"), r.opposite)
	assign(&s.Uploads, t.Get("upload"), r.uploads)
	assign(&s.WaitForChildren, t.Get("wait_for_children"), r.flag)
	assign(&s.TimeLimit, t.Get("time_limit"), r.duration)
	assign(&s.StallTimeout, t.Get("stall_timeout"), r.duration)
	assign(&s.StallRestarts, t.Get("stall_restarts"), r.count(0, maxRetries))
}

var priorityWords = []string{"lowest", "low", "normal", "high", "highest"}

func (r *reader) priority(v tomlfile.Value) Priority {
	word := strings.ToLower(r.name(v))
	index := slices.Index(priorityWords, word)
	if index < 0 {
		v.Fail("unknown priority %.60q; %s", word, typo.Suggest(word, priorityWords))
	}
	return PriorityLowest + Priority(index)
}

func (r *reader) uploads(v tomlfile.Value) (names []string) {
	for _, item := range v.List(maxEntries) {
		name := r.name(item)
		if strings.ContainsAny(name, "\r\n") || slices.Contains(names, name) {
			item.Fail("upload cannot take %.60q; list each output's logical name once", name)
		}
		names = append(names, name)
	}
	return names
}

// checkStep refuses keys that contradict each other.
func checkStep(s *Step, tables layers) {
	if s.Daemon {
		tables.refuse("has no meaning for a daemon, which is never waited for; remove it, or daemon",
			"workers", "weight", "progress_file", "progress_pattern", "checkpoint_file", "checkpoint_portable",
			"upload", "wait_for_children", "time_limit", "stall_timeout", "stall_restarts")
	}
	if s.IsQueue() {
		tables.refuse("is for a main program, and a queue has none; move it to [step.workers]", "stdin", "stdout", "stderr")
		if s.Workers.Persistent && s.WaitForChildren {
			tables.refuse("has no meaning for persistent workers, whose units end with their answers; remove it", "wait_for_children")
		}
		for _, key := range []string{"progress_file", "progress_pattern"} {
			if v := tables.get(key); v.Exists() {
				v.Warn("%s is not read in a queue, whose progress is its finished units", key)
			}
		}
	}
	if s.ProgressFile != "" {
		tables.refuse("and progress_file are two sources of progress; keep one", "progress_pattern")
	}
	if s.ProgressFile != "" && s.ProgressFile == s.CheckpointFile {
		tables.get("checkpoint_file").Warn("checkpoint_file is also the progress file, so each report of progress counts as saved work")
	}
	if s.CheckpointTiedToGPU && s.CheckpointFile == "" {
		tables.refuse(`needs the file to discard on another card; add a line such as checkpoint_file = "checkpoint"`, "checkpoint_portable")
	}
	if s.StallRestarts > 0 && !tables.get("stall_timeout").Exists() {
		tables.refuse(`needs a watchdog; add a line such as stall_timeout = "10m"`, "stall_restarts")
	}
}

func (r *reader) programName(s *Step) string {
	words := s.Command
	if s.IsQueue() {
		words = s.Workers.Command
	}
	same := func(name string) string { return name }
	program := words[0].Expand(&Values{Params: r.job.Params, File: same, Dir: same})
	return nameAfter(strings.ReplaceAll(program, `\`, "/"))
}

// nameAfter names a step after its program. No file's name is longer, and a plan pads each row to it.
func nameAfter(program string) string { return fmt.Sprintf("%.255s", path.Base(program)) }
