package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/spf13/pflag"

	"allot/internal/appconfig"
	"allot/internal/typo"
)

// versionFlags pick an app version. A nil one was not given.
type versionFlags struct {
	app       string
	planClass *string
	usesGPU   *bool
}

func (f *versionFlags) add(flags *pflag.FlagSet) {
	flags.StringVar(&f.app, "app", "", "the app's short `NAME`")
	flags.Var(parser{"NAME", func(text string) error { f.planClass = &text; return nil }}, "plan-class", "the plan class of the app's version")
	f.addUsesGPU(flags)
}

func (f *versionFlags) addUsesGPU(flags *pflag.FlagSet) {
	flags.BoolFunc("uses-gpu", "say that the app uses a GPU, or with =false that it does not (default: guessed from the job)", func(text string) error {
		value, err := strconv.ParseBool(text)
		f.usesGPU = &value
		return err
	})
}

func (f *versionFlags) check() error {
	if err := appconfig.CheckName(f.app); err != nil {
		return fmt.Errorf("cannot use --app: %w", err)
	}
	if f.planClass != nil {
		if err := appconfig.CheckName(*f.planClass); err != nil {
			return fmt.Errorf("cannot use --plan-class: %w", err)
		}
	}
	return nil
}

// knownVersions returns the newest of the client's versions that the flags pick, one for each plan
// class. It returns none if the client's versions are not known.
func (f *versionFlags) knownVersions(client appconfig.Client) (picked []appconfig.Version, err error) {
	var apps []string
	for _, v := range client.Versions {
		if !slices.Contains(apps, v.App) {
			apps = append(apps, v.App)
		}
		repeated := slices.ContainsFunc(picked, func(p appconfig.Version) bool { return p.PlanClass == v.PlanClass })
		if (f.app == "" || v.App == f.app) && (f.planClass == nil || v.PlanClass == *f.planClass) &&
			(f.usesGPU == nil || v.GPU == *f.usesGPU) && !repeated {
			picked = append(picked, v)
		}
	}
	switch {
	case apps == nil:
		return nil, nil
	case f.app == "" && len(apps) > 1:
		return nil, fmt.Errorf("the project has the apps %q; pick one with --app", apps)
	case f.app != "" && !slices.Contains(apps, f.app):
		return nil, fmt.Errorf("the client knows no app %q in this project, and would skip its settings; %s", f.app, typo.Suggest(f.app, apps))
	case picked == nil:
		return nil, fmt.Errorf("the client has no such version; the app's plan classes are %q", appconfig.ClassesOf(client.Versions, cmp.Or(f.app, apps[0])))
	}
	return picked, nil
}

// assume returns the version that the flags describe.
func (f *versionFlags) assume(usesGPU bool) appconfig.Version {
	v := appconfig.Version{App: f.app, GPU: usesGPU}
	if f.planClass != nil {
		v.PlanClass, v.GPU = *f.planClass, usesGPU || appconfig.IsGPUClass(*f.planClass)
	}
	if f.usesGPU != nil {
		v.GPU = *f.usesGPU
	}
	return v
}

// assumeFrom takes what the flags leave open from the app's blocks in a file.
func (f versionFlags) assumeFrom(config *appconfig.Config, jobUsesGPU bool) appconfig.Version {
	usesGPU := jobUsesGPU || f.planClass == nil && config.MentionsGPU(f.app)
	if classes := config.PlanClasses(f.app); f.planClass == nil && len(classes) > 0 {
		alike := slices.IndexFunc(classes, func(class string) bool { return appconfig.IsGPUClass(class) == f.assume(usesGPU).GPU })
		if alike >= 0 || classes[0] == "" || !config.MentionsGPU(f.app) { // else the blocks are for its CPU versions
			f.planClass = &classes[max(alike, 0)]
		}
	}
	return f.assume(usesGPU)
}

func describeVersion(app, class string, usesGPU bool) string {
	if class != "" {
		app += ", plan class " + class
	}
	if usesGPU {
		return app + " (GPU)"
	}
	return app + " (CPU)"
}
