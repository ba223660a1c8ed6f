package released

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"allot/internal/cli"
	"allot/internal/testkit"
)

func TestCommandsKeepTheirFlags(t *testing.T) {
	root := cli.Commands()
	root.InitDefaultCompletionCmd()
	root.InitDefaultHelpCmd()
	root.InitDefaultVersionFlag()
	checkNames(t, "flags", describeCommand(root))
}

func describeCommand(command *cobra.Command) []string {
	path := command.CommandPath()
	names := []string{path}
	describe := func(flag *pflag.Flag) {
		value := " VALUE"
		if flag.NoOptDefVal != "" {
			value = "[=" + flag.NoOptDefVal + "]"
		}
		names = append(names, path+" --"+flag.Name+value)
		if flag.Shorthand != "" {
			names = append(names, path+" -"+flag.Shorthand+value)
		}
	}
	command.LocalFlags().VisitAll(describe)
	command.InheritedFlags().VisitAll(describe)
	for _, child := range command.Commands() {
		if !child.Hidden { // only Allot itself runs those
			names = append(names, describeCommand(child)...)
		}
	}
	return names
}

// With no command, as the client starts it, Allot has a parser of its own. That reads from the left, so
// it reaches a --version at the end only if it has accepted the flag before it.
func TestTheWrapperKeepsItsFlags(t *testing.T) {
	run, _, err := cli.Commands().Find([]string{"run"})
	testkit.Check(t, err)
	t.Parallel() // only now, since cobra keeps global state
	samples := map[string]string{"memory": "1GB", "set": "a=b", "confine": "auto"}
	candidates := []string{"-v", "--version"}
	run.Flags().VisitAll(func(flag *pflag.Flag) {
		use := flag.Name
		if flag.NoOptDefVal == "" {
			use += " " + cmp.Or(samples[flag.Name], "1")
		}
		candidates = append(candidates, "--"+use, "--allot-"+use)
	})

	slot := testkit.NewSlot(t, testkit.AsIs)
	slot.Prepare()
	var names []string
	for place, dir := range map[string]string{"in a slot": slot.Dir, "in a terminal": t.TempDir()} {
		for _, candidate := range candidates {
			if allotIn(t, dir, append(strings.Fields(candidate), "--version")...).Run() == nil {
				names = append(names, place+": allot "+candidate)
			}
		}
	}
	checkNames(t, "wrapper_flags", names)
}

func TestTheWrapperPassesArgumentsOn(t *testing.T) {
	t.Parallel()
	for _, separator := range []string{"--passthrough_child", "--"} {
		dir := t.TempDir()
		job := `step = [{ command = ["echo"], append_args = true, stdout = "out" }]`
		testkit.Check(t, os.WriteFile(filepath.Join(dir, "job.toml"), []byte(job), 0o644))
		output(t, allotIn(t, dir, "--allot-confine", "signals", separator, "--nthreads", "3"), 0)
		if got := readFile(t, filepath.Join(dir, "out")); got != "--nthreads 3\n" {
			t.Errorf("after %s the program got %q", separator, got)
		}
	}
}
