package appconfig

import (
	"slices"

	"allot/internal/lazy"
	"allot/internal/stockxml"
	"allot/internal/typo"
)

// Version is an app version as the client holds it.
type Version struct {
	App, PlanClass    string
	GPU               bool
	CPUs, GPUs        float64
	Cmdline           string
	FractionDoneExact bool
	BesideGPUVersion  bool // its app has a GPU version, for which a <gpu_versions> is no mistake
}

// ClassesOf returns the plan classes of the app's versions, sorted.
func ClassesOf(versions []Version, app string) []string {
	var classes []string
	for _, v := range versions {
		if v.App == app {
			classes = append(classes, v.PlanClass)
		}
	}
	slices.Sort(classes)
	return slices.Compact(classes)
}

var gpuClass = lazy.Regexp(`(?i)cuda|nvidia|opencl|gpu|(^|[^a-z])(ati|amd|metal)([^a-z]|$)`)

// IsGPUClass reports whether a plan class is named as projects name those that use a GPU.
func IsGPUClass(class string) bool { return gpuClass().MatchString(class) }

// Outcome is a version once the client has applied a file to it.
type Outcome struct {
	Version
	MaxConcurrent, ProjectMaxConcurrent int // 0: no limit
	CPUsTag, GPUsTag                    string
	CPUsLine, GPUsLine, CmdlineLine     int // 0: the file leaves it alone
	Findings                            []Finding
}

// Apply returns what the client makes of the version: <app> blocks first, then <app_version> blocks.
func (c *Config) Apply(v Version) Outcome {
	o := Outcome{Version: v}
	if c.Refusal != nil {
		return o
	}
	var found Config
	o.ProjectMaxConcurrent = int(c.root.number("project_max_concurrent"))
	setCPUs := func(b *block, tag string) {
		f := b.fields[tag]
		if o.CPUsLine != 0 && f.number != o.CPUs {
			found.note(o.CPUsLine, false, "<%s> is overridden by the <%s> in line %d; keep one of them", o.CPUsTag, tag, f.line)
		}
		o.CPUs, o.CPUsTag, o.CPUsLine = f.number, tag, f.line
	}
	apps := c.appBlocks(v.App)
	for _, b := range apps {
		o.MaxConcurrent, o.FractionDoneExact = int(b.number("max_concurrent")), b.number("fraction_done_exact") != 0
		switch {
		case b.setsGPUVersions() && v.GPU:
			o.GPUs, o.GPUsTag, o.GPUsLine = b.gpu.number("gpu_usage"), "gpu_usage", b.gpu.fields["gpu_usage"].line
			setCPUs(b.gpu, "cpu_usage")
		case b.setsGPUVersions() && !v.BesideGPUVersion:
			found.note(b.gpu.line, false, "<gpu_versions> does nothing for a version that uses no GPU; set <avg_ncpus> in an <app_version>")
		}
	}
	if len(apps) > 0 && !apps[len(apps)-1].has("fraction_done_exact") {
		found.note(apps[len(apps)-1].line, false, "an <app> without <fraction_done_exact/> turns that off, even if the project set it; "+
			"add it, so that the time left follows the task's progress")
	}
	for _, b := range c.versionBlocks(v.App) {
		if b.text("plan_class") != v.PlanClass {
			continue
		}
		if b.number("avg_ncpus") != 0 {
			setCPUs(b, "avg_ncpus")
		}
		if f := b.fields["ngpus"]; f.number != 0 && v.GPU {
			o.GPUs, o.GPUsTag, o.GPUsLine = f.number, "ngpus", f.line
		} else if f.number != 0 {
			found.note(f.line, false, "<ngpus> gives no GPU to a version that uses none; remove it")
		}
		if f := b.fields["cmdline"]; f.text != "" {
			o.Cmdline, o.CmdlineLine = f.text, f.line
		}
	}
	o.Findings = append(found.Findings, c.misses(v)...)
	return o
}

// misses explains why the file does not reach the version.
func (c *Config) misses(v Version) []Finding {
	var found Config
	apps, classes := c.Apps(), c.PlanClasses(v.App)
	switch {
	case len(apps) > 0 && !slices.Contains(apps, v.App):
		found.note(c.root.line, false, "no block names the app %s, so it keeps the project's grant; %s",
			stockxml.Quote(v.App), typo.Suggest(v.App, apps))
	case v.GPU && c.MentionsGPU(v.App) && !slices.ContainsFunc(classes, func(class string) bool { return class == "" || IsGPUClass(class) }):
		// <gpu_versions> is for this version, and the other blocks are for the app's CPU versions.
	case len(classes) > 0 && !slices.Contains(classes, v.PlanClass):
		found.note(c.versionBlocks(v.App)[0].line, false, "no <app_version> of this app has %s, so none applies to this version; "+
			"<plan_class> must match exactly", describeClass(v.PlanClass))
	}
	return found.Findings
}
