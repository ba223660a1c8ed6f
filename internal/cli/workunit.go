package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"allot/internal/advice"
	"allot/internal/conda"
	"allot/internal/job"
	"allot/internal/size"
	"allot/internal/unpack"
	"allot/internal/workunit"
	"allot/wrapper"
)

func init() { commands = append(commands, workunitCommand) }

// ordering is one run of 'allot workunit'.
type ordering struct {
	versionFlags
	options  wrapper.Options
	request  workunit.Request
	only     string
	warnings []string
}

func workunitCommand(*app) *cobra.Command {
	o := &ordering{}
	cmd := &cobra.Command{
		Use:   "workunit [JOB]",
		Short: "Print a job's create_work flags, requirements and plan classes",
		Long: "Print what a project's server needs for a job: the flags for create_work, a table of requirements to\n" +
			"post for volunteers, and plan classes. The reasons go to standard error.",
		Example: "  allot workunit job.toml --app trainer --set steps=5000000\n  allot workunit job.toml --only classes --widths 2,5",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			w, err := o.order(cmp.Or(strings.Join(args, ""), wrapper.DefaultJobFile(), "job.toml"))
			if err != nil {
				return err
			}
			for _, reason := range w.Reasons {
				fmt.Fprintln(cmd.ErrOrStderr(), reason)
			}
			for _, warning := range w.Warnings {
				fmt.Fprintln(cmd.ErrOrStderr(), "warning:", visible(warning))
			}
			return show(cmd.OutOrStdout(), o.options.JSON, w, o.text(w))
		},
	}
	o.addFlags(cmd)
	return cmd
}

func (o *ordering) addFlags(cmd *cobra.Command) {
	flags, r := cmd.Flags(), &o.request
	flags.StringVar(&o.app, "app", "", "the app's short `NAME`, for --appname")
	addSetFlag(flags, &o.options)
	o.addUsesGPU(flags)
	width := wholeNumber(1, 1024, func(n int) { r.Widths = append(r.Widths, n) })
	flags.Var(parser{"N,N", func(text string) error {
		for word := range strings.SplitSeq(text, ",") {
			if err := width.Set(word); err != nil {
				return err
			}
		}
		return nil
	}}, "widths", "the CPUs of each plan class (default: 1, 2, 4 and on, up to the job's need)")
	flags.Var(number("F", 0.01, 1024, func(cpus float64) { r.MinCPUs = cpus }), "min-cpus", "the narrowest grant at which the bounds hold (default 1)")
	flags.Var(number("F", 1, 1e22, func(fpops float64) { r.Fpops = fpops }), "fpops", "the FLOPs estimate (default: from the job's credit)")
	flags.Var(parser{"SIZE", func(text string) (err error) { r.Disk, err = size.Parse(text); return err }},
		"disk", "room for the task's own files, and for archives that are not beside the job (default 1GB)")
	flags.Var(parser{"PART", func(text string) error {
		if o.only = strings.ToLower(text); !slices.Contains([]string{"flags", "requirements", "classes"}, o.only) {
			return errors.New("use flags, requirements or classes")
		}
		return nil
	}}, "only", "print only flags, requirements or classes")
	flags.BoolVar(&o.options.JSON, "json", false, "print JSON")
}

func (o *ordering) order(file string) (w workunit.Workunit, err error) {
	r := o.request
	if err := o.check(); err != nil {
		return w, err
	}
	if r.Job, err = job.Load(file, file, o.options.Set); err != nil {
		return w, err
	}
	r.App, r.Set, r.UsesGPU = o.app, o.options.Set, o.assume(advice.UsesGPU(r.Job)).GPU
	if r.Inputs, err = o.measureArchives(r.Job); err != nil {
		return w, err
	}
	if w, err = workunit.Make(r); err != nil {
		return w, err
	}
	o.checkCreditFollows(r.Job)
	w.Warnings = append(w.Warnings, slices.Concat(r.Job.Warnings, o.warnings)...)
	return w, nil
}

// unseenArchive is the room for an archive that cannot be measured: a large Python environment, twice.
const unseenArchive = 20_000_000_000

// measureArchives counts a cached archive too, since a task unpacks it into its slot if the cache fails.
func (o *ordering) measureArchives(j *job.Job) (total uint64, err error) {
	for _, u := range j.Unpacks {
		path := u.Archive.Expand(namesAsWritten(j))
		if !filepath.IsAbs(path) {
			path = filepath.Join(filepath.Dir(j.File), path)
		}
		unpacked, err := unpack.Measure(path)
		switch info, _ := os.Stat(path); {
		case err == nil && info != nil:
			total += uint64(info.Size()) + min(unpacked, size.Max)
			if warning := conda.CheckArchive(u, path, path); warning != "" {
				o.warnings = append(o.warnings, warning)
			}
		case !errors.Is(err, fs.ErrNotExist):
			return 0, fmt.Errorf("cannot measure %s: %w", path, err)
		case o.request.Disk == 0:
			total += unseenArchive
			o.warnings = append(o.warnings, fmt.Sprintf("%s is not there to be measured, so %s is a guess; put it beside the job, or give --disk",
				path, size.Format(unseenArchive)))
		}
	}
	return total, nil
}

// checkCreditFollows catches a workunit that does more or less than the job's default for the same credit.
func (o *ordering) checkCreditFollows(j *job.Job) {
	plain, err := job.Load(j.File, j.File, nil)
	if err != nil || j.Credit == nil || plain.Credit == nil || *j.Credit != *plain.Credit {
		return
	}
	for _, name := range slices.Sorted(maps.Keys(o.options.Set)) {
		if _, err := strconv.ParseFloat(j.Params[name], 64); err == nil && j.Params[name] != plain.Params[name] {
			o.warnings = append(o.warnings, fmt.Sprintf("the credit does not change with %s; if the work does, use ${param:%[1]s} in [credit]", name))
		}
	}
}

func (o *ordering) text(w workunit.Workunit) string {
	parts := map[string]string{"flags": quoteCommand(w.Args) + "\n", "requirements": w.Table(), "classes": w.ClassesXML}
	if o.only != "" {
		return parts[o.only]
	}
	return "# Flags for create_work\n" + parts["flags"] + "\n# Requirements, to post for volunteers\n" + parts["requirements"] +
		"\n# Plan classes, for plan_class_spec.xml\n" + parts["classes"]
}
