package notice

import (
	"errors"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"pgregory.net/rapid"

	"allot/internal/boinc"
	"allot/internal/testkit/seeded"
)

// anyText is short or long, in any script, and may hold tags, control characters and bytes that are no UTF-8.
var anyText = rapid.Custom(func(t *rapid.T) string {
	piece := rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{"x", "é", "長", "😀", "&", "<b>", "\n", "\xff", "\x00 ", "\u202e", "; "}))
	return strings.Repeat(piece.Draw(t, "piece"), rapid.IntRange(0, 300).Draw(t, "times")) + piece.Draw(t, "end")
})

func TestEveryNoticeFitsAndKeepsItsRemedy(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		name, other := anyText.Draw(t, "name"), anyText.Draw(t, "other")
		starved, late := starvedTask(), lateTask()
		starved.Terms.Name.App, late.Terms.Name.App = name, name
		const restart = "then restart BOINC."
		for text, ends := range map[string]string{
			Line(name, "Set it to 1"):                          "Set it to 1.",
			Line(name, other):                                  ".",
			FromError(errors.New(name + "; rename it")):        "Rename it.",
			starvation(starved, clocks{}):                      " in app_config.xml, " + restart,
			lateness(late, time.Now()):                         " in app_config.xml, " + restart,
			InSettings("", errors.New(name+other)).text:        restart,
			InCmdline("", name, "", errors.New(other)).text:    restart,
			InCmdline("", name, other, errors.New(name)).text:  restart,
			InEarlierCmdline("", name, errors.New(other)).text: "in that file.",
		} {
			if len(text) > 254 || escapedBytes(text) > 700 || !utf8.ValidString(text) || boinc.Plain(text) != strings.TrimSpace(text) || !strings.HasSuffix(text, ends) {
				t.Fatalf("%d bytes, which should end with %q: %q", len(text), ends, text)
			}
		}
	})
}
