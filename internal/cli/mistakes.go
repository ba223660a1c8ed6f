package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"allot/internal/job"
	"allot/internal/typo"
	"allot/wrapper"
)

// explainCommand answers a first word that is no command.
func explainCommand(root *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	var names []string
	for _, command := range root.Commands() {
		names = append(names, command.Name())
	}
	word, remedy := args[0], "see 'allot --help'"
	switch nearest, near := typo.Nearest(word, names); {
	case isConfig(word):
		remedy = "to check it, use: allot plan --app-config " + quoteWord(word)
	case isJob(word):
		remedy = "to run it, use: allot run " + quoteWord(word)
	case near:
		remedy = fmt.Sprintf("did you mean %q?", nearest)
	}
	return fmt.Errorf("unknown command %q; %s", word, remedy)
}

func explainFlag(cmd *cobra.Command, err error) error {
	if !cmd.HasParent() && cmd.Flags().NArg() > 0 { // the flag is of the command that was misspelt
		return explainCommand(cmd, cmd.Flags().Args())
	}
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok {
		var names []string
		cmd.Flags().VisitAll(func(flag *pflag.Flag) { names = append(names, flag.Name) })
		if nearest, near := typo.Nearest(unknown.GetSpecifiedName(), names); near && unknown.GetSpecifiedShortnames() == "" {
			return fmt.Errorf("%w; did you mean --%s?", err, nearest)
		}
	}
	return fmt.Errorf("%w; see '%s --help'", err, cmd.CommandPath())
}

func noArgs(cmd *cobra.Command, args []string) error {
	if len(args) > 0 {
		return fmt.Errorf("cannot use %q: %s takes only flags; see '%[2]s --help'", args[0], cmd.CommandPath())
	}
	return nil
}

var programExtensions = []string{".py", ".sh", ".r", ".jl", ".pl", ".exe", ".bat", ".cmd"}

// checkJobArg catches what people name in place of a job, for which a syntax error would be no help.
func checkJobArg(cmd *cobra.Command, name string) error {
	switch {
	case isConfig(name):
		return fmt.Errorf("%s is no job; to check it, use: allot plan --app-config %s", name, quoteWord(name))
	case isDir(name):
		return fmt.Errorf("%s is a folder, and a job runs in the current one; go there first", name)
	case slices.Contains(programExtensions, strings.ToLower(filepath.Ext(name))):
		return fmt.Errorf("%s is no job; put -- before a program, as in: %s -- PROGRAM ARGS", name, cmd.CommandPath())
	}
	return nil
}

// checkProjectArg catches the client's data directory, where a project's was asked for and no profile is.
func checkProjectArg(dir string) error {
	if _, err := os.Stat(filepath.Join(dir, "client_state.xml")); err != nil {
		return nil
	}
	projects, _ := filepath.Glob(filepath.Join(dir, "projects", "*"))
	return fmt.Errorf("no task has left a profile in %s, which holds all projects; name one: %s", dir, quoteCommand(projects))
}

// warnOfFilesBesideJob names a file that the job's programs will look for here, and that lies beside the job.
func warnOfFilesBesideJob(cmd *cobra.Command, options wrapper.Options) {
	dir := filepath.Dir(options.JobFile)
	if dir == "." {
		return
	}
	if info, err := os.Stat(options.JobFile); err != nil || !info.Mode().IsRegular() { // a pipe can be read only once
		return
	}
	j, err := job.Load(options.JobFile, options.JobFile, options.Set)
	if err != nil { // the run reports it
		return
	}
	for _, step := range j.Steps {
		words := step.Command
		if step.Image != "" {
			words = slices.Concat([]job.Text{job.Literal(step.Image)}, words)
		}
		if step.Workers != nil {
			words = slices.Concat(words, step.Workers.Command)
		}
		for _, word := range job.ExpandAll(words, j.NamesAsWritten()) {
			_, errHere := os.Stat(word)
			if info, err := os.Stat(filepath.Join(dir, word)); err == nil && !info.IsDir() && errHere != nil && step.Dir == "" {
				cmd.PrintErrf("allot: warning: %s is in %s, but a job runs in the current folder; go there first\n", visible(word), visible(dir))
				return
			}
		}
	}
}
