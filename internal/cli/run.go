package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"allot/wrapper"
)

func init() { commands = append(commands, runCommand) }

func runCommand(a *app) *cobra.Command {
	var options wrapper.Options
	cmd := &cobra.Command{
		Use:     "run [JOB] [-- ARGS...] | run -- PROGRAM [ARGS...]",
		GroupID: forScientists,
		Short:   "Run a job, or one program, within a limit on CPUs and memory",
		Long: "Run a job, or one program, in this folder. Allot keeps it within its CPUs and memory, as it would under\n" +
			"the BOINC client. JOB is a job file; the default is job.toml, or else job.xml. ARGS go to the job's steps\n" +
			"that have append_args.\n" +
			"Ctrl-C lets the program save its work, and the next 'allot run' of the job continues from there.",
		Example: "  allot run job.toml --cpus 1.5 --memory 8GB\n  allot run --cpus 0.5 -- python train.py",
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := takeJobArgs(cmd, args, &options); err != nil {
				return err
			}
			if !a.inner && !options.JSON {
				warnOfFilesBesideJob(cmd, options)
			}
			return a.launch(options)
		},
	}
	addRunFlags(cmd.Flags(), &options)
	cmd.Flags().BoolVar(&options.Measure, "measure", false, "print the CPU and memory that each step used, as lines for job.toml")
	addHiddenStockFlags(cmd.Flags(), &options)
	return cmd
}

// takeJobArgs reads "[JOB] [-- ARGS...]" and "-- PROGRAM [ARGS...]".
func takeJobArgs(cmd *cobra.Command, args []string, options *wrapper.Options) error {
	dash := cmd.ArgsLenAtDash()
	switch {
	case dash == 0 && len(args) == 0:
		return errors.New("name a program after --")
	case dash == 0:
		options.Command = args
	case dash > 1 || (dash < 0 && len(args) > 1):
		return errors.New("name one job file; to run a program, put -- before it")
	case len(args) > 0:
		options.JobFile, options.Args = args[0], args[1:]
		return checkJobArg(cmd, args[0])
	}
	return nil
}
