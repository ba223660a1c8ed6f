package docs

import (
	"encoding/xml"
	"errors"
	"go/format"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"allot/internal/settings"
	"allot/internal/testkit"
)

// notRun holds the lines that no page needs to mark, and why they cannot run here.
var notRun = []struct{ pattern, reason string }{
	{`^(\w+=\S* )*go (build|install)\b`, "the test builds the same program"},
	{`^(python3? |go run )?(\./)?(scripts/)?bench\b`, "it is a benchmark"},
	{`^(\w+=\S* )*(go test|(\./)?(scripts|test|\.ci)/)`, "it is a test suite, or a tool that installs what it needs"},
	{`^sudo `, "it needs root"},
	{`^pip `, "it installs a package"},
}

func whyNotRun(line string) string {
	for _, rule := range notRun {
		if regexp.MustCompile(rule.pattern).MatchString(line) {
			return rule.reason
		}
	}
	return ""
}

func TestBlocksRun(t *testing.T) {
	for _, p := range readManual(t) {
		if len(p.blocks) == 0 {
			continue
		}
		t.Run(p.name, func(t *testing.T) {
			t.Parallel()
			dir, python := ".", ""
			if strings.HasPrefix(p.name, "examples/") {
				dir = path.Dir(p.name)
			}
			if slices.ContainsFunc(p.blocks, func(b block) bool { return b.marks["needs"] == "gymnasium" }) {
				python = pythonEnvironment(t)
			}
			s := newShell(t, dir, python)
			for _, b := range p.blocks {
				s.follow(b)
			}
		})
	}
}

func pythonEnvironment(t *testing.T) string {
	testkit.Heavy(t, "it trains an agent")
	cache, _ := os.UserCacheDir()
	python := filepath.Join(cache, "allot", "python")
	_, err := os.Stat(python + ".recipe")
	testkit.Need(t, err == nil, "run scripts/test, which installs "+python)
	return python
}

func (s *shell) follow(b block) {
	if reason := b.marks["skip"]; reason != "" {
		s.t.Logf("%s is not run: %s", b.at, reason)
		return
	}
	if name := b.marks["file"]; name != "" {
		s.must(b.at, "cat >"+name, b.text)
	}
	switch b.language {
	case "sh", "console":
		s.typeCommands(b)
	case "toml", "xml":
		if b.marks["file"] == settings.FileName {
			s.loadSettings(b)
		} else {
			s.load(b.at, b.language, b.text)
		}
	case "python":
		if b.marks["file"] == "" {
			s.must(b.at, "cat >~/block.py && PYTHONPATH=~/allot/python python3 ~/block.py", b.text)
		}
	case "go":
		if _, err := format.Source([]byte(b.text)); err != nil {
			s.t.Errorf("%s: %v", b.at, err)
		}
	case "text":
	default:
		s.t.Errorf("%s: the block's language is %q; give one that test/docs/doc.go lists", b.at, b.language)
	}
}

// holdHalfway keeps a Python program from ending before a late Ctrl-C has reached it.
const holdHalfway = `import time, allot
report = allot.progress
def report_and_hold(done, total):
    report(done, total)
    while done > total / 2 and not allot.should_stop():
        time.sleep(0.02)
allot.progress = report_and_hold
`

func (s *shell) typeCommands(b block) {
	commands := b.commands()
	for i, c := range commands {
		if reason := whyNotRun(c.line); reason != "" {
			s.t.Logf("%s: %s is not run: %s", b.at, c.line, reason)
			continue
		}
		var interruptAt *regexp.Regexp
		if at := slices.Index(c.shown, "^C"); at >= 0 {
			c.shown[at] = "..." // more may come before the signal does
			interruptAt = b.pattern(c.shown[:at+1])
			s.must(b.at, "mkdir -p ~/hold && cat >~/hold/sitecustomize.py", holdHalfway)
			c.line = "PYTHONPATH=~/hold:$PYTHONPATH " + c.line
		}
		mayFail := interruptAt != nil || i+1 < len(commands) && commands[i+1].line == "echo $?"
		output, ok := s.run(strings.Replace(c.line, "go run . ", "allot ", 1), "", interruptAt) // it is built already
		if !ok && !mayFail {
			s.t.Fatalf("%s: %s ended with %s:\n%s", b.at, c.line, s.status, output)
		}
		if b.language == "console" && !b.pattern(c.shown).MatchString(output) {
			s.t.Errorf("%s: %s does not print what is shown, but:\n%s", b.at, c.line, output)
		}
	}
}

var (
	hostKey = regexp.MustCompile(`(?m)^cpus =`)
	stepKey = regexp.MustCompile(`(?m)^(\[\[step\]\]|step =)`)
)

// load has Allot plan with a file, away from any job that the page has made.
func (s *shell) load(at, language, text string) {
	name, args := "shown."+language, "shown."+language+" --host ~/allot/configs/hosts/workstation.toml"
	switch {
	case language == "toml" && hostKey.MatchString(text):
		args = "--host " + name + " -- true"
	case language == "toml" && !stepKey.MatchString(text): // a part of a job
		text += "[[step]]\ncommand = ['true']\n"
	case language == "toml", strings.Contains(text, "<job_desc>"):
	case strings.Contains(text, "<app_config>"):
		args = "--app-config " + args
	default:
		if err := xml.Unmarshal([]byte(text), new(struct{})); err != nil {
			s.t.Errorf("%s: %v", at, err)
		}
		return
	}
	output := s.must(at, "(cd && cat >"+name+" && allot plan "+args+")", text)
	output = regexp.MustCompile(`.*: (inputs = .* matches no file|cannot use the image .* does not exist).*`).ReplaceAllString(output, "") // the page's files are elsewhere
	if regexp.MustCompile(`(?m)^(  |warning: )` + name + `:\d`).MatchString(output) {
		s.t.Errorf("%s: Allot warns about it:\n%s", at, output)
	}
}

func (s *shell) loadSettings(b block) {
	dir := s.t.TempDir()
	testkit.Check(s.t, os.WriteFile(settings.Path(dir), []byte(b.text), 0o644))
	if loaded, err := settings.Load(dir); err != nil || loaded.Ignored != nil {
		s.t.Errorf("%s: %v", b.at, errors.Join(err, loaded.Ignored))
	}
}

func TestShippedFilesLoad(t *testing.T) {
	t.Parallel()
	s := newShell(t, ".", "")
	for _, name := range find(t, "configs/*.xml", "configs/*/*.toml", "examples/*/job.toml", "packaging/*.toml", "packaging/*.xml") {
		text, err := os.ReadFile(filepath.Join(testkit.Root(), name))
		testkit.Check(t, err)
		s.load(name, path.Ext(name)[1:], string(text))
	}
}
