package output

import (
	"archive/zip"
	"bytes"
	"errors"
	"strings"
	"testing"

	"allot/internal/testkit"
)

func TestTerminalEscapesAreShownAsText(t *testing.T) {
	t.Parallel()
	var archive bytes.Buffer
	writer := zip.NewWriter(&archive)
	_, err := writer.Create("../\x1b[2Jentry")
	testkit.Check(t, errors.Join(err, writer.Close()))
	for name, c := range map[string]struct{ job, line, want string }{
		"a step's name":         {shell("exit 3") + "\nname = \"\\u001b[2Jname\"", "run", `[2Jname`},
		"in the plan":           {shell("exit 3") + "\nname = \"\\u001b[2Jname\"", "plan job.toml", `[2Jname`},
		"an archive's entry":    {"[[unpack]]\narchive = 'input.zip'\n" + shell("true"), "run", `[2Jentry`},
		"a program's last line": {shell(`printf "\033[2Jlast" >&2; exit 3`) + "\nstderr = 'errors'", "run", `[2Jlast`},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSlot(t)
			s.Write("input.zip", archive.String())
			s.job(c.job)
			s.typed("$ALLOT " + c.line + " >&2").Wait()
			if expectMention(t, s.Stderr(), `\x1b`+c.want); strings.Contains(s.Stderr(), "\x1b") {
				t.Errorf("an escape is printed raw: %q", s.Stderr())
			}
		})
	}
}
