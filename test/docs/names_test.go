package docs

import (
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"allot/internal/cli"
	"allot/internal/testkit"
)

var (
	span       = regexp.MustCompile("`([^`]+)`")
	invocation = regexp.MustCompile(`(?:^|[|(&;] *|exec |run |sudo -u boinc )(?:\./)?allot((?: +[^\s|&;)#>]+)+)`)
	flagWord   = regexp.MustCompile(`^\[?--([\w-]+)`)
	clientFlag = regexp.MustCompile(`--allot-(\w[\w-]*)`)
	treePath   = regexp.MustCompile(`(?:^|[\s='])(?:\./)?((?:\.ci|bench|cgroup|configs|docs|examples|gpu|internal|packaging|plan|python|scheduler|scripts|test|wrapper)/[\w./*-]*)`)
)

func subcommands() map[string]*cobra.Command {
	root := cli.Commands()
	root.InitDefaultCompletionCmd()
	root.InitDefaultHelpCmd()
	all := map[string]*cobra.Command{}
	for _, command := range root.Commands() {
		all[command.Name()] = command
	}
	return all
}

// unknownNames returns the commands, flags and paths in a line of code that do not exist.
func unknownNames(code string) (unknown []string) {
	if code == "allot done" || code == "allot failed" { // a persistent worker's answers
		return nil
	}
	commands := subcommands()
	for _, m := range invocation.FindAllStringSubmatch(code, -1) {
		words := strings.Fields(m[1])
		command, isCommand := commands[words[0]]
		if !isCommand {
			if command = commands["run"]; !strings.HasPrefix(words[0], "-") && words[0] != strings.ToUpper(words[0]) {
				unknown = append(unknown, "allot "+words[0])
			}
		}
		if end := slices.Index(words, "--"); end >= 0 {
			words = words[:end]
		}
		for _, word := range words {
			flag := flagWord.FindStringSubmatch(word)
			if flag != nil && command.Flag(flag[1]) == nil && !clientFlag.MatchString(word) && flag[1] != "help" && flag[1] != "version" {
				unknown = append(unknown, "allot "+command.Name()+" --"+flag[1])
			}
		}
	}
	for _, m := range clientFlag.FindAllStringSubmatch(code, -1) {
		if commands["demo"].Flag(m[1]) == nil { // the demo has just the flags that a task takes
			unknown = append(unknown, m[0])
		}
	}
	for _, m := range treePath.FindAllStringSubmatch(code, -1) {
		if found, _ := filepath.Glob(filepath.Join(testkit.Root(), strings.TrimRight(m[1], "./"))); found == nil {
			unknown = append(unknown, m[1])
		}
	}
	return unknown
}

func TestUnknownNamesAreFound(t *testing.T) {
	got := unknownNames("./allot plan configs/jobs/no.toml --cpus 1 --cpu=1 -- --x | allot sumary --allot-mem 1 && go test ./test/docs/...")
	if want := []string{"allot plan --cpu", "allot sumary", "--allot-mem", "configs/jobs/no.toml"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestCommandsFlagsAndPathsExist(t *testing.T) {
	check := func(at, code string) {
		for _, name := range unknownNames(code) {
			t.Errorf("%s: there is no %s", at, name)
		}
	}
	for _, p := range readManual(t) {
		for _, at := range span.FindAllStringSubmatchIndex(p.prose, -1) {
			check(locate(p.name, p.prose, at[0]), strings.ReplaceAll(p.prose[at[2]:at[3]], "\n", " "))
		}
		for _, b := range p.blocks {
			for _, c := range b.commands() {
				check(b.at, c.line)
			}
		}
	}
	for name, command := range subcommands() {
		for line := range strings.Lines(command.Example) {
			check("the help of "+name, strings.TrimSpace(line))
		}
	}
}

// A row of the reference names flags, and then the commands that take them.
var flagRow = regexp.MustCompile("(?m)^\\| (`-.*?`) \\| ([a-z, ]+) \\|")

func TestTheReferenceHasEveryCommandAndFlag(t *testing.T) {
	reference := readPage(t, "docs/commands.md").prose
	listed := map[string]bool{}
	for _, row := range flagRow.FindAllStringSubmatch(reference, -1) {
		for _, flag := range regexp.MustCompile(`--[\w-]+`).FindAllString(row[1], -1) {
			for name := range strings.SplitSeq(row[2], ", ") {
				listed[name+" "+flag] = true
			}
		}
	}
	for name, command := range subcommands() {
		if !strings.Contains(reference, "| `allot "+name) {
			t.Errorf("docs/commands.md lacks the command %s", name)
		}
		command.Flags().VisitAll(func(flag *pflag.Flag) {
			use := name + " --" + flag.Name
			if !listed[use] {
				t.Errorf("docs/commands.md lacks %s", use)
			}
			delete(listed, use)
		})
	}
	for _, use := range slices.Sorted(maps.Keys(listed)) {
		t.Errorf("docs/commands.md has %s, and Allot does not", use)
	}
}

var (
	link        = regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.*)$`)
	punctuation = regexp.MustCompile(`[^\w -]`)
)

func (p page) anchors() (anchors []string) {
	for _, m := range heading.FindAllStringSubmatch(p.prose, -1) {
		anchors = append(anchors, strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(m[1]), ""), " ", "-"))
	}
	return anchors
}

func TestLinksResolveAndTheReadmeListsEveryPage(t *testing.T) {
	listed := map[string]bool{}
	for _, p := range readManual(t) {
		for _, m := range link.FindAllStringSubmatch(span.ReplaceAllString(p.prose, ""), -1) {
			target := p.name
			if m[1] != "" {
				target = path.Join(path.Dir(p.name), m[1])
			}
			_, err := os.Stat(filepath.Join(testkit.Root(), target))
			if err == nil && m[2] != "" && !slices.Contains(readPage(t, target).anchors(), m[2]) {
				err = fmt.Errorf("%s has no heading for #%s", target, m[2])
			}
			if err != nil {
				t.Errorf("%s: a link is broken: %v", p.name, err)
			}
			listed[target] = listed[target] || p.name == "README.md"
		}
	}
	for _, name := range find(t, "docs/*.md") {
		if !listed[name] {
			t.Errorf("README.md does not link to %s", name)
		}
	}
}
