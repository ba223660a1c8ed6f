package console

import (
	"fmt"
	"io"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Visible writes control characters as escapes, so that a user's text cannot steer a terminal or
// break a line. Tabs stay. The few that a JSON encoder leaves raw get JSON's own escapes, so JSON
// means the same afterwards.
func Visible(text string) string {
	var out strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		switch {
		case r == '\n':
			out.WriteString(`\n`)
		case r == '\r':
			out.WriteString(`\r`)
		case r < ' ' && r != '\t', r == utf8.RuneError && size == 1:
			fmt.Fprintf(&out, `\x%02x`, text[0])
		case r > '~' && unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp):
			fmt.Fprintf(&out, `\u%04x`, r)
		default:
			out.WriteString(text[:size])
		}
		text = text[size:]
	}
	return out.String()
}

// VisibleLines is Visible for text whose line breaks are meant.
func VisibleLines(text string) string {
	var out strings.Builder
	for line := range strings.Lines(text) {
		body, ends := strings.CutSuffix(line, "\n")
		if ends {
			body = strings.TrimSuffix(body, "\r")
		}
		out.WriteString(Visible(body) + line[len(body):])
	}
	return out.String()
}

// Plain returns a writer that passes text through VisibleLines. No write may end within a character.
func Plain(out io.Writer) io.Writer { return plainWriter{out} }

type plainWriter struct{ out io.Writer }

func (w plainWriter) Write(text []byte) (int, error) {
	if _, err := io.WriteString(w.out, VisibleLines(string(text))); err != nil {
		return 0, err
	}
	return len(text), nil
}
