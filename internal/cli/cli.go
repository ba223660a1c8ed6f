// Package cli is Allot's command line.
package cli

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"allot/internal/boinc"
	"allot/internal/console"
	"allot/internal/filewatch"
	"allot/internal/proc"
	"allot/internal/version"
	"allot/wrapper"
)

// taskRole is argv[0] of the inner process. Its first argument says how the outer one read the rest.
const taskRole, asWrapper, asCommand = "allot:task", "wrapper", "command"

// app is one invocation.
type app struct {
	args  []string
	inner bool
}

// exitStatus is an error that only sets the exit status: its cause has been printed.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// commands holds a constructor for each subcommand. Each file adds its own.
var commands []func(*app) *cobra.Command

// Main runs Allot and returns its exit status.
func Main(args []string) int {
	if status, isHelper := wrapper.RunHelper(args); isHelper {
		return status
	}
	if status, isStage := filewatch.RunStage(args); isStage {
		return status
	}
	a := &app{args: args[1:]}
	var wrapperMode bool
	if args[0] == taskRole {
		a.args, a.inner, wrapperMode = args[2:], true, args[1] == asWrapper
	} else {
		wrapperMode = a.startedAsWrapper()
	}
	var err error
	if wrapperMode {
		err = a.wrap()
	} else {
		root := a.root()
		root.SetArgs(a.args)
		err = root.Execute()
	}
	if status, ok := errors.AsType[exitStatus](err); ok {
		return int(status)
	} else if err != nil {
		fmt.Fprintln(console.Plain(os.Stderr), "allot:", err)
		return 2
	}
	return 0
}

func (a *app) startedAsWrapper() bool {
	if data, _ := boinc.ReadInitData(); data.ClientPID != 0 && data.ClientPID == os.Getppid() {
		return true
	}
	if len(a.args) > 0 && (!strings.HasPrefix(a.args[0], "-") || slices.Contains([]string{"-h", "--help"}, a.args[0])) {
		return false
	}
	return len(a.args) > 0 || boinc.InSlot() || wrapper.DefaultJobFile() != ""
}

func (a *app) root() *cobra.Command {
	root := &cobra.Command{
		Use:   "allot",
		Short: "Size a BOINC task to its grant, hold it there, and report on it",
		Long: "Allot sizes a BOINC task to its grant, holds it there, and reports progress and a credit estimate.\n\n" +
			"With no command it runs job.toml, or else job.xml, in the current folder. That is how the BOINC\n" +
			"client starts it; the flags of 'allot run' then start with --allot-.",
		Version:      version.String(),
		Args:         explainCommand,
		SilenceUsage: true, SilenceErrors: true,
		RunE: func(cmd *cobra.Command, _ []string) error {
			cmd.SetOut(os.Stderr)
			_ = cmd.Help()
			return errors.New("there is no job.toml or job.xml in this folder; try 'allot demo'")
		},
	}
	// Jobs, results and other tasks' names can hold any text, so commands print only through these.
	root.SetOut(console.Plain(os.Stdout))
	root.SetErr(console.Plain(os.Stderr))
	root.SetFlagErrorFunc(explainFlag)
	for _, command := range commands {
		root.AddCommand(command(a))
	}
	return root
}

// launch runs a task: as its guard in the outer process, which starts the inner one with the same arguments.
func (a *app) launch(options wrapper.Options) error {
	if a.inner {
		return exitStatus(wrapper.Run(options))
	}
	mode := asCommand
	if options.AsWrapper {
		mode = asWrapper
	}
	status, err := wrapper.Guard(options, proc.Self(taskRole, append([]string{mode}, a.args...)...))
	if err != nil {
		return err
	}
	return exitStatus(status)
}
