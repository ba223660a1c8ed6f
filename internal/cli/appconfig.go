package cli

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"allot/internal/advice"
	"allot/internal/appconfig"
	"allot/internal/boinc"
	"allot/internal/host"
	"allot/internal/job"
	"allot/internal/plural"
	"allot/internal/textfile"
	"allot/wrapper"
)

// configCheck is the part of 'allot plan' that stands in for the client reading an app_config.xml.
type configCheck struct {
	versionFlags
	file          string
	config        *appconfig.Config
	client        appconfig.Client
	clientProblem error
	usableCPUs    int
}

func (c *configCheck) add(flags *pflag.FlagSet) {
	flags.StringVar(&c.file, "app-config", "", "take the grant from this app_config.xml `FILE` as the client would, and name its mistakes")
	c.versionFlags.add(flags)
}

// apply puts into the options what the client would give a task. It returns the view of that task's version,
// and then those of the app's other versions. With no --app-config it returns none.
func (c *configCheck) apply(options *wrapper.Options) (configViews, error) {
	if c.file == "" {
		if c.app != "" || c.planClass != nil || c.usesGPU != nil {
			return nil, errors.New("--app, --plan-class and --uses-gpu pick from an app_config.xml; add --app-config FILE")
		}
		return nil, nil
	}
	if err := c.read(options.HostFile); err != nil {
		return nil, err
	}
	picked, err := c.pickVersion(c.app, jobUsesGPU(*options))
	if err != nil {
		return nil, err
	}
	views := c.views(c.versionsBeside(picked))
	view := views[0]
	if len(views) > 1 {
		view.say("the job is planned for this version; --plan-class picks another")
	}
	options.Assumed = &boinc.InitData{
		AppName: view.App, PlanClass: view.PlanClass, CPUs: view.CPUs, GPUDevice: -1, OpenCLDevice: -1, GPUUsage: view.GPUUsage,
		BusyMemory: c.client.BusyMemory, IdleMemory: c.client.IdleMemory,
	}
	if view.UsesGPU {
		options.Assumed.GPUDevice = 0
	}
	options.AssumedSource = view.CPUsSource
	addCmdline(options, view.fromCmdline)
	return views, nil
}

// views takes at least one version.
func (c *configCheck) views(versions []appconfig.Version) (views configViews) {
	ofFile := slices.Concat(c.config.Findings, c.config.CheckNames(c.client.Versions))
	for _, version := range versions[:min(len(versions), mostVersions)] {
		views = append(views, c.view(version, ofFile))
	}
	if c.clientProblem != nil {
		views[0].say("%v", c.clientProblem)
	}
	if c.client.Versions == nil && c.planClass == nil {
		views[0].say("versions are assumed from the file; --plan-class and --uses-gpu pick another")
	}
	if len(versions) > mostVersions {
		views[len(views)-1].say("more versions follow; pick one with --app and --plan-class")
	}
	return views
}

func (c *configCheck) view(version appconfig.Version, ofFile []appconfig.Finding) *configView {
	view := &configView{File: c.file}
	if c.client.Versions != nil && !slices.Contains(appconfig.ClassesOf(c.client.Versions, version.App), version.PlanClass) {
		view.say("the client has no such version now; this is what one would get")
	}
	outcome := c.config.Apply(version)
	var findings []appconfig.Finding
	view.fromCmdline, findings = readCmdline(outcome)
	findings = slices.Concat(findings, ofFile, outcome.Findings)
	if outcome.CPUsLine > 0 && outcome.CPUs > float64(c.usableCPUs) {
		findings = append(findings, appconfig.Finding{Line: outcome.CPUsLine, Message: fmt.Sprintf(
			"<%s> is above the %s that BOINC may use, so the task may never start; lower it", outcome.CPUsTag, plural.Of(c.usableCPUs, "CPU"))})
	}
	view.describe(outcome, findings)
	return view
}

func loadHost(file string) (host.Host, error) {
	if file != "" {
		return host.Load(file)
	}
	return host.Detect()
}

// read takes in the file, the client's own files around it, and the host.
func (c *configCheck) read(hostFile string) error {
	if err := c.readFile(); err != nil {
		return err
	}
	c.client, c.clientProblem = appconfig.ReadClient(filepath.Dir(c.file))
	h, err := loadHost(hostFile)
	c.usableCPUs = machineOf(h, c.client).UsableCPUs()
	return err
}

