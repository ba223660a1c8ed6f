package output

import (
	"strings"
	"testing"

	"allot/internal/testkit"
	"allot/internal/testkit/database"
)

// dicts prints 3,000 lines that the server's escaping makes half as long again.
const dicts = `yes "{'a': 'b', 'c': 'C:\\\\d', 'e': 'é'}" | head -n 3000`

func TestTheReportOfEveryEndingReachesTheDatabase(t *testing.T) {
	const fail = "; echo the-cause >&2; exit 3"
	held := dicts + " >&2; echo >flooded; " + await("never")
	for name, c := range map[string]struct {
		script string
		stop   func(*testkit.Task)
		want   []string
	}{
		"done":           {dicts + " >&2", nil, []string{`"end_reason":"done"`}},
		"failed":         {dicts + " >&2" + fail, nil, []string{`"end_reason":"failed"`, "| the-cause"}},
		"aborted":        {held, func(task *testkit.Task) { task.Abort() }, []string{`"end_reason":"aborted"`}},
		"quit":           {held, func(task *testkit.Task) { task.Quit() }, []string{`"end_reason":"quit"`}},
		"opened by name": {dicts + " >stderr.txt" + fail, nil, []string{`"end_reason":"failed"`, "the-cause"}},
		"removed":        {dicts + " >&2; rm stderr.txt" + fail, nil, []string{`"end_reason":"failed"`, "the-cause"}},
		"replaced":       {dicts + " >new; mv new stderr.txt" + fail, nil, []string{`"end_reason":"failed"`, "the-cause"}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSlot(t)
			s.job(shell(c.script))
			task := s.Start()
			if c.stop != nil {
				s.Await("flooded")
				c.stop(task)
			}
			task.Wait()
			expectMention(t, database.Client{}.Stored(s.Stderr()), append(c.want, "granted 1 CPU", "}\n\n</stderr_txt>")...)
		})
	}
}

func TestARefusalReachesTheDatabaseAfterARunThatWasKilledInAFlood(t *testing.T) {
	for name, c := range map[string]struct{ job, flag, want string }{
		"a bad job":  {"[[step]]", "--allot-json=false", `"end_reason":"bad_input"`},
		"a bad flag": {shell("true"), "--allot-cpus=many", "many"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSlot(t)
			s.job(c.job)
			s.Write("stderr.txt", strings.Repeat("{'a': 'b'}\n", 9000))
			s.Start(c.flag).Wait()
			expectMention(t, database.Client{}.Stored(s.Stderr()), c.want)
		})
	}
}
