package boinc

import (
	"html"
	"strings"

	"allot/internal/console"
)

// oneLine fits text to a line of the client's event log, which it passes on in XML and HTML.
func oneLine(text string, maxBytes int) string {
	text = strings.NewReplacer("<", "(", ">", ")", "\x00", "").Replace(strings.Join(strings.Fields(text), " "))
	text = console.Visible(text)
	return strings.ToValidUTF8(text[:min(len(text), maxBytes)], "")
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
