package cli

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"allot/internal/boinc"
	"allot/internal/ledger"
	"allot/internal/results"
)

func init() { commands = append(commands, statusCommand) }

// statusView is what 'allot status' shows. docs/commands.md describes its JSON.
type statusView struct {
	Version  int              `json:"version"`
	BoincDir string           `json:"boinc_dir"`
	Tasks    []ledger.Entry   `json:"tasks"`
	Pending  []pendingSetting `json:"pending_settings"`
	Results  []results.Result `json:"results"`
}

func statusCommand(*app) *cobra.Command {
	var boincDir string
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "status",
		GroupID: forVolunteers,
		Short:   "List the tasks on this computer, and what slows them",
		Long: "List the tasks that run or wait on this computer: the BOINC client's, and your own from 'allot run'.\n" +
			"If a setting slows a task, a line below the list says what to change. Then come the settings that you\n" +
			"have changed but that are not yet in force, and how the latest tasks ended.",
		Args: noArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			dir, err := chooseDataDir(boincDir, cmd.ErrOrStderr())
			if err != nil {
				return err
			}
			view := gatherStatus(dir, cmd.ErrOrStderr())
			return show(cmd.OutOrStdout(), asJSON, view, view.text())
		},
	}
	cmd.Flags().StringVar(&boincDir, "boinc-dir", "", "the BOINC client's data directory is `DIR` (default: search the usual places)")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

// chooseDataDir warns if it sees no client's folder, or an idle client and a hidden one would look the same.
func chooseDataDir(given string, warnings io.Writer) (string, error) {
	if given != "" {
		if _, err := os.Stat(given + "/."); err != nil {
			return "", fmt.Errorf("cannot read the client's data directory: %w", err)
		}
		if !boinc.IsDataDir(given) {
			fmt.Fprintf(warnings, "allot: warning: %s has no client_state.xml; name the client's data directory, such as /var/lib/boinc-client\n", visible(given))
		}
		return given, nil
	}
	if found := boinc.FindDataDir(); found != "" {
		return found, nil
	}
	if closed := boinc.ClosedDataDir(); closed != "" {
		fmt.Fprintf(warnings, "allot: warning: cannot see BOINC's tasks: you may not read %s; join the group that owns it, or run this as its owner\n", visible(closed))
	} else {
		fmt.Fprintln(warnings, "allot: note: no BOINC data directory was found, so BOINC's tasks are not shown; add --boinc-dir and that folder, which BOINC's event log names")
	}
	return "", nil
}

func gatherStatus(boincDir string, warnings io.Writer) statusView {
	view := statusView{Version: 1, BoincDir: boincDir, Tasks: []ledger.Entry{}, Pending: []pendingSetting{}, Results: []results.Result{}}
	warn := func(what string, err error) {
		if err != nil {
			fmt.Fprintf(warnings, "allot: warning: some %s may be missing: %v\n", what, err)
		}
	}
	for _, owner := range slices.Compact([]string{boincDir, ""}) {
		dir, err := ledger.Dir(owner)
		if err != nil { // the user has no home
			continue
		}
		tasks, err := ledger.List(dir)
		warn("tasks", err)
		slices.SortFunc(tasks, bySlot)
		if owner != "" {
			pending, err := findPending(owner, tasks)
			warn("changed settings", err)
			view.Pending = append(view.Pending, pending...)
		}
		ended, err := results.List(owner)
		warn("results", err)
		view.Tasks, view.Results = append(view.Tasks, tasks...), append(view.Results, ended...)
	}
	slices.SortFunc(view.Tasks, bySlot)
	slices.SortStableFunc(view.Results, results.LatestFirst)
	return view
}

func bySlot(a, b ledger.Entry) int { return cmp.Compare(a.Slot, b.Slot) }
