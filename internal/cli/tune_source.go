package cli

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"allot/gpu"
	"allot/internal/advice"
	"allot/internal/appconfig"
	"allot/internal/boinc"
	"allot/internal/frontend"
	"allot/internal/host"
	"allot/internal/job"
	"allot/internal/profile"
	"allot/internal/textfile"
	"allot/internal/typo"
	"allot/wrapper"
)

// tuneSource is what advice is made from.
type tuneSource struct {
	options           wrapper.Options
	projectDir        string
	projectIsArgument bool
	client            appconfig.Client
	machine           advice.Machine
}

// unnamedApp stands in the printed file until the user supplies the name.
const unnamedApp = "APP_NAME"

func (t *tuning) findNeeds() (needs []advice.Need, err error) {
	if err := t.findMachine(); err != nil {
		return nil, err
	}
	if t.options.JobFile == "" {
		needs, err = t.measuredNeeds()
	}
	if err == nil && needs == nil {
		needs, err = t.declaredNeeds()
	}
	for i := range needs {
		needs[i].GPUs = max(needs[i].GPUs, t.severalCards(needs[i]))
	}
	if t.options.HostFile == "" && slices.ContainsFunc(needs, func(n advice.Need) bool { return n.GPU }) {
		cards, _ := wrapper.FindGPUs()
		t.machine.GPUs = gpu.AddRecorded(cards, t.client.DataDir)
	}
	return needs, err
}

// severalCards returns how many cards the client gives each task of a version, or 0 if that is not more than one.
// A profile does not say, and a gpu_usage of 1 would take the other cards away.
func (t *tuning) severalCards(need advice.Need) int {
	i := slices.IndexFunc(t.client.Versions, func(v appconfig.Version) bool { return v.App == need.App && v.PlanClass == need.PlanClass })
	if i < 0 || !(t.client.Versions[i].GPUs > 1) {
		return 0
	}
	return int(math.Ceil(min(t.client.Versions[i].GPUs, job.MaxGPUs)))
}

func (t *tuning) findMachine() error {
	h, err := loadHost(t.options.HostFile)
	if err != nil {
		return err
	}
	if t.client, err = appconfig.ReadClient(t.projectDir); err != nil {
		t.warn("%v", err)
	}
	t.machine = machineOf(h, t.client)
	return nil
}

func machineOf(h host.Host, c appconfig.Client) advice.Machine {
	return advice.Machine{
		CPUs: h.CPUs, Memory: h.Memory, GPUs: h.GPUs,
		CPUPercent: c.CPUPercent, MaxCPUs: c.MaxCPUs, BusyMemory: c.BusyMemory, IdleMemory: c.IdleMemory,
	}
}

// measuredNeeds returns none, and no error, if the directory has a job in place of profiles.
func (t *tuning) measuredNeeds() ([]advice.Need, error) {
	profiles, problem := profile.List(t.projectDir)
	if problem != nil {
		t.warn("cannot use every profile: %v", problem)
	}
	all := advice.ProfileNeeds(profiles, t.machine)
	if len(all) == 0 {
		return nil, t.findJob(problem)
	}
	if len(t.options.Set) > 0 {
		return nil, errors.New("--set needs a job file; profiles hold what tasks have measured")
	}
	var needs []advice.Need
	var names []string
	for _, need := range all {
		names = append(names, need.App)
		switch err := errors.Join(appconfig.CheckName(need.App), appconfig.CheckName(need.PlanClass)); {
		case t.app != "" && need.App != t.app, t.planClass != nil && need.PlanClass != *t.planClass:
		case err != nil:
			t.warn("a profile is left out: %v", err)
		case t.client.Versions != nil && !slices.Contains(appconfig.ClassesOf(t.client.Versions, need.App), need.PlanClass):
			t.warn("%s is left out: the client no longer has that version", describeVersion(need.App, need.PlanClass, need.GPU))
		default:
			needs = append(needs, need)
		}
	}
	switch {
	case needs != nil:
		return needs, nil
	case t.app != "" && !slices.Contains(names, t.app):
		return nil, fmt.Errorf("no task of %q has left a profile in %s; %s", t.app, t.projectDir, visible(typo.Suggest(t.app, slices.Compact(names))))
	}
	return nil, fmt.Errorf("no profile in %s is of a version that is asked for and that the client has; name the job file", t.projectDir)
}

func (t *tuning) findJob(problem error) error {
	for _, dir := range []string{t.projectDir, "."} {
		if file := frontend.ChooseJobFile(dir).File; file != "" && (dir == t.projectDir || !t.projectIsArgument) {
			t.options.JobFile = file
			return nil
		}
	}
	if problem != nil {
		return fmt.Errorf("cannot read the profiles: %w", problem)
	}
	if err := checkProjectArg(t.projectDir); err != nil {
		return err
	}
	return fmt.Errorf("no task has left a profile in %s yet; name a job file, or a project's directory in which a task has run for 10 s", t.projectDir)
}

func (t *tuning) declaredNeeds() (needs []advice.Need, err error) {
	j, err := job.Load(boinc.Resolve(t.options.JobFile), t.options.JobFile, t.options.Set)
	if err != nil {
		return nil, err
	}
	t.result.Warnings = append(t.result.Warnings, j.Warnings...)
	need := advice.JobNeed(j, t.machine)
	versions, err := t.knownVersions(t.client)
	switch {
	case err != nil:
		return nil, err
	case versions != nil:
	case t.app == "" && t.target != "":
		return nil, errors.New("--write needs the app's short name, as in client_state.xml; add --app NAME")
	default:
		versions = []appconfig.Version{t.assumedVersion(need.GPU)}
	}
	for _, v := range versions {
		need.App, need.PlanClass, need.GPU = v.App, v.PlanClass, v.GPU
		needs = append(needs, need)
	}
	return needs, nil
}

func (t *tuning) assumedVersion(jobUsesGPU bool) appconfig.Version {
	v := t.assume(jobUsesGPU)
	// A file that cannot be read is reported when it is written. A GPU version needs no class.
	if old, err := textfile.Read(t.target, t.target); err == nil && !v.GPU {
		if named := t.assumeFrom(appconfig.Parse(old), false); named != v {
			t.note("the version is taken from this app's blocks in %s; --plan-class and --uses-gpu pick another", t.target)
			return named
		}
	}
	if v.App == "" {
		v.App = unnamedApp
		t.warn("replace %s with the app's short name, as in client_state.xml, or give it with --app", unnamedApp)
	}
	if !v.GPU && t.planClass == nil {
		t.note("taken for a CPU version with no plan class; if it has one, give --plan-class, and if it uses a card, --uses-gpu")
	}
	return v
}
