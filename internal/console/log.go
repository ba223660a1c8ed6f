// Package console is what a person sees of a running task: its log, and its progress line.
package console

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/rs/zerolog"

	"allot/internal/lazy"
)

// NewLog returns a log of short lines for people, or of JSON. Each message is one line, with no
// control characters.
func NewLog(out io.Writer, asJSON bool) zerolog.Logger {
	if asJSON {
		return zerolog.New(Plain(out)).With().Timestamp().Logger()
	}
	return zerolog.New(zerolog.ConsoleWriter{
		Out: out, NoColor: true, TimeFormat: time.TimeOnly,
		FormatLevel: func(level any) string {
			switch level {
			case zerolog.LevelWarnValue:
				return "allot: warning:"
			case zerolog.LevelErrorValue:
				return "allot: error:"
			}
			return "allot:"
		},
		FormatMessage: func(message any) string { return Visible(fmt.Sprint(message)) },
	}).With().Timestamp().Logger()
}

var ownLine = lazy.Regexp(`(?m)(\d\d:\d\d:\d\d allot: |^\{"level":"(info|warn|error)","time":).*\n?`)

// WithoutLog removes our own lines from a stream that we share with a program.
func WithoutLog(text string) string {
	var out strings.Builder
	for line := range strings.Lines(text) {
		if strings.Contains(line, " allot: ") || strings.HasPrefix(line, `{"level":"`) { // the expression is slow
			line = ownLine().ReplaceAllString(line, "")
		}
		out.WriteString(line)
	}
	return out.String()
}

// Duration writes a time as briefly as its size allows.
func Duration(seconds float64) string {
	switch {
	case seconds < 100:
		return fmt.Sprintf("%.1f s", seconds)
	case seconds < 100*60:
		return fmt.Sprintf("%.0f min", seconds/60)
	case seconds < 72*3600:
		return fmt.Sprintf("%.1f h", seconds/3600)
	}
	return fmt.Sprintf("%.1f days", seconds/86400)
}

// Credit writes an estimate with two decimals, or three digits if it is small.
func Credit(credit float64) string {
	if credit >= 1 || credit == 0 {
		return fmt.Sprintf("%.2f", credit)
	}
	return fmt.Sprintf("%.3g", credit)
}
