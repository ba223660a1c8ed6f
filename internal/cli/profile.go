package cli

import (
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"allot/internal/console"
	"allot/internal/profile"
	"allot/internal/size"
)

func init() { commands = append(commands, profileCommand) }

func profileCommand(*app) *cobra.Command {
	var asJSON, reset bool
	cmd := &cobra.Command{
		Use:     "profile [PROJECT_DIR]",
		GroupID: forVolunteers,
		Short:   "Show how much CPU and memory earlier tasks used on this computer",
		Long: "Show how much CPU and memory earlier tasks used on this computer. Allot plans new tasks from these\n" +
			"measurements, which it calls profiles. Give a BOINC project's folder for that project's tasks, or no\n" +
			"folder for your own from 'allot run'. Each figure is the median of the last few tasks.",
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			out, projectDir := cmd.OutOrStdout(), strings.Join(args, "")
			if _, err := os.ReadDir(projectDir); projectDir != "" && err != nil {
				return fmt.Errorf("cannot read the project's directory: %w", err)
			}
			if err := checkProjectArg(projectDir); projectDir != "" && err != nil {
				return err
			}
			if reset {
				count, err := profile.Reset(projectDir)
				if err == nil {
					fmt.Fprintf(out, "Profiles deleted: %d.\n", count)
				}
				return err
			}
			profiles, err := profile.List(projectDir)
			if err != nil {
				fmt.Fprintf(cmd.ErrOrStderr(), "allot: warning: %v; --reset deletes it\n", err)
			}
			if asJSON {
				return printJSON(out, map[string]any{"version": 1, "profiles": append([]profile.Profile{}, profiles...)})
			}
			return printProfiles(out, profiles)
		},
	}
	cmd.Flags().BoolVar(&reset, "reset", false, "delete the profiles")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON, with every sample")
	return cmd
}

func printProfiles(out io.Writer, profiles []profile.Profile) error {
	if len(profiles) == 0 {
		_, err := fmt.Fprintln(out, "No task has left a profile.")
		return err
	}
	table := newTable(out)
	fmt.Fprintln(table, "APP\tVERSION\tSTEP\tTASKS\tMAIN CPU\tMAIN MEMORY\tWORKER CPU\tWORKER MEMORY\tGPU MEMORY\tTIME")
	for _, p := range profiles {
		for _, step := range p.Steps {
			s := step.Typical()
			tasks, took := strconv.Itoa(len(step.Samples)), console.Duration(s.Seconds)
			if step.IsPartlyMeasured() {
				s, tasks, took = step.Unfinished.Sample, "unfinished", "-"
			} else if len(step.Samples) == 0 {
				continue
			}
			fmt.Fprintf(table, "%s\t%d\t%s\t%s\t%.2f\t%s\t%.2f\t%s\t%s\t%s\n", visible(p.App), p.AppVersion, visible(step.Name), tasks,
				s.MainCPU, size.Format(s.MainMemory), s.WorkerCPU, size.Format(s.WorkerMemory), size.Format(s.GPUMemory), took)
		}
	}
	return table.Flush()
}
