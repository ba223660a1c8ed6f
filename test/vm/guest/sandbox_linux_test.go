//go:build guest

package guest

import (
	"encoding/json"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"allot/internal/report"
	"allot/internal/testkit"
	"allot/internal/testkit/images"
	"allot/internal/testkit/realclient"
	"allot/internal/testkit/realclient/boundary"
)

var image = flag.String("image", "", "the path of an archive from images.Build")

// What Allot must say on Linux 6.1, whose Landlock cannot hold back signals.
var onDebian12 = report.Sandbox{Files: "enforced", Network: "enforced", Signals: "open", LandlockABI: 2, Namespaces: true}

const signalsGap = "a step can signal other processes of this user, as Landlock ABI 2 cannot prevent that"

func expectSandboxHolds(t *testing.T, c *realclient.Client, trial *boundary.Trial) {
	expectHeld := func(task string, job realclient.File) {
		result, held := trial.ExpectHeld(task, job)
		if held != onDebian12 || !strings.Contains(result.Stderr, "sandbox: "+signalsGap) {
			t.Errorf("task %s reports %+v, want %+v and a warning about signals", task, held, onDebian12)
		}
	}
	expectHeld("project", boundary.Sandboxed)
	trial.ExpectOpen("plain", boundary.Plain)
	c.SetAppConfig(boundary.VolunteersConfig)
	expectHeld("volunteer", boundary.Stock)
}

func imageTask() realclient.Task {
	const job = `
[sandbox]
required = true

[[step]]
image = "app.tar"
command = ["sh", "-ec", "test ! -e ` + images.Removed + `; echo changed >>` + images.Kept + `; cat ` + images.Kept + `"]
stdout = "found"
`
	return realclient.Task{Name: "image", Outputs: []string{"found"},
		Inputs: []realclient.File{{Name: "job.toml", Text: job}, {Name: "app.tar", Path: *image}}}
}

func expectImageRan(t *testing.T, c *realclient.Client) {
	result, _ := c.WaitForSuccess("image")
	realclient.ExpectSandbox(t, result)
	if found, _ := c.Project.Upload("image", "found"); found != "kept\nchanged\n" {
		t.Errorf("the step in the image printed %q", found)
	}
	c.WaitFor("the client to empty every slot but the neighbour's", func() bool {
		left, _ := filepath.Glob(dataDir + "/slots/*/*")
		return len(left) > 0 && filepath.Dir(left[0]) == filepath.Dir(left[len(left)-1])
	})
}

func expectDoctorNamesTheGap(t *testing.T) {
	info, err := os.Stat(dataDir)
	testkit.Check(t, err)
	owner := info.Sys().(*syscall.Stat_t)
	doctor := exec.Command(testkit.Allot(t), "doctor", "--json")
	doctor.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: owner.Uid, Gid: owner.Gid}}
	output, err := doctor.Output() // the exit status also depends on the CPU cap, which emulation disturbs
	var answer struct {
		Checks []struct{ Name, Status, Detail string }
	}
	if json.Unmarshal(output, &answer) != nil {
		t.Fatalf("doctor ended with %v after: %s", err, output)
	}
	var said string
	for _, check := range answer.Checks {
		said += check.Name + " " + check.Status + ": " + check.Detail + "\n"
	}
	for _, want := range []string{"sandbox note: " + signalsGap, "images ok: "} {
		if !strings.Contains(said, want) {
			t.Errorf("doctor did not say %q:\n%s", want, said)
		}
	}
}
