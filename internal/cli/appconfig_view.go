package cli

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"allot/internal/appconfig"
	"allot/wrapper"
)

// configView is what the client makes of the file. docs/commands.md describes its JSON.
type configView struct {
	File                 string              `json:"file"`
	App                  string              `json:"app"`
	PlanClass            string              `json:"plan_class"`
	UsesGPU              bool                `json:"uses_gpu"`
	CPUs                 float64             `json:"cpus"`
	CPUsSource           string              `json:"cpus_source"`
	GPUUsage             float64             `json:"gpu_usage"`
	MaxConcurrent        int                 `json:"max_concurrent"`
	ProjectMaxConcurrent int                 `json:"project_max_concurrent"`
	Cmdline              string              `json:"cmdline"`
	FractionDoneExact    bool                `json:"fraction_done_exact"`
	Reasons              []string            `json:"reasons"`
	Findings             []appconfig.Finding `json:"findings"`

	fromCmdline wrapper.Options
}

// configViews has one view for each app version that is shown.
type configViews []*configView

func (v *configView) say(format string, args ...any) {
	v.Reasons = append(v.Reasons, fmt.Sprintf(format, args...))
}

func (v *configView) describe(o appconfig.Outcome, findings []appconfig.Finding) {
	usable := func(x float64) float64 { // as a task reads it: the client hands it over with six decimals
		if !(x > 0) || math.IsInf(x, 1) {
			return 0
		}
		return math.Round(min(x, 1e9)*1e6) / 1e6
	}
	v.App, v.PlanClass, v.UsesGPU, v.Cmdline, v.FractionDoneExact = o.App, o.PlanClass, o.GPU, o.Cmdline, o.FractionDoneExact
	v.CPUs, v.GPUUsage, v.MaxConcurrent, v.ProjectMaxConcurrent = usable(o.CPUs), usable(o.GPUs), o.MaxConcurrent, o.ProjectMaxConcurrent
	v.Findings = append([]appconfig.Finding{}, appconfig.SortFindings(findings)...)
	v.Reasons = slices.Insert(v.Reasons, 0, "version: "+describeVersion(cmp.Or(o.App, "any app"), o.PlanClass, o.GPU))
	switch {
	case o.CPUsLine > 0:
		v.CPUsSource = fmt.Sprintf("%s in %s:%d", o.CPUsTag, filepath.Base(v.File), o.CPUsLine)
	case o.CPUs > 0:
		v.CPUsSource = "the version's own, as the file sets none"
	default:
		v.CPUs, v.CPUsSource = 1, "assumed: the file sets none, so the project's own stands"
	}
	v.say("CPU grant: %g (%s)", v.CPUs, v.CPUsSource)
	if v.GPUUsage > 0 {
		v.say("GPU usage: %g", v.GPUUsage)
	}
	limit := func(n int) string {
		if n == 0 {
			return "any number"
		}
		return fmt.Sprint(max(n, 0))
	}
	v.say("tasks at once: %s of this app, %s of the project", limit(o.MaxConcurrent), limit(o.ProjectMaxConcurrent))
	if o.CmdlineLine > 0 {
		v.say("command line: %s (it replaces the version's, and follows the workunit's)", o.Cmdline)
	}
}

// warnings returns the findings of all versions as lines, each once and in the order of the file.
func (views configViews) warnings() []string {
	var findings []appconfig.Finding
	seen := map[appconfig.Finding]bool{}
	for _, v := range views {
		for _, finding := range v.Findings {
			if !seen[finding] {
				findings, seen[finding] = append(findings, finding), true
			}
		}
	}
	lines := []string{}
	for _, finding := range appconfig.SortFindings(findings) {
		if finding.Notice {
			finding.Message += " (the client shows a notice)"
		}
		lines = append(lines, finding.At(views[0].File))
	}
	return lines
}

func (views configViews) text() string {
	var text strings.Builder
	text.WriteString("The client makes of " + visible(views[0].File) + ":\n")
	for _, v := range views {
		for _, line := range v.Reasons {
			text.WriteString("  " + visible(line) + "\n")
		}
		text.WriteString("\n")
	}
	return text.String()
}

// showAlone serves a volunteer, who has the file and no job. With no --app, it covers every app.
func (c *configCheck) showAlone(out io.Writer, options wrapper.Options) error {
	if err := c.read(options.HostFile); err != nil {
		return err
	}
	apps := []string{c.app}
	if all := c.config.Apps(); c.app == "" && len(all) > 1 && len(all) <= mostVersions {
		apps = all
	}
	var versions []appconfig.Version
	var skipped []error
	for _, app := range apps {
		if picked, err := c.pickVersion(app, false); err != nil {
			skipped = append(skipped, err)
		} else {
			versions = append(versions, c.versionsBeside(picked)...)
		}
	}
	if versions == nil && len(apps) == 1 {
		return skipped[0]
	}
	views, text := configViews{}, ""
	if versions != nil {
		views = c.views(versions)
		text = views.text()
	}
	warnings := views.warnings()
	for _, err := range skipped {
		warnings = append(warnings, err.Error())
	}
	for _, line := range warnings {
		text += "warning: " + visible(line) + "\n"
	}
	result := map[string]any{"version": 1, "warnings": warnings, "app_versions": views}
	if len(apps) == 1 {
		result["cpus"], result["cpus_source"], result["app_config"] = views[0].CPUs, views[0].CPUsSource, views[0]
	}
	return show(out, options.JSON, result, text+"Name a job to see what Allot would then run.\n")
}
