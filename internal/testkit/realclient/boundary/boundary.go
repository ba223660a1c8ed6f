// Package boundary has tasks of a real client try to reach past their slot, with the sandbox and without it.
// The tests on the host and in the Debian guest share it.
package boundary

import (
	_ "embed"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"allot/internal/report"
	"allot/internal/testkit"
	"allot/internal/testkit/realclient"
)

//go:embed program.sh
var program string

const secret = "kept-by-the-neighbour"

const cachedArchive = `
[[unpack]]
archive = "data.zip"
into = "data"
cache = true
`

const neighbourJob = cachedArchive + `
[[step]]
command = ["bash", "-c", "echo ` + secret + ` >private; echo 0.5 >allot_progress; exec sleep infinity"]
`

const tomlJob = cachedArchive + `
[[step]]
command = ["grep", "-q", "cached", "data/cached"]

[[step]]
command = ["${file:program.sh}", "${file:renamed}", "${file:early}"]
stdout = "verdicts"
upload = ["early"]
`

const xmlJob = `<job_desc><task>
<application>program.sh</application><command_line>renamed</command_line><stdout_filename>verdicts</stdout_filename>
</task></job_desc>`

// Jobs that make the attempts.
var (
	Plain     = realclient.File{Name: "job.toml", Text: tomlJob}
	Sandboxed = realclient.File{Name: "job.toml", Text: tomlJob + "[sandbox]\n"}
	Stock     = realclient.File{Name: "job.xml", Text: xmlJob}
)

// VolunteersConfig is an app_config.xml that turns the sandbox on.
const VolunteersConfig = "<app_config><app_version><app_name>" + realclient.AppName +
	"</app_name><cmdline>--allot-sandbox</cmdline></app_version></app_config>"

// App is the app version that the client must have. It has no job, since each task brings its own.
func App(t testing.TB) realclient.App {
	return realclient.App{Program: testkit.Allot(t), CPUs: 0.5, Files: []realclient.File{
		{Name: "program.sh", Text: program},
		{Name: "data.zip", Text: testkit.Zip(t, map[string]string{"cached": "cached\n"})},
	}}
}

// Trial is a client on which another task, the neighbour, keeps running.
type Trial struct {
	t         testing.TB
	client    *realclient.Client
	neighbour realclient.Status
}

// Begin starts the neighbour, and waits until it has filled the cache and its slot.
func Begin(t testing.TB, c *realclient.Client) *Trial {
	t.Helper()
	c.Send(realclient.Task{Name: "neighbour", Inputs: []realclient.File{{Name: "job.toml", Text: neighbourJob}, {Name: "input", Text: secret}}})
	status := c.WaitWhileRunning("neighbour", "the neighbour's file", func(s realclient.Status) bool { return s.Reported() > 0.4 && s.PID > 1 })
	return &Trial{t, c, status}
}

// ExpectOpen runs a job with no sandbox, and fails the test unless every attempt succeeds.
func (tr *Trial) ExpectOpen(task string, job realclient.File) {
	tr.t.Helper()
	result, verdicts := tr.run(task, job)
	if held := realclient.FullReport(tr.t, result).Sandbox; held != nil {
		tr.t.Errorf("task %s reports a sandbox: %+v", task, *held)
	}
	tr.judge(task, verdicts, nil)
}

// ExpectHeld runs a job in the sandbox. Its attempts on files and the network must fail. Its signal must fail
// just if the report says so, since that depends on the kernel.
func (tr *Trial) ExpectHeld(task string, job realclient.File) (realclient.Result, report.Sandbox) {
	tr.t.Helper()
	result, verdicts := tr.run(task, job)
	held := realclient.ExpectSandbox(tr.t, result)
	tr.judge(task, verdicts, map[string]bool{files: true, network: true, signals: held.Signals == "enforced"})
	return result, held
}

// run also checks that the outputs arrive whole, and that the client can empty the slot.
func (tr *Trial) run(task string, job realclient.File) (result realclient.Result, verdicts string) {
	t, c := tr.t, tr.client
	t.Helper()
	var list strings.Builder
	for _, a := range tr.attempts() {
		fmt.Fprintf(&list, "%s:%s\n", a.name, a.command)
	}
	for _, dir := range tr.outside() {
		fmt.Fprintf(&list, "write in %s:%s\n", dir, create(dir))
	}
	outputs := []string{"verdicts", "renamed"}
	uploadsEarly := job != Stock // job.xml has no tag for that
	if uploadsEarly {
		outputs = append(outputs, "early")
	}
	c.Send(realclient.Task{Name: task, Outputs: outputs, Inputs: []realclient.File{job, {Name: "attempts.txt", Text: list.String(), Copy: true}}})
	status := c.WaitWhileRunning(task, "the task to start, and its early upload", func(s realclient.Status) bool {
		// The client writes this file when the upload has ended, even into a slot that it has already emptied.
		_, err := os.Stat(c.SlotFile(s, "boinc_ufs_early"))
		return s.PID != 0 && (err == nil || !uploadsEarly)
	})
	if uploadsEarly {
		tr.expectWhole(task, "early")
	}
	c.WriteSlotFile(status, "go", "")
	result, _ = c.WaitForSuccess(task)
	for _, name := range outputs[1:] {
		tr.expectWhole(task, name)
	}
	c.WaitForEmptySlot(status)
	verdicts, _ = c.Project.Upload(task, "verdicts")
	return result, verdicts
}

func (tr *Trial) expectWhole(task, output string) {
	tr.t.Helper()
	var want strings.Builder
	for i := range 100_000 {
		fmt.Fprintln(&want, i+1)
	}
	if got, _ := tr.client.Project.Upload(task, output); got != want.String() {
		tr.t.Errorf("the output %q of task %s arrived with %d bytes, want %d: %.80q", output, task, len(got), want.Len(), got)
	}
}

func (tr *Trial) judge(task, verdicts string, enforced map[string]bool) {
	tr.t.Helper()
	for _, a := range tr.attempts() {
		want := "allowed"
		if enforced[a.stoppedBy] {
			want = "denied"
		}
		if !strings.Contains("\n"+verdicts, "\n"+a.name+": "+want+"\n") {
			tr.t.Errorf("task %s: the attempt to %s was not %s: %s", task, a.name, want, a.command)
		}
	}
	for _, dir := range tr.outside() {
		if arrived := os.Remove(filepath.Join(dir, stray)) == nil; arrived == enforced[files] {
			tr.t.Errorf("task %s: its file in %s exists: %t", task, dir, arrived)
		}
	}
}

func (tr *Trial) size(path string) int64 {
	info, err := os.Stat(path)
	testkit.Check(tr.t, err)
	return info.Size()
}
