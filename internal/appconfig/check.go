package appconfig

import (
	"math"
	"slices"

	"allot/internal/stockxml"
	"allot/internal/typo"
)

// check notes what is well formed and still does not do what its writer meant.
func (c *Config) check() {
	earlier := map[string]*block{}
	for _, b := range c.apps {
		name := b.text("name")
		if name == "" {
			c.note(b.line, true, "<app> has no <name>, so the client skips it; add the app's short name")
		} else if old := earlier[name]; old != nil {
			c.note(old.line, false, "the <app> in line %d has the same name, and resets this one's max_concurrent and flags; join the two", b.line)
		}
		earlier[name] = b
		if n := b.fields["max_concurrent"]; n.number < 0 {
			c.note(n.line, false, "<max_concurrent> is %.0f, so no task of this app ever runs; write 0 for no limit", n.number)
		}
		if b.gpu != nil {
			c.checkGPUVersions(b.gpu)
		}
	}
	for _, b := range c.versions {
		if b.text("app_name") == "" {
			c.note(b.line, true, "<app_version> has no <app_name>, so the client skips it; add the app's short name")
		}
		c.checkAmounts(b, "avg_ncpus", "ngpus")
		if f, given := b.fields["avg_ncpus"]; given && f.number == 0 {
			c.note(f.line, false, "<avg_ncpus> is 0, which leaves the grant as it is; give a number above 0")
		}
	}
}

func (c *Config) checkGPUVersions(b *block) {
	c.checkAmounts(b, "gpu_usage", "cpu_usage")
	hasGPU, hasCPU := b.has("gpu_usage"), b.has("cpu_usage")
	switch {
	case !hasGPU && !hasCPU:
		c.note(b.line, false, "<gpu_versions> sets nothing; give both gpu_usage and cpu_usage")
	case !hasGPU:
		c.note(b.line, false, "<gpu_versions> has no gpu_usage, so its cpu_usage is ignored too; add <gpu_usage>1</gpu_usage>")
	case !hasCPU:
		c.note(b.line, false, "<gpu_versions> has no cpu_usage, so its gpu_usage is ignored too; add <cpu_usage>1</cpu_usage>")
	case b.number("cpu_usage") == 0:
		c.note(b.fields["cpu_usage"].line, false, "<cpu_usage> is 0, so it and gpu_usage are both ignored; give a number above 0")
	}
}

func (c *Config) checkAmounts(b *block, tags ...string) {
	for _, tag := range tags {
		if f := b.fields[tag]; !(f.number >= 0) || math.IsInf(f.number, 1) {
			c.note(f.line, false, "<%s> is %g, which no task can use; give a number above 0", tag, f.number)
		}
	}
}

// CheckNames finds the blocks that match none of the project's versions, which the client skips.
func (c *Config) CheckNames(known []Version) []Finding {
	if len(known) == 0 {
		return nil
	}
	var found Config
	var apps []string
	for _, v := range known {
		apps = append(apps, v.App)
	}
	slices.Sort(apps)
	apps = slices.Compact(apps)
	isKnown := func(name field) bool {
		if name.text != "" && !slices.Contains(apps, name.text) && len(found.Findings) < maxFindings {
			found.note(name.line, true, "the client knows no app %s and skips this block; %s",
				stockxml.Quote(name.text), typo.Suggest(name.text, apps))
		}
		return slices.Contains(apps, name.text)
	}
	for _, b := range c.apps {
		isKnown(b.fields["name"])
	}
	for _, b := range c.versions {
		app, class := b.text("app_name"), b.text("plan_class")
		if classes := ClassesOf(known, app); isKnown(b.fields["app_name"]) && !slices.Contains(classes, class) {
			found.note(b.line, true, "no version of %s has %s, so the client skips this block; its classes are %q",
				stockxml.Quote(app), describeClass(class), classes)
		}
	}
	return found.Findings
}

// describeClass names a plan class, or the lack of one.
func describeClass(class string) string {
	if class == "" {
		return "an empty plan class"
	}
	return "the plan class " + stockxml.Quote(class)
}
