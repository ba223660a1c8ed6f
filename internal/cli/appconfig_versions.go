package cli

import (
	"fmt"
	"slices"

	"allot/internal/appconfig"
)

// A file with more versions than this is no volunteer's, and each costs a pass over the file.
const mostVersions = 200

// pickVersion returns the version that a job is planned for. It takes what the flags leave open from the
// client's state, or else from the file and the job.
func (c *configCheck) pickVersion(app string, jobUsesGPU bool) (appconfig.Version, error) {
	flags := c.versionFlags
	flags.app = app
	if apps := c.config.Apps(); flags.app == "" && len(apps) > 1 {
		return appconfig.Version{}, fmt.Errorf("%s has the apps %.400s; pick one with --app", c.file, fmt.Sprintf("%q", apps))
	} else if flags.app == "" && len(apps) == 1 {
		flags.app = apps[0]
	}
	if known, err := flags.knownVersions(c.client); err != nil || known != nil {
		return append(known, appconfig.Version{})[0], err
	}
	return flags.assumeFrom(c.config, jobUsesGPU), nil
}

// versionsBeside returns the app's picked version, and then its others that the flags allow: those that
// the client has, and one for each further plan class in the file.
func (c *configCheck) versionsBeside(picked appconfig.Version) []appconfig.Version {
	flags := c.versionFlags
	flags.app, flags.usesGPU = picked.App, nil
	others, _ := flags.knownVersions(c.client) // pickVersion has reported any error
	if flags.planClass == nil {
		others = append(others, c.versionsInFile(picked.App)...)
	}
	versions := []appconfig.Version{picked}
	seen := map[string]bool{picked.PlanClass: true}
	for _, v := range others {
		if !seen[v.PlanClass] && (c.usesGPU == nil || *c.usesGPU == v.GPU) {
			versions = append(versions, v)
		}
		seen[v.PlanClass] = true
	}
	hasGPUVersion := slices.ContainsFunc(versions, func(v appconfig.Version) bool { return v.GPU })
	for i := range versions {
		versions[i].BesideGPUVersion = hasGPUVersion
	}
	return versions
}

// versionsInFile tells a GPU version by the name of its class. One with no class is taken for a GPU
// version if the app has <gpu_versions> that no other class could be meant by.
func (c *configCheck) versionsInFile(app string) (versions []appconfig.Version) {
	classes := c.config.PlanClasses(app)
	classlessGPU := c.config.MentionsGPU(app) && !slices.ContainsFunc(classes, appconfig.IsGPUClass)
	for _, class := range classes {
		versions = append(versions, appconfig.Version{App: app, PlanClass: class, GPU: appconfig.IsGPUClass(class) || (class == "" && classlessGPU)})
	}
	return versions
}
