package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"allot/internal/boinc"
	"allot/internal/shipment"
	"allot/internal/workunit"
)

func init() { commands = append(commands, workunitCommand) }

// sharedClassNames cannot be mended here: volunteers' app_config.xml files use these names.
const sharedClassNames = "all of a project's apps share the names of its plan classes, and the first definition of a name wins; " +
	"if there is another app, use 'allot release', which puts the app's name in each"

func workunitCommand(*app) *cobra.Command {
	var o ordering
	var only string
	cmd := &cobra.Command{
		Use:     "workunit [JOB]",
		GroupID: forAdmins,
		Short:   "Print a job's flags for create_work, its requirements and plan classes",
		Long: "Print what a project's server needs to make workunits of a job: the flags for create_work, a table of\n" +
			"requirements to post for volunteers, and the plan classes. The reasons go to standard error.",
		Example: "  allot workunit job.toml --app trainer --set steps=5000000\n  allot workunit job.toml --only classes --widths 2,5",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := o.check(); err != nil {
				return err
			}
			s, err := o.ship(jobFileOf(args), shipment.ThisPlatform())
			if err != nil {
				return err
			}
			w, err := o.order(s)
			if err != nil {
				return err
			}
			if only == "" || only == "classes" {
				w.Warnings = append(w.Warnings, sharedClassNames)
			}
			if w.GPUs > 1 {
				w.Warnings = append(w.Warnings, "put <api_version>"+boinc.APIVersionFor(w.GPUs)+"</api_version> in version.xml, "+
					"as 'allot release' does, or the client names only the first card")
			}
			printReasons(cmd, w.Reasons, w.Warnings)
			return show(cmd.OutOrStdout(), o.options.JSON, w, workunitText(w, only))
		},
	}
	o.addFlags(cmd.Flags())
	o.addServerFlags(cmd.Flags())
	cmd.Flags().Var(parser{"PART", func(text string) error {
		if only = strings.ToLower(text); !slices.Contains([]string{"flags", "requirements", "classes"}, only) {
			return errors.New("use flags, requirements or classes")
		}
		return nil
	}}, "only", "print only flags, requirements or classes")
	return cmd
}

func printReasons(cmd *cobra.Command, reasons, warnings []string) {
	for _, reason := range reasons {
		fmt.Fprintln(cmd.ErrOrStderr(), visible(reason))
	}
	for _, warning := range warnings {
		fmt.Fprintln(cmd.ErrOrStderr(), "warning:", visible(warning))
	}
}

func workunitText(w workunit.Workunit, only string) string {
	parts := map[string]string{"flags": quoteCommand(w.Args) + "\n", "requirements": w.Table(), "classes": w.ClassesXML}
	if only != "" {
		return parts[only]
	}
	return "# Flags for create_work\n" + parts["flags"] + "\n# Requirements, to post for volunteers\n" + parts["requirements"] +
		"\n# Plan classes, for plan_class_spec.xml\n" + parts["classes"]
}
