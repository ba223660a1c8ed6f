// Package notice tells the volunteer, in the client's notices, of a setting that will cost them a task.
// A task can give a notice only by ending its run, so the package also decides when that is worth it.
package notice

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"allot/internal/boinc"
)

// The causes. A host shows at most one notice a day for each.
const (
	CPU       = "cpu"
	Deadline  = "deadline"
	Memory    = "memory"
	GPUMemory = "gpu_memory"
	Card      = "card"
	Disk      = "disk"
	Host      = "host"
	Flags     = "flags"
	Settings  = "settings"
	Ignored   = "ignored_settings"
)

// The client writes each byte above 127 as "&#195;", into 1,024 bytes that also hold the task's name.
const mostEscapedBytes = 700

// A remedy leaves at least this much of a line to the problem.
const leastProblemBytes = 50

// Line joins a problem and its remedy into one line that the client shows whole. What does not fit is taken
// from the problem. A remedy should pass each name in it through Name, so that it always fits.
func Line(problem, remedy string) string {
	remedy = cut(sentence(remedy), boinc.MostReasonBytes-leastProblemBytes, mostEscapedBytes-leastProblemBytes)
	return cut(sentence(problem), boinc.MostReasonBytes-len(remedy)-1, mostEscapedBytes-escapedBytes(remedy)-1) + " " + remedy
}

// Name shortens a text that somebody else has chosen, such as the name of an app or a card.
func Name(text string) string { return Shorten(text, 48) }

// Shorten returns text as the client will be given it, in at most so many bytes.
func Shorten(text string, mostBytes int) string {
	return cut(boinc.Plain(text), mostBytes, 4*mostBytes)
}

// Capital begins a clause of the log as a sentence.
func Capital(text string) string {
	if first, size := utf8.DecodeRuneInString(text); unicode.IsLower(first) {
		return string(unicode.ToUpper(first)) + text[size:]
	}
	return text
}

func sentence(text string) string {
	if text = boinc.Plain(text); strings.HasSuffix(text, ".") || strings.HasSuffix(text, "?") {
		return text
	}
	return text + "."
}

func cut(text string, mostBytes, mostEscaped int) string {
	if len(text) <= mostBytes && escapedBytes(text) <= mostEscaped {
		return text
	}
	const more = "..."
	end := min(len(text)-1, mostBytes-len(more))
	for end > 0 && (!utf8.RuneStart(text[end]) || escapedBytes(text[:end]+more) > mostEscaped) {
		end--
	}
	return text[:end] + more
}

func escapedBytes(text string) (size int) {
	for _, b := range []byte(text) {
		if b >= utf8.RuneSelf || b == '&' {
			size += len("&#195")
		}
	}
	return size + len(text)
}
