package client

import (
	"strings"
	"testing"

	"allot/internal/testkit/database"
	"allot/internal/testkit/realclient"
)

func TestTheReportSurvivesAFloodOfQuotes(t *testing.T) {
	t.Parallel()
	app := realclient.Wrapped(t, `
[[step]]
command = ['sh', '-c', '''yes "{'a': 'b', 'c': 'C:\\\\d', 'e': 'é'} ]]> </stderr_out>" | head -n 3000 >&2; echo the-cause >&2; exit 3''']
`)
	c := realclient.Start(t, realclient.Setup{App: app}, realclient.Task{Name: "flood"})

	// The mock has decoded the client's text, so the lines around it are put back.
	sent := database.InRequest(c.WaitForResult("flood").Outcome)
	stored := database.FromRequest(sent)
	t.Logf("the client sent %d bytes, with %d that the server escapes", len(sent), strings.Count(sent, "'")+strings.Count(sent, `\`))
	if stored != sent || !strings.Contains(stored, "| the-cause\n") || !strings.Contains(stored, `"end_reason":"failed"`) {
		t.Errorf("the server keeps %d bytes, which end:\n%s", len(stored), stored[max(0, len(stored)-2000):])
	}
}
