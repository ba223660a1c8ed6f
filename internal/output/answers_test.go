package output

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"allot/internal/testkit/seeded"
)

var answersByPattern = regexp.MustCompile(`(?m)(?:^|\x00)allot (done|failed)\r?\n`)

// compareAnswers gives the scanner a worker's output in pieces, and expects the answers that the pattern finds in the whole.
func compareAnswers(whole string, nextSize func(left int) int) error {
	var scanner answerScanner
	var got strings.Builder
	var text []byte
	for left := whole; left != ""; {
		n := nextSize(len(left))
		text, left = append(text, left[:n]...), left[n:]
		for found := answeredDone; found != noAnswer; {
			var output []byte
			output, found, text = scanner.cut(text)
			got.WriteString(string(output) + []string{"", "<done>", "<failed>"}[found])
		}
		if len(text) >= longestAnswer {
			return fmt.Errorf("%q is held back", text)
		}
	}
	if want := answersByPattern.ReplaceAllString(whole, "<$1>"); got.String()+string(text) != want {
		return fmt.Errorf("got %q and %q\nwant %q", got.String(), text, want)
	}
	return nil
}

func TestAnswersAreFoundHoweverTheOutputIsDivided(t *testing.T) {
	parts := []string{"allot done\n", "allot failed\r\n", "allot ", "done", "failed", "a", "\n", "\r", "\x00", "\xff", "a longer row of output"}
	seeded.Check(t, func(t *rapid.T) {
		whole := strings.Join(rapid.SliceOfN(rapid.SampledFrom(parts), 20, 200).Draw(t, "parts"), "")
		if err := compareAnswers(whole, func(left int) int { return rapid.IntRange(1, min(left, 40)).Draw(t, "read") }); err != nil {
			t.Fatal(err)
		}
	})
}

func FuzzAnswers(f *testing.F) {
	f.Add("row\nallot done\r\nallot allot failed\n\x00\x00allot failed\nallot d", uint8(2))
	f.Fuzz(func(t *testing.T, whole string, size uint8) {
		if err := compareAnswers(whole, func(left int) int { return min(left, 1+int(size)) }); err != nil {
			t.Fatal(err)
		}
	})
}
