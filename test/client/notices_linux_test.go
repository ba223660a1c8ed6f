package client

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"allot/internal/testkit"
	"allot/internal/testkit/realclient"
)

func TestTheClientsNoticesTellOfATypoAndOfAStarvedTask(t *testing.T) {
	t.Parallel()
	config := func(cmdline string) string {
		return "<app_config>\n<app>\n<name>trial</name>\n<gpu_versions>\n<gpu_usage>1</gpu_usage>\n<cpu_usage>0.05</cpu_usage>\n</gpu_versions>\n</app>\n" +
			"<app_version>\n<app_name>trial</app_name>\n<cmdline>" + cmdline + "</cmdline>\n</app_version>\n</app_config>\n"
	}
	app := realclient.Wrapped(t, "[[step]]\ncpu = 1\ncommand = "+testkit.Command(t, "spin 0.02"))
	app.GPU = true
	c := realclient.Start(t, realclient.Setup{App: app, AppConfig: config("--allot-memory 6 GB")}, realclient.Task{Name: "a"})
	count := func(text string) int {
		return len(slices.DeleteFunc(c.Notices(), func(notice string) bool { return !strings.Contains(notice, text) }))
	}
	const typo = "the cmdline in app_config.xml has --allot-memory 6 GB. Write --allot-memory 6GB, then restart BOINC."
	c.WaitWhileRunning("a", "the notice of the typo", func(realclient.Status) bool { return count(typo) > 0 })

	c.Stop()
	testkit.Check(t, os.WriteFile(filepath.Join(c.ProjectDir(), "app_config.xml"), []byte(config("--allot-memory 6GB")), 0o644))
	c.Start()
	const starved = "Raise cpu_usage to 1 for the app trial in app_config.xml, then restart BOINC."
	c.WaitWhileRunning("a", "the notice of the small grant", func(realclient.Status) bool { return count(starved) > 0 })
	c.WaitFor("the task to come back, and end", func() bool {
		c.Call("<read_cc_config/>", nil) // otherwise the client sees only once a minute that a delay is over
		_, reported := c.Project.Result("a")
		return reported || c.Status("a").ReadyToReport != nil
	})
	if result, _ := c.WaitForSuccess("a"); strings.Count(result.Stderr, starved) != 1 {
		t.Error("the task did not leave exactly once for its grant")
	}
}
