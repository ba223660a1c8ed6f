package output

import (
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"allot/internal/testkit/seeded"
)

func TestAnswersAreFoundHoweverTheOutputIsDivided(t *testing.T) {
	answers := regexp.MustCompile(`(?m)(?:^|\x00)allot (done|failed)\r?\n`)
	parts := []string{"allot done\n", "allot failed\r\n", "allot ", "done", "failed", "a", "\n", "\r", "\x00", "\xff", "a longer row of output"}
	seeded.Check(t, func(t *rapid.T) {
		whole := strings.Join(rapid.SliceOfN(rapid.SampledFrom(parts), 20, 200).Draw(t, "parts"), "")
		var scanner answerScanner
		var got string
		var text []byte
		for left := whole; left != ""; {
			n := rapid.IntRange(1, min(len(left), 40)).Draw(t, "read")
			text, left = append(text, left[:n]...), left[n:]
			for found := answeredDone; found != noAnswer; {
				var output []byte
				output, found, text = scanner.cut(text)
				got += string(output) + []string{"", "<done>", "<failed>"}[found]
			}
			if len(text) >= longestAnswer {
				t.Fatalf("%q is held back", text)
			}
		}
		if want := answers.ReplaceAllString(whole, "<$1>"); got+string(text) != want {
			t.Fatalf("got %q and %q\nwant %q", got, text, want)
		}
	})
}
