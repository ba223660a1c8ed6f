package cli

import (
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"allot/internal/advice"
	"allot/internal/appconfig"
	"allot/internal/console"
)

func init() { commands = append(commands, tuneCommand) }

// tuning is one run of 'allot tune'.
type tuning struct {
	versionFlags
	tuneSource
	shareGPU bool
	target   string // the file to write; empty to print
	result   tuneView

	argsBeforeWrite int
}

// tuneView is what 'allot tune' found. docs/commands.md describes its JSON.
type tuneView struct {
	Version  int             `json:"version"`
	Apps     []advice.Advice `json:"apps"`
	Notes    []string        `json:"notes"`
	Warnings []string        `json:"warnings"`
	XML      string          `json:"xml"`
	File     string          `json:"file,omitempty"`
	Backup   string          `json:"backup,omitempty"`
}

// besideProject is the value of a --write that names no file.
const besideProject = "PROJECT_DIR"

func tuneCommand(*app) *cobra.Command {
	t := &tuning{result: tuneView{Version: 1, Warnings: []string{}}}
	cmd := &cobra.Command{
		Use:     "tune [JOB | PROJECT_DIR] [--write [FILE]]",
		GroupID: forVolunteers,
		Short:   "Work out the app_config.xml that suits this computer",
		Long: "Work out how many CPUs each task should get and how many tasks should run at once, and print that as an\n" +
			"app_config.xml, the file from which the BOINC client reads such settings. Give a project's folder to go\n" +
			"by what its tasks have used here, or a job file to go by what the job declares. The reasons go to\n" +
			"standard error. Nothing is changed unless you add --write; restart the client after that.\n" +
			"The exit status is 0 if a task fits, 1 if it does not, and 2 for bad input.",
		Example: "  allot tune job.toml --app trainer\n  allot tune /var/lib/boinc/projects/example.org --write",
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := t.takeArgs(args); err != nil {
				return err
			}
			if err := t.decide(); err != nil {
				return err
			}
			return t.deliver(cmd)
		},
	}
	flags := cmd.Flags()
	t.add(flags)
	addSetFlag(flags, &t.options)
	flags.StringVar(&t.options.HostFile, "host", "", "tune for another computer, which this `FILE` describes")
	flags.StringVar(&t.projectDir, "project", "", "with a job file: read BOINC's preferences and the app's versions for the project in this `DIR`")
	flags.BoolVar(&t.shareGPU, "share-gpu", false, "put several tasks on one GPU, if their measured use allows")
	flags.Var(parser{"FILE", func(text string) error { t.target, t.argsBeforeWrite = text, flags.NArg(); return nil }},
		"write", "merge the settings into the project's app_config.xml, or into `FILE`, and keep a backup")
	flags.Lookup("write").NoOptDefVal = besideProject
	flags.BoolVar(&t.options.JSON, "json", false, "print JSON")
	return cmd
}

func (t *tuning) warn(format string, args ...any) {
	t.result.Warnings = append(t.result.Warnings, fmt.Sprintf(format, args...))
}

func (t *tuning) note(format string, args ...any) {
	t.result.Notes = append(t.result.Notes, fmt.Sprintf(format, args...))
}

func (t *tuning) decide() error {
	needs, err := t.findNeeds()
	if err != nil {
		return err
	}
	for _, need := range needs {
		t.result.Apps = append(t.result.Apps, advice.Decide(need, t.machine, t.shareGPU))
	}
	advice.Reconcile(t.result.Apps)
	var settings []appconfig.Setting
	for _, a := range t.result.Apps {
		settings = append(settings, a.Setting)
	}
	if settings[0].App != settings[len(settings)-1].App {
		t.note("each app is sized as if it had the host to itself; the client keeps their sum within the CPUs and memory")
	}
	t.note("keep <fraction_done_exact/>: it makes BOINC work out the time left from real progress")
	if t.target == "" {
		t.result.XML = appconfig.Render(settings...)
		t.note("save this as %s in the project's directory, or let --write merge it into the one there", appconfig.FileName)
	} else if err := t.write(settings); err != nil {
		return err
	}
	t.note("then restart BOINC; Options > Read config files is not enough, since running tasks keep their old grant")
	return nil
}

func (t *tuning) write(settings []appconfig.Setting) error {
	if slices.ContainsFunc(t.result.Apps, func(a advice.Advice) bool { return !a.Fits }) {
		t.result.XML = appconfig.Render(settings...)
		t.warn("%s was not written, as a task does not fit this host", t.target)
		return nil
	}
	saved, err := appconfig.Save(t.target, settings...)
	if err != nil {
		return err
	}
	t.result.XML, t.result.File, t.result.Backup = string(saved.Text), t.target, saved.Backup
	switch {
	case !saved.Changed:
		t.note("%s already has these values", t.target)
	case saved.Backup == "":
		t.note("wrote %s", t.target)
	default:
		t.note("merged into %s; the old text is in %s", t.target, saved.Backup)
	}
	if saved.DroppedBOM {
		t.note("it is now UTF-8 with no byte order mark, as the client refuses a file that has one")
	}
	t.review(appconfig.Parse(saved.Text), settings)
	return nil
}

// review warns of what the volunteer's own text still does to the tuned apps.
func (t *tuning) review(config *appconfig.Config, settings []appconfig.Setting) {
	findings := slices.Concat(config.Findings, config.CheckNames(t.client.Versions))
	for _, s := range settings {
		outcome := config.Apply(appconfig.Version{App: s.App, PlanClass: s.PlanClass, GPU: s.GPUs > 0})
		if _, cmdlineFindings := readCmdline(outcome); outcome.CmdlineLine > 0 {
			findings = append(findings, cmdlineFindings...)
			t.note("the <cmdline> in line %d stays; it replaces the one of the project's version", outcome.CmdlineLine)
		}
		if limit := outcome.ProjectMaxConcurrent; limit > 0 && limit < s.MaxConcurrent {
			t.warn("project_max_concurrent stays at %d, which is below the %d for %s", limit, s.MaxConcurrent, s.App)
		}
	}
	for _, finding := range appconfig.SortFindings(findings) {
		t.warn("%s", finding.At(t.target))
	}
}

func (t *tuning) deliver(cmd *cobra.Command) (err error) {
	say := func(prefix string, lines ...string) {
		for _, line := range lines {
			fmt.Fprintln(cmd.ErrOrStderr(), prefix+visible(line))
		}
	}
	fits := true
	for _, a := range t.result.Apps {
		say("", describeVersion(a.App, a.PlanClass, a.Need.GPU)+":")
		say("  ", a.Reasons...)
		say("  warning: ", a.Warnings...)
		fits = fits && a.Fits
	}
	say("warning: ", t.result.Warnings...)
	say("note: ", t.result.Notes...)
	out := cmd.OutOrStdout()
	if !t.options.JSON && !console.IsTerminal(os.Stdout) {
		out = os.Stdout // the volunteer's file keeps its bytes, in whatever encoding it has
	}
	if err := show(out, t.options.JSON, t.result, t.result.XML); err != nil || fits {
		return err
	}
	return exitStatus(1)
}
