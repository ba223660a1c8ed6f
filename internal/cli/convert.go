package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"allot/internal/boinc"
	"allot/internal/job"
)

func init() { commands = append(commands, convertCommand) }

func convertCommand(*app) *cobra.Command {
	return &cobra.Command{
		Use:     "convert [job.xml]",
		GroupID: forScientists,
		Short:   "Turn a job.xml of BOINC's stock wrapper into a job.toml",
		Long: "Read a job.xml of BOINC's stock wrapper, and print a job.toml that does the same. Each command line\n" +
			"is split into its arguments. Warnings about the job.xml go to standard error.",
		Example: "  allot convert job.xml > job.toml",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			name := "job.xml"
			if len(args) > 0 {
				name = args[0]
			}
			j, err := job.Load(boinc.Resolve(name), name, nil)
			if err != nil {
				return err
			}
			for _, warning := range j.Warnings {
				cmd.PrintErrln("allot: warning:", warning)
			}
			text, err := j.TOML()
			if err != nil {
				return err
			}
			_, err = fmt.Fprint(cmd.OutOrStdout(), text)
			return err
		},
	}
}
