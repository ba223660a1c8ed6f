// Package database models what a project's database keeps of a task's stderr.txt. It follows BOINC's
// client (app_control.cpp, result.cpp) and server (sched_types.cpp, db_base.cpp), and shares no code with Allot.
package database

import (
	"fmt"
	"strings"
)

// Client is how a client reports a result.
type Client struct {
	SendsHead     bool // the volunteer has set stderr_head
	Restarts      bool // between the task's end and its report
	Message       string
	FailedUploads int
}

// Stored returns the column stderr_out for a log that this client reports.
func (c Client) Stored(log string) string { return FromRequest(c.sent(log)) }

func (c Client) sent(log string) string {
	const most = 63 << 10
	if c.SendsHead {
		log = log[:min(len(log), most)]
	}
	log, _, _ = strings.Cut(log[max(0, len(log)-most):], "\x00")
	var text strings.Builder
	if c.Message != "" {
		text.WriteString("<message>\n" + c.Message + "</message>\n")
	}
	text.WriteString("<stderr_txt>\n")
	for _, b := range []byte(log) {
		if b > 127 {
			fmt.Fprintf(&text, "&#%d;", b)
		} else {
			text.WriteByte(b)
		}
	}
	text.WriteString("\n</stderr_txt>\n")
	if c.FailedUploads > 0 {
		const failure = "<file_xfer_error>\n  <file_name>trainer_1700000000_123456_0_r1234567890_10</file_name>\n" +
			"  <error_code>-240 (stat() failed)</error_code>\n</file_xfer_error>\n"
		text.WriteString("<message>\nupload failure: " + strings.Repeat(failure, c.FailedUploads) + "</message>\n")
	}
	if c.Restarts && strings.Contains(text.String(), "]]>") { // it cannot read the text back from its state
		return InRequest("")
	}
	return InRequest("\n" + text.String())
}

// InRequest puts the client's own lines around the text of a result.
func InRequest(text string) string {
	return "\n<core_client_version>7.20.5</core_client_version>\n<![CDATA[" + text + "]]>\n"
}

// FromRequest returns what the server stores of the text that follows <stderr_out> in a client's request.
func FromRequest(text string) string {
	const buffer = 64 << 10
	if text, _, _ = strings.Cut(text, "</stderr_out>"); len(text) >= buffer {
		return ""
	}
	escaped := 0
	for i, b := range []byte(text) {
		if escaped >= buffer-3 {
			return text[:i]
		}
		if escaped++; b == '\'' || b == '\\' {
			escaped++
		}
	}
	return text
}
