package cli

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"allot/internal/demo"
	"allot/internal/proc"
	"allot/wrapper"
)

func init() { commands = append(commands, demoCommand) }

func demoCommand(a *app) *cobra.Command {
	options := wrapper.Options{JobText: demo.Job}
	self := proc.Self("").Path
	cmd := &cobra.Command{
		Use:     "demo",
		GroupID: forScientists,
		Short:   "Run a short built-in job, to see what Allot does",
		Long: "Run a built-in job of about ten seconds. Its log shows how many workers Allot starts for the CPUs that\n" +
			"you give it, how much CPU they use, the progress and the credit estimate.",
		Example: "  allot demo\n  allot demo --cpus 0.5\n  allot demo --set rounds=100",
		Args:    noArgs,
		RunE: func(*cobra.Command, []string) error {
			options.DefaultCPUs = 1
			set := map[string]string{"allot": self}
			maps.Copy(set, options.Set)
			options.Set = set
			return a.launch(options)
		},
	}
	addRunFlags(cmd.Flags(), &options)
	cmd.Flags().Lookup("cpus").Usage = "the CPU grant: how many CPUs the task may use, such as 1.5 (default 1)"
	cmd.AddCommand(&cobra.Command{
		Use: "train", Hidden: true,
		RunE: func(_ *cobra.Command, args []string) error {
			var workers, environments, rounds int
			if _, err := fmt.Sscan(strings.Join(args, " "), &workers, &environments, &rounds); err != nil {
				return err
			}
			progressFile := cmp.Or(os.Getenv("ALLOT_PROGRESS_FILE"), os.DevNull)
			return demo.Train([]string{self, "demo", "collect"}, workers, environments, rounds, progressFile)
		},
	}, &cobra.Command{
		Use: "collect", Hidden: true,
		RunE: func(*cobra.Command, []string) error { return demo.Collect(os.Stdin, os.Stdout) },
	})
	return cmd
}