func (c *configCheck) readFile() error {
	if isDir(c.file) {
		c.file = filepath.Join(c.file, appconfig.FileName)
	}
	data, err := textfile.Read(c.file, c.file)
	if err != nil {
		return err
	}
	if c.config = appconfig.Parse(data); c.config.Refusal == nil {
		return c.check()
	}
	lines := []string{visible(c.config.Refusal.At(c.file)) + " (until then the client refuses the whole file, with a notice)"}
	for _, finding := range c.config.Findings {
		lines = append(lines, "also "+visible(finding.At(c.file)))
	}
	return errors.New(strings.Join(lines, "\n"))
}

// jobUsesGPU leaves a bad job to the plan, which reports it.
func jobUsesGPU(options wrapper.Options) bool {
	name := cmp.Or(options.JobFile, wrapper.DefaultJobFile())
	j, err := job.Load(boinc.Resolve(name), name, options.Set)
	return err == nil && advice.UsesGPU(j)
}

// readCmdline returns what Allot makes of a version's command line, and what in it defeats the grant.
func readCmdline(o appconfig.Outcome) (options wrapper.Options, findings []appconfig.Finding) {
	found := func(format string, args ...any) {
		findings = append(findings, appconfig.Finding{Line: o.CmdlineLine, Message: fmt.Sprintf(format, args...)})
	}
	options, err := parseWrapperArgs(appconfig.SplitCmdline(o.Cmdline), false)
	switch {
	case o.CmdlineLine == 0:
	case errors.Is(err, errVersionAsked):
		found("<cmdline> makes Allot print its version and run nothing; remove that flag")
	case err != nil:
		found("%s", describeCmdlineMistake(appconfig.SplitCmdline(o.Cmdline), err))
	case options.CPUs > 0 && options.CPUs != o.CPUs:
		found("--allot-cpus holds the task to %g, which the client does not see; set %s instead", options.CPUs, advice.Setting(o.GPU))
	case options.MaxThreads > 0 && o.CPUsLine > 0 && options.MaxThreads != max(1, int(o.CPUs)):
		found("--nthreads is %d and the CPU grant is %g; Allot needs only the grant, so remove the flag", options.MaxThreads, o.CPUs)
	}
	return options, findings
}

// describeCmdlineMistake names the first wrong flag, and what was probably meant.
func describeCmdlineMistake(words []string, cause error) string {
	effect := "every task waits, with a notice, on this <cmdline>"
	var before []string
	for _, flag := range groupFlags(words) {
		before = append(before, flag...)
		if _, err := parseWrapperArgs(before, false); err == nil {
			continue
		}
		if !strings.HasPrefix(flag[0], ownPrefix) {
			effect += ", unless the workunit passes it to the app"
		}
		if meant := meantFlag(flag); meant != nil {
			return fmt.Sprintf("%s; write %q in place of %q", effect, strings.Join(meant, " "), strings.Join(flag, " "))
		}
		break
	}
	return fmt.Sprintf("%s: %v", effect, cause)
}

// addCmdline takes from the file's command line what the user has not given.
func addCmdline(o *wrapper.Options, file wrapper.Options) {
	o.AsWrapper = o.CPUs == 0 && o.Memory == 0 // so that reasons spell a flag as it was typed
	o.CPUs, o.Memory, o.Workers = cmp.Or(o.CPUs, file.CPUs), cmp.Or(o.Memory, file.Memory), cmp.Or(o.Workers, file.Workers)
	o.GPU, o.MaxThreads, o.MemoryGrant = cmp.Or(o.GPU, file.GPU), cmp.Or(o.MaxThreads, file.MaxThreads), cmp.Or(o.MemoryGrant, file.MemoryGrant)
	o.Sandbox = o.Sandbox || file.Sandbox
	o.NoLearning = true // a task learns from its project's profiles, and never from this user's
	o.Args = slices.Concat(o.Args, file.Args)
	if file.Set != nil {
		maps.Copy(file.Set, o.Set)
		o.Set = file.Set
	}
}
