package cli

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"allot/internal/rehearsal"
	"allot/internal/shipment"
	"allot/wrapper"
)

func init() { commands = append(commands, rehearseCommand) }

func rehearseCommand(*app) *cobra.Command {
	var o ordering
	options := rehearsal.Options{TimeLimit: 45 * time.Second}
	cmd := &cobra.Command{
		Use:     "rehearse [JOB] [-- ARGS...]",
		GroupID: forScientists,
		Short:   "Check whether a job would work on a volunteer's computer",
		Long: "Check whether a job would work on a volunteer's computer. Allot runs it in a scratch folder that has only\n" +
			"the files of a release, and acts as the BOINC client: it suspends the task, tells it to quit, and starts\n" +
			"it again with another number of CPUs. A check that fails gives the cause and what to do.\n" +
			"The exit status is 1 if a check fails.",
		Example: "  allot rehearse --set steps=5000\n  allot rehearse job.xml --with-input in --with-output out",
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if dash := cmd.ArgsLenAtDash(); dash >= 0 {
				args, options.Args = args[:dash], args[dash:]
			}
			if len(args) > 1 {
				return errors.New("name one job file; arguments for its steps go after --")
			}
			if options.Shipment, err = o.ship(jobFileOf(args), shipment.ThisPlatform()); err != nil {
				return err
			}
			if options.Workunit, err = o.order(options.Shipment); err != nil {
				return err
			}
			if options.Workunit.GPU {
				options.Cards, _ = wrapper.FindGPUs()
			}
			printReasons(cmd, nil, options.Shipment.Job.Warnings)
			options.Set, options.Narration = o.options.Set, cmd.ErrOrStderr()
			return rehearse(cmd, options, o.options.JSON)
		},
	}
	flags := cmd.Flags()
	o.addFlags(flags)
	flags.Var(parser{"DURATION", func(text string) (err error) {
		if _, err := strconv.ParseFloat(text, 64); err == nil {
			text += "s"
		}
		if options.TimeLimit, err = time.ParseDuration(text); err != nil || options.TimeLimit < 0 {
			return errors.New("give a duration such as 90s or 5m, or 0 for none")
		}
		return nil
	}}, "time-limit", "cut the task short when its steps have run this long; 0 lets it finish (default 45s)")
	flags.Var(commaList("F,F", number("F", 0.01, 1024, func(cpus float64) { options.Grants = append(options.Grants, cpus) })),
		"grants", "the number of CPUs that the task gets at each start, in turn (default: 1, and then up to 4)")
	flags.StringArrayVar(&options.HostHas, "host-has", nil, "assume that volunteers have the folder, program, library or Python package of this `NAME`; may be repeated")
	addSandboxFlag(flags, &options.Sandbox)
	flags.BoolVar(&options.Keep, "keep", false, "keep the scratch folder, and print where it is")
	return cmd
}

func rehearse(cmd *cobra.Command, options rehearsal.Options, asJSON bool) error {
	result, err := rehearsal.Run(options)
	if errors.Is(err, rehearsal.ErrInterrupted) {
		fmt.Fprintln(cmd.ErrOrStderr(), "allot:", err)
		return exitStatus(130)
	} else if err != nil {
		return err
	}
	if err := show(cmd.OutOrStdout(), asJSON, result, rehearsalText(result, options.Shipment.Job.File)); err != nil || result.OK {
		return err
	}
	return exitStatus(1)
}

func rehearsalText(result rehearsal.Result, jobFile string) string {
	var out strings.Builder
	for _, check := range result.Checks {
		status, name := check.Status, check.Name
		for line := range strings.SplitSeq(check.Detail, "\n") {
			fmt.Fprintf(&out, "%-9s  %-10s  %s\n", status, name, visible(line))
			status, name = "", ""
		}
	}
	if len(result.LastLines) > 0 {
		out.WriteString("\nThe programs' last lines of error output:\n")
		for _, line := range result.LastLines {
			fmt.Fprintln(&out, " ", visible(line))
		}
	}
	if result.Slot != "" {
		fmt.Fprintf(&out, "\nThe slot is kept in %s\n", visible(result.Slot))
	}
	verdict := "would not work for a volunteer"
	if result.OK {
		verdict = "would work for a volunteer"
		if len(result.Unchecked) > 0 {
			verdict += ", as far as it was checked"
		}
		if slices.ContainsFunc(result.Checks, func(c rehearsal.Check) bool { return c.Status == rehearsal.Warning }) {
			verdict += "; see the warnings"
		}
	}
	fmt.Fprintf(&out, "\n%s %s.\n", visible(jobFile), verdict)
	return out.String()
}
