package realclient

import (
	"encoding/json"
	"strings"
	"testing"

	"allot/internal/report"
	"allot/internal/testkit"
)

// Wrapped is an app version whose main program is Allot, with the text of its job.toml.
func Wrapped(t testing.TB, job string, files ...File) App {
	t.Helper()
	return App{Program: testkit.Allot(t), Files: append(files, File{Name: "job.toml", Text: job})}
}

// WaitForSuccess waits for a wrapped task, and fails the test unless it ended well, kept the
// account key to itself and ended its stderr with Allot's report.
func (c *Client) WaitForSuccess(task string) (result Result, report testkit.Report) {
	c.t.Helper()
	result = c.WaitForResult(task)
	if !result.Succeeded() {
		c.t.Fatalf("task %s ended with status %d, in state %d", task, result.ExitStatus, result.State)
	}
	if strings.Contains(result.Outcome, testkit.Authenticator) {
		c.t.Errorf("task %s sent the account key to the project", task)
	}
	last := result.Stderr[strings.LastIndexByte(result.Stderr, '\n')+1:]
	text, found := strings.CutPrefix(last, "allot_report: ")
	if err := json.Unmarshal([]byte(text), &report); !found || err != nil || report.EndReason != "done" {
		c.t.Fatalf("task %s did not end its stderr with the report of a finished task (%v): %s", task, err, last)
	}
	return result, report
}

// FullReport returns every field of the report that ends a wrapped task's stderr.
func FullReport(t testing.TB, result Result) (r report.Report) {
	t.Helper()
	line := result.Stderr[strings.LastIndex(result.Stderr, report.LinePrefix)+len(report.LinePrefix):]
	testkit.Check(t, json.Unmarshal([]byte(line), &r))
	return r
}

// ExpectSandbox fails the test unless a task's report says that the sandbox held for files and the network.
func ExpectSandbox(t testing.TB, result Result) report.Sandbox {
	t.Helper()
	held := FullReport(t, result).Sandbox
	if held == nil || held.Files != "enforced" || held.Network != "enforced" {
		t.Fatalf("task %s reports the sandbox as %+v", result.Name, held)
	}
	return *held
}
