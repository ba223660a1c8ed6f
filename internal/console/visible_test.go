package console

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode"

	"pgregory.net/rapid"

	"allot/internal/testkit/seeded"
)

func TestOnlyControlCharactersAreEscaped(t *testing.T) {
	for text, want := range map[string]string{
		"\x1b]0;title\a": `\x1b]0;title\x07`, "one\r\ntwo": `one\r\ntwo`, "\x00\x7f": `\x00\u007f`,
		"\u009b2J": `\u009b2J`, "\x9b2J": `\x9b2J`, "\u202egnp.exe": `\u202egnp.exe`,
		"C:\\größe\t\"日本\"\u00a0👩\u200d🔬\ufffd": "C:\\größe\t\"日本\"\u00a0👩\u200d🔬\ufffd",
	} {
		if got := Visible(text); got != want {
			t.Errorf("%q gives %q, want %q", text, got, want)
		}
	}
}

func TestLineBreaksStayWhereTheyAreMeant(t *testing.T) {
	if got, want := VisibleLines("a\r\nb\rc\n\nd\r"), "a\r\nb\\rc\n\nd\\r"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAMessageIsOneLineWithNoControlCharacters(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		message := "a" + rapid.StringOf(rapid.RuneFrom([]rune(`"\x `), unicode.Cc, unicode.Bidi_Control)).Draw(t, "message")
		asJSON := rapid.Bool().Draw(t, "JSON")
		var out strings.Builder
		log := NewLog(&out, asJSON)
		log.Warn().Msg(message)
		isRaw := func(r rune) bool { return r != '\t' && unicode.In(r, unicode.Cc, unicode.Bidi_Control) }
		if line := strings.TrimSuffix(out.String(), "\n"); strings.ContainsFunc(line, isRaw) || WithoutLog(out.String()) != "" {
			t.Fatalf("the log has %q", line)
		}
		var entry struct{ Message string }
		if asJSON && (json.Unmarshal([]byte(out.String()), &entry) != nil || entry.Message != message) {
			t.Fatalf("%q no longer means %q", &out, message)
		}
	})
}
