package cli

import (
	"cmp"
	"fmt"
	"io"
	"runtime"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"allot/configs"
	"allot/internal/boinc"
	"allot/internal/doctor"
	"allot/internal/proc"
	"allot/wrapper"
)

func init() { commands = append(commands, doctorCommand) }

func doctorCommand(*app) *cobra.Command {
	patient := doctor.Patient{Backend: "auto", Spinner: proc.Self("allot", "doctor", "spin")}
	var asJSON, dropIn bool
	cmd := &cobra.Command{
		Use:     "doctor",
		GroupID: forVolunteers,
		Short:   "Check which limits Allot can enforce on this computer",
		Long: "Check which limits Allot can enforce on this computer, and say how to fix what it cannot. To measure\n" +
			"whether a task stays within its CPU grant, it runs a busy program for three seconds.\n" +
			"The exit status is 1 if a check finds a problem.",
		Args: noArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if dropIn {
				_, err := io.WriteString(cmd.OutOrStdout(), configs.SystemdDropIn)
				return err
			}
			patient.GPUs, patient.GPUProblem = wrapper.FindGPUs()
			patient.BoincDir = cmp.Or(patient.BoincDir, boinc.FindDataDir())
			return examine(cmd.OutOrStdout(), patient, asJSON)
		},
	}
	addConfineFlag(cmd.Flags(), &patient.Backend)
	cmd.Flags().StringVar(&patient.BoincDir, "boinc-dir", "", "the BOINC client's data directory is `DIR` (default: search the usual places)")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	cmd.Flags().BoolVar(&dropIn, "drop-in", false, "print a systemd drop-in for the BOINC client, with which the kernel enforces each task's limits")
	cmd.AddCommand(&cobra.Command{Use: "spin", Hidden: true, Run: func(*cobra.Command, []string) { spin() }})
	return cmd
}

func examine(out io.Writer, patient doctor.Patient, asJSON bool) error {
	proc.Listen() // Ctrl-C can wait three seconds, and then leaves no cgroup behind
	report, err := doctor.Examine(patient)
	if err != nil {
		return err
	}
	if asJSON {
		err = printJSON(out, report)
	} else {
		table := newTable(out)
		for _, check := range report.Checks {
			fmt.Fprintf(table, "%s\t%s\t%s\n", check.Status, check.Name, check.Detail)
			if check.Remedy != "" {
				fmt.Fprintf(table, "\t\tremedy: %s\n", check.Remedy)
			}
		}
		err = table.Flush()
	}
	if err == nil && slices.ContainsFunc(report.Checks, func(c doctor.Check) bool { return c.Status == doctor.Problem }) {
		return exitStatus(1)
	}
	return err
}

// spin keeps some CPUs busy, and ends by itself in case nobody ends it.
func spin() {
	for range min(runtime.NumCPU(), 4) {
		go func() {
			for {
				_ = time.Now()
			}
		}()
	}
	time.Sleep(30 * time.Second)
}
