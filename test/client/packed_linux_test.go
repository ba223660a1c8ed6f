package client

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"

	"allot/internal/testkit"
	"allot/internal/testkit/realclient"
)

const packedJob = `
[[unpack]]
archive = "env.tar.gz"
into = "env"
cache = true
setup = ["conda-unpack"]
activate = true

[[step]]
command = ["python", "${file:episode.py}"]
stdout = "result.json"
`

// episode is what testdata/episode.py prints.
type episode struct {
	Steps     int    `json:"steps"`
	Prefix    string `json:"prefix"`
	Relocated bool   `json:"relocated"`
	Files     int    `json:"files"`
	Changed   int64  `json:"last_change_ns"`
}

func TestPackedEnvironmentIsUnpackedOnceForTwoTasks(t *testing.T) {
	testkit.Heavy(t, "it needs a packed environment")
	t.Parallel()
	c := realclient.Start(t, realclient.Setup{App: realclient.Wrapped(t, packedJob,
		realclient.File{Name: "env.tar.gz", Path: filepath.Join(realclient.Installed(t, "packed"), "env.tar.gz")},
		realclient.File{Name: "episode.py", Path: filepath.Join("testdata", "episode.py")})})

	run := func(name string) (got episode) {
		c.Send(realclient.Task{Name: name, Outputs: []string{"result.json"}})
		_, report := c.WaitForSuccess(name)
		output, _ := c.Project.Upload(name, "result.json")
		testkit.Check(t, json.Unmarshal([]byte(output), &got))
		t.Logf("%s: %.2f CPU seconds in %.2f s; %+v", name, report.CPUSeconds, report.WallSeconds, got)
		return got
	}
	first := run("first")
	if first.Steps < 5 || first.Files < 1000 || !first.Relocated || !strings.HasPrefix(first.Prefix, c.ProjectDir()) {
		t.Errorf("want an episode, run by a relocated Python in the project's folder; got %+v", first)
	}
	if second := run("second"); second != first {
		t.Errorf("the second task wrote to the environment, or used another: %+v, then %+v", first, second)
	}
}
