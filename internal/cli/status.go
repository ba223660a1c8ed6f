package cli

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"allot/internal/boinc"
	"allot/internal/console"
	"allot/internal/ledger"
	"allot/internal/size"
)

func init() { commands = append(commands, statusCommand) }

func statusCommand(*app) *cobra.Command {
	var boincDir string
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "status",
		Short: "List the tasks that run or wait on this host",
		Long:  "List the tasks that run or wait on this host: the BOINC client's, and your own from 'allot run'.",
		Args:  noArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if _, err := os.Stat(boincDir); boincDir != "" && err != nil {
				return fmt.Errorf("cannot read the client's data directory: %w", err)
			}
			if boincDir != "" && !boinc.IsDataDir(boincDir) {
				fmt.Fprintf(os.Stderr, "allot: warning: %s has no client_state.xml; name the client's data directory, such as /var/lib/boinc-client\n", visible(boincDir))
			}
			tasks := listTasks(cmp.Or(boincDir, boinc.FindDataDir()))
			if asJSON {
				return printJSON(cmd.OutOrStdout(), map[string]any{"version": 1, "tasks": tasks})
			}
			return printTasks(cmd.OutOrStdout(), tasks)
		},
	}
	cmd.Flags().StringVar(&boincDir, "boinc-dir", "", "the client's data `DIR` (default: where packages put it)")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

func listTasks(boincDir string) []ledger.Entry {
	tasks := []ledger.Entry{}
	for _, owner := range slices.Compact([]string{boincDir, ""}) {
		dir, err := ledger.Dir(owner)
		if err != nil { // the user has no home
			continue
		}
		entries, err := ledger.List(dir)
		if tasks = append(tasks, entries...); err != nil {
			fmt.Fprintln(console.Plain(os.Stderr), "allot: warning: some tasks may be missing:", err)
		}
	}
	slices.SortFunc(tasks, func(a, b ledger.Entry) int { return cmp.Compare(a.Slot, b.Slot) })
	return tasks
}

func printTasks(out io.Writer, tasks []ledger.Entry) error {
	if len(tasks) == 0 {
		_, err := fmt.Fprintln(out, "No task is running.")
		return err
	}
	table := newTable(out)
	fmt.Fprintln(table, "TASK\tSTATE\tCPUS USED/GRANTED\tMEMORY USED/PLANNED\tWORKERS\tDONE\tLEFT\tCREDIT ESTIMATE\tFOLDER")
	for _, t := range tasks {
		left := "-"
		if t.SecondsLeft != nil {
			left = console.Duration(*t.SecondsLeft)
		}
		planned := "-"
		if t.Claim.RAM > 0 {
			planned = size.Format(t.Claim.RAM)
		}
		cpus := "-"
		if !t.Measuring {
			cpus = fmt.Sprintf("%.2f", t.CPUsUsed)
		}
		fmt.Fprintf(table, "%s\t%s\t%s/%.4g\t%s/%s\t%d\t%d%%\t%s\t%s\t%s\n", visible(t.Task), visible(t.State), cpus, t.CPUs,
			size.Format(t.Used.RAM), planned, t.Workers, int(100*t.Progress), left, console.Credit(t.Credit), visible(t.Slot))
	}
	err := table.Flush()
	for _, t := range tasks {
		if t.Remedy != "" && err == nil {
			_, err = fmt.Fprintf(out, "%s is held back by its grant: %s\n", visible(t.Task), visible(t.Remedy))
		}
	}
	return err
}
