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
func (l layers) get(key string) tomlfile.Value { return l[l.lastWith(key)].Get(key) }

// lastWith returns the index of the last table that gives a key, or 0 if none does.
func (l layers) lastWith(key string) int {
	for i, t := range slices.Backward(l) {
		if t.Get(key).Exists() {
			return i
		}
	}
	return 0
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
	inStep, workers, units, inputs bool
}

func (r *reader) readSteps(list tomlfile.Value) {
	for _, base := range list.Tables(stepSection, MaxSteps) {
		own, others := r.platform.choose(base)
		for _, other := range others {
			r.readStep(other) // for its errors, which the job's author may not see otherwise
		}
		step := r.readStep(own)
		r.platform.warnOfIdleKeys(&step, own)
		r.addImage(&step, own)
		r.job.Steps = append(r.job.Steps, step)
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
	if r.shape = (shape{inStep: true}); workers != nil {
		r.shape.workers, r.shape.inputs = true, workers.get("inputs").Exists()
		r.shape.units = r.shape.inputs || workers.get("units").Exists()
	}
	defer func() { r.shape = shape{} }()

	s := Step{Line: tables[0].Line, Weight: 1}
	for _, t := range tables {
		r.readProgram(&s, t)
		r.readNeeds(&s, t)
		r.readProgress(&s, t)
		r.readResume(&s, t)
		r.readWatch(&s, t)
	}
	if s.Image != "" && len(s.Command) == 0 && (workers == nil || !workers.get("command").Exists()) {
		s.Command = []Text{EntryPoint}
	}
	if s.Image != "" && s.StopSignal == "" && tables.get("stop_signal").Exists() {
		s.StopSignal = "TERM" // it overrides the image's own
	}
	if workers != nil {
		s.Workers = r.readWorkers(workers, s.IsQueue())
	}
	if s.IsQueue() && !s.HasPool() {
		tables[0].Fail(`the step has no command%s; add command = ["program", "argument"], or one in [step.workers] for a queue`, r.platform.lacking(tables))
		return s
	}
	checkStep(&s, tables)
	r.checkProgress(&s, tables)
	r.checkResume(&s, tables)
	r.warnOfPathsInImage(&s, tables, workers)
	if s.Name == "" {
		s.Name = r.programName(&s)
	}
	return s
}

func (r *reader) readProgram(s *Step, t tomlfile.Table) {
	assign(&s.Name, t.Get("name"), r.name)
	assign(&s.Command, t.Get("command"), r.command(stepScope))
	assign(&s.Image, t.Get("image"), r.image)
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
	assign(&s.GPUFence, t.Get("gpu_fence"), r.fence)
	assign(&s.Threads, t.Get("threads"), r.count(1, MaxThreads))
	assign(&s.Priority, t.Get("priority"), r.priority)
	if v := t.Get("limit_cpu_count"); v.Exists() {
		s.LimitCPUCount, s.LimitAllCPUCounts = r.flagOr("all", v)
	}
	assign(&s.NoThreadVariables, t.Get("thread_variables"), r.opposite)
}

// readWatch reads what the step is worth, and when it ends.
func (r *reader) readWatch(s *Step, t tomlfile.Table) {
	assign(&s.Weight, t.Get("weight"), r.number)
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
			"upload", "wait_for_children", "time_limit", "stall_timeout", "stall_restarts",
			"progress_total", "progress_log", "line_buffered", "stop_signal", "launcher", "resume_command")
	}
	if s.IsQueue() {
		tables.refuse("is for a main program, and a queue has none; move it to [step.workers]", "stdin", "stdout", "stderr")
		if s.Workers.Persistent && s.WaitForChildren {
			tables.refuse("has no meaning for persistent workers, whose units end with their answers; remove it", "wait_for_children")
		}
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
	if words[0] == EntryPoint {
		words = []Text{Literal(s.Image)}
	}
	program := words[0].Expand(r.job.NamesAsWritten())
	return nameAfter(strings.ReplaceAll(program, `\`, "/"))
}

// nameAfter names a step after its program. No file's name is longer, and a plan pads each row to it.
func nameAfter(program string) string { return fmt.Sprintf("%.255s", path.Base(program)) }
