package boinc

import (
	"html"
	"strings"

	"allot/internal/console"
)

// oneLine fits text to a line of the client's event log, which it passes on in XML and HTML.
func oneLine(text string, maxBytes int) string {
	text = Plain(text)
	return strings.ToValidUTF8(text[:min(len(text), maxBytes)], "")
}

// Plain returns text as one line with no tags and no control characters. A second pass changes nothing.
func Plain(text string) string {
	text = strings.NewReplacer("<", "(", ">", ")", "\x00", "").Replace(text)
	return console.Visible(strings.Join(strings.Fields(text), " "))
}

// Escape makes text safe inside an XML element.
func Escape(text string) string {
	return strings.Map(func(r rune) rune {
		if r < ' ' && r != '\n' && r != '\t' {
			return -1
		}
		return r
	}, html.EscapeString(text))
}
