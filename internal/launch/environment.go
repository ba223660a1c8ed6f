package launch

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"allot/internal/job"
	"allot/internal/proc"
	"allot/internal/sandbox"
	"allot/scheduler"
)

type environment map[string]string

func (e environment) list() []string {
	entries := make([]string, 0, len(e))
	for _, name := range slices.Sorted(maps.Keys(e)) {
		entries = append(entries, name+"="+e[name])
	}
	return entries
}

func (e environment) prepend(name string, dirs ...string) {
	if e[name] != "" {
		dirs = append(slices.Clone(dirs), e[name])
	}
	if len(dirs) > 0 {
		e[name] = strings.Join(dirs, string(filepath.ListSeparator))
	}
}

func (e environment) setDefault(name, value string) {
	if _, isSet := e[name]; !isSet {
		e[name] = value
	}
}

func (e environment) setAll(variables []job.Variable, values *job.Values) {
	for _, variable := range variables {
		e[proc.VariableKey(variable.Name)] = variable.Value.Expand(values)
	}
}

// notInherited are Allot's variables that only some programs get. If Allot runs under another Allot,
// the rest of its programs must not see the outer one's values.
var notInherited = []string{
	proc.MarkVariable, allCountsVariable, "ALLOT_WORKER", "ALLOT_UNIT", "ALLOT_PERSISTENT",
	"ALLOT_INPUT", "ALLOT_INPUT_NAME", "ALLOT_CHECKPOINT_FILE", "ALLOT_PROGRESS_FILE",
}

// inheritedEnvironment is Allot's own, with a home and a temporary folder that can be written to.
// With cleared it keeps only what a program needs to start and to find its card.
func (s Setting) inheritedEnvironment(cleared bool) environment {
	e := environment{}
	for _, entry := range os.Environ() {
		name, value, _ := strings.Cut(entry, "=")
		name = proc.VariableKey(name)
		if !slices.Contains(notInherited, name) && (!cleared || slices.Contains(essentialVariables, name) || s.Card.DependsOn(name)) {
			e[name] = value
		}
	}
	if s.Box.Restricts() {
		s.useSandboxFolders(e, cleared)
		return e
	}
	s.replaceFolder(e, tempVariable, cmp.Or(e[tempVariable], defaultTemp), "allot_tmp", sandbox.LongestTemp)
	if !cleared {
		s.replaceFolder(e, homeVariable, e[homeVariable], homeDir, longestHome)
	}
	return e
}

func (s Setting) helperEnvironment(cleared bool) []string {
	e := s.inheritedEnvironment(cleared)
	e["GOMAXPROCS"] = strconv.Itoa(s.HelperThreads())
	e.setAll(s.SetupVariables(), s.Values(NoStep))
	s.Card.Fence(e)
	return e.list()
}

// SetupVariables are those of the job that an archive's set-up command gets. Its result may be shared
// by other tasks, so those with a macro are left out.
func (s Setting) SetupVariables() []job.Variable {
	return slices.DeleteFunc(slices.Clone(s.Job.Env), func(v job.Variable) bool { return strings.Contains(string(v.Value), "${") })
}

func (l *Launcher) environmentFor(s Setting, run *Step, role scheduler.Role, values *job.Values) (environment, error) {
	step := &s.Job.Steps[run.Index]
	if run.inherited == nil {
		if run.container != nil {
			run.inherited = run.container.environment(s)
		} else {
			run.inherited = s.inheritedEnvironment(step.ClearEnv)
		}
		run.inherited.activate(s, step)
	}
	e := maps.Clone(run.inherited)
	cpuCount, limitsAll := s.cpuCount(step, role, values), s.LimitsAllCounts(step)
	if !step.NoThreadVariables {
		e.sizePools(values.Threads, cpuCount)
	} else if step.LimitCPUCount || limitsAll {
		e[pythonCPUCount] = strconv.Itoa(cpuCount)
	}
	if limitsAll && systemCountVariable != "" {
		e[systemCountVariable] = strconv.Itoa(cpuCount)
	}
	if step.ProgressPattern != "" || step.LineBuffered {
		e["PYTHONUNBUFFERED"] = "1" // or progress would arrive in blocks of 8 kB
	}
	if step.LineBuffered { // for a host that gives no terminal
		e["GFORTRAN_UNBUFFERED_PRECONNECTED"] = "y"
	}
	e.describeTask(s, run, role, values)
	e.setAll(s.Job.Env, values)
	e.setAll(step.Env, values)
	if role.Kind != scheduler.Main {
		e.setAll(step.Workers.Env, values)
	}
	if step.NoThreadVariables {
		e.suggestPools(values.Threads)
		if s.capsOpenMP() {
			e.setDefault("OMP_WAIT_POLICY", "passive")
		}
	}
	s.Card.For(step).Fence(e)
	if e.addPrograms(s, step, values); run.container != nil {
		run.container.addDrivers(e)
	}
	if limitsAll {
		e[allCountsVariable] = strconv.Itoa(cpuCount)
	}
	viewListsMore := values.Threads > cpuCount // see cpuShare
	if step.LimitCPUCount || (limitsAll && (viewListsMore || checkView() != nil)) {
		dir, err := l.writeSitecustomize(s.Scratch)
		e.prepend("PYTHONPATH", dir)
		return e, err
	}
	return e, nil
}

// describeTask sets the ALLOT_ variables.
func (e environment) describeTask(s Setting, run *Step, role scheduler.Role, values *job.Values) {
	macros := []string{"workers", "threads", "cpus", "gpu", "gpus", "gpu_vendor", "opencl_device", "slot", "project_dir", "units"}
	if role.Kind != scheduler.Main {
		macros = append(macros, "worker", "unit")
	}
	for _, macro := range macros {
		e["ALLOT_"+strings.ToUpper(macro)] = job.Text("${" + macro + "}").Expand(values)
	}
	if role.Kind == scheduler.QueueUnit && s.Job.Steps[run.Index].Workers.Persistent {
		e["ALLOT_PERSISTENT"] = "1"
		delete(e, "ALLOT_UNIT")
	} else if run.InputOf != nil {
		e["ALLOT_INPUT"], e["ALLOT_INPUT_NAME"] = values.Input, values.InputName
	}
	for name, value := range s.Job.Params {
		e[job.ParamVariable(name)] = value
	}
	e["ALLOT_PACKED"] = "0"
	if workers := s.Job.Steps[run.Index].Workers; workers != nil && workers.Packed {
		e["ALLOT_PACKED"] = "1"
	}
	e["ALLOT_CHECKPOINT_PERIOD"] = strconv.Itoa(int(s.Terms.CheckpointPeriod.Seconds()))
	for name, path := range map[string]string{"ALLOT_PROGRESS_FILE": run.ProgressFile, "ALLOT_CHECKPOINT_FILE": run.CheckpointFile} {
		if path != "" {
			e[name] = path
		}
	}
}
