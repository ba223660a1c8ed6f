package job

import (
	"runtime"
	"slices"
	"strings"
	"time"

	"allot/internal/lazy"
	"allot/internal/tomlfile"
)

const defaultTrickleGap = time.Hour

// reader builds a Job from a job.toml.
type reader struct {
	file      *tomlfile.File
	job       *Job
	platform  platform
	dirs      []string // the unpacked folders so far
	shape     shape
	expansion int // bytes that parameters have added
	patterns  patternBudget
}

// ParseTOML reads a job.toml that messages call name. set overrides its parameters.
func ParseTOML(name string, data []byte, set map[string]string) (*Job, error) {
	return parseTOMLFor(platform{runtime.GOOS, runtime.GOARCH}, name, data, set)
}

func parseTOMLFor(p platform, name string, data []byte, set map[string]string) (*Job, error) {
	file, top, err := tomlfile.Parse(name, data, sections...)
	if err != nil {
		return nil, err
	}
	if err := refuseDockerJob(name, top); err != nil {
		return nil, err
	}
	r := &reader{file: file, job: New(name, TOML), platform: p, patterns: patternBudget{seen: map[string]bool{}, hasTotal: map[string]bool{}}}
	declared := r.readParams(top.Get("params"))
	if err := file.Err(); err != nil {
		return nil, err
	}
	if err := r.overrideParams(declared, set); err != nil {
		return nil, err
	}
	r.readSettings(top)
	r.readFiles(top)
	r.readUnpacks(top.Get("unpack"))
	r.job.Env = r.variables(nil, top.Get("env"), stepScope)
	r.readSteps(top.Get("step"))
	r.readSandbox(top.Get("sandbox"))
	r.readZip(top.Get("zip_output").Table(zipSection))
	r.readCredit(top.Get("credit").Table(creditSection))
	r.readTrickles(top.Get("trickle"))
	if err := file.Err(); err != nil {
		return nil, err
	}
	r.job.Warnings = file.Warnings()
	r.job.Digest = r.job.digest()
	return r.job, nil
}

// assign stores what read makes of v, unless the file leaves v out.
func assign[T any](field *T, v tomlfile.Value, read func(tomlfile.Value) T) {
	if v.Exists() {
		*field = read(v)
	}
}

func (r *reader) readSettings(top tomlfile.Table) {
	j := r.job
	assign(&j.Grace, top.Get("grace"), r.duration)
	if j.Grace > MaxGrace {
		top.Get("grace").Fail("grace is %s, but the client kills a task 60s after it asks it to quit; give at most %s", j.Grace, MaxGrace)
	}
	assign(&j.MaxProcesses, top.Get("max_processes"), r.count(1, maxProcesses))
	assign(&j.GraphicsStatus, top.Get("graphics_status"), r.flag)
	assign(&j.NoLearning, top.Get("learn"), r.opposite)
	assign(&j.GPUs, top.Get("gpus"), r.count(1, MaxGPUs))
	assign(&j.GPUFence, top.Get("gpu_fence"), r.fence)

	cache := top.Get("cache").Table(cacheSection)
	assign(&j.Cache.MaxSize, cache.Get("max_size"), r.size)
	assign(&j.Cache.MaxAge, cache.Get("max_age"), r.period)
	if j.Cache.MaxSize == 0 {
		cache.Get("max_size").Fail(`max_size is 0; give a size such as "20GB", or leave cache out of each [[unpack]]`)
	}
}

func (r *reader) readZip(t tomlfile.Table) {
	if !t.Exists() {
		return
	}
	zip := &Zip{Line: t.Line, Archive: r.name(t.Require("archive", `"out.zip"`))}
	for _, item := range t.Require("patterns", `['\.csv$']`).List(maxWords) {
		if _, err := CompilePattern(item.Text()); err != nil {
			item.Fail("patterns: %v", err)
		}
		zip.Patterns = append(zip.Patterns, item.Text())
	}
	if len(zip.Patterns) == 0 {
		t.Get("patterns").Warn("patterns is empty, so the archive will hold nothing")
	}
	r.job.Zip = zip
}

func (r *reader) readCredit(t tomlfile.Table) {
	if !t.Exists() {
		return
	}
	credit := &Credit{}
	assign(&credit.Trickle, t.Get("trickle"), r.period)
	if credit.Trickle == 0 || t.Get("work").Exists() || t.Get("per_unit").Exists() {
		assign(&credit.Work, t.Get("work"), r.number)
		assign(&credit.PerUnit, t.Get("per_unit"), r.number)
		t.Require("work", "1_000_000")
		t.Require("per_unit", "0.001")
	}
	r.job.Credit = credit
}

var varietyPattern = lazy.Regexp(`^[A-Za-z0-9_.-]+$`)

func (r *reader) readTrickles(list tomlfile.Value) {
	for _, t := range list.Tables(trickleSection, maxTrickles) {
		trickle := Trickle{
			Variety: r.name(t.Require("variety", `"status"`)),
			File:    r.path(slotScope)(t.Require("file", `"status.txt"`)),
			Every:   defaultTrickleGap,
		}
		assign(&trickle.Every, t.Get("every"), r.period)
		if len(trickle.Variety) > maxVarietyBytes || !varietyPattern().MatchString(trickle.Variety) {
			t.Get("variety").Fail("variety %.60q cannot be sent; use up to %d letters, digits, dots, - and _", trickle.Variety, maxVarietyBytes)
		}
		r.job.Trickles = append(r.job.Trickles, trickle)
	}
}

// variables adds a table of environment variables to env, replacing those of the same name.
func (r *reader) variables(env []Variable, table tomlfile.Value, in scope) []Variable {
	for _, v := range limited(table) {
		if strings.ContainsAny(v.Key, "=\x00") {
			v.Fail("%.60q cannot name an environment variable; write NAME = \"value\"", v.Key)
		}
		switch v.Raw().(type) {
		case int64, bool: // but not a float, which would turn 3.10 into 3.1
			v = v.Replace(formatParam(v.Raw()), "")
		}
		env = slices.DeleteFunc(env, func(old Variable) bool { return old.Name == v.Key })
		env = append(env, Variable{Name: v.Key, Value: r.text(v, in)})
	}
	return env
}

// limited returns the entries of a table of parameters or variables.
func limited(table tomlfile.Value) []tomlfile.Value {
	entries := table.Entries()
	if len(entries) > maxEntries {
		entries[maxEntries].Fail("%s has %d entries, and the limit is %d; use fewer", table.Key, len(entries), maxEntries)
		return nil
	}
	return entries
}
