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

// The help lists the commands in groups, by who uses them.
const forScientists, forAdmins, forVolunteers = "scientists", "admins", "volunteers"

func (a *app) root() *cobra.Command {
	root := &cobra.Command{
		Use:   "allot",
		Short: "Run a BOINC task within the CPUs and memory that it is allowed",
		Long: "Allot runs the programs of a BOINC task. It fits their workers and threads to the task's grant: the\n" +
			"CPUs, memory and GPU that the task is allowed to use. It keeps the task within that grant, and reports\n" +
			"its progress and a credit estimate. To see it work, run 'allot demo'.\n\n" +
			"With no command, Allot runs the job in job.toml, or else job.xml, in the current folder. That is how the\n" +
			"BOINC client starts it. The flags of 'allot run' then begin with --allot-, as in --allot-memory 6GB.",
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
	root.AddGroup(
		&cobra.Group{ID: forScientists, Title: "To write and try a job:"},
		&cobra.Group{ID: forAdmins, Title: "To run a job on a BOINC project:"},
		&cobra.Group{ID: forVolunteers, Title: "To watch and adjust the tasks on this computer:"},
	)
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
