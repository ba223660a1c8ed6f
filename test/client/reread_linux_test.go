package client

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"allot/internal/testkit"
	"allot/internal/testkit/realclient"
)

// This is what docs/volunteers.md says of a client before 8.2.
func TestAnOldClientTellsARunningTaskOfANewGrantOnlyWithItsPreferences(t *testing.T) {
	t.Parallel()
	app := realclient.Wrapped(t, "[[step]]\ncommand = "+testkit.Command(t, "write allot_progress 0.5 await go"))
	app.CPUs = 0.5
	c := realclient.Start(t, realclient.Setup{App: app}, realclient.Task{Name: "running"})
	skipIfGrantsAreKept(t, c)
	status := c.WaitWhileRunning("running", "progress", func(s realclient.Status) bool { return s.FractionDone == 0.5 })
	holds := func(file, text string) bool {
		content, _ := os.ReadFile(c.SlotFile(status, file))
		return strings.Contains(string(content), text)
	}

	setGrant(t, c, 0.25)
	var counted struct {
		CPUs float64 `xml:"client_state>app_version>avg_ncpus"`
	}
	if c.Call("<get_state/>", &counted); counted.CPUs != 0.25 || !holds("init_data.xml", "<ncpus>0.5") {
		t.Errorf("the client counts %g CPUs, want 0.25 while the task is still told 0.5", counted.CPUs)
	}

	c.Call("<read_global_prefs_override/>", nil)
	c.WaitFor("the task to take the new grant", func() bool { return holds("stderr.txt", "the grant has changed to 0.25 CPUs") })
	c.WriteSlotFile(status, "go", "")
	c.WaitForSuccess("running")
}

func TestAQueueGrowsWhenTheClientPassesOnALargerGrant(t *testing.T) {
	t.Parallel()
	app := realclient.Wrapped(t, "[[step]]\n[step.workers]\nunits = 4\ncpu = 0.25\ncommand = "+testkit.Command(t, "append begun x await go"))
	app.CPUs = 0.25
	c := realclient.Start(t, realclient.Setup{App: app}, realclient.Task{Name: "running"})
	skipIfGrantsAreKept(t, c)
	begun := func(status realclient.Status) int {
		content, _ := os.ReadFile(c.SlotFile(status, "begun"))
		return strings.Count(string(content), "x")
	}
	status := c.WaitWhileRunning("running", "the first unit", func(s realclient.Status) bool { return begun(s) == 1 })
	setGrant(t, c, 0.75)
	c.Call("<read_global_prefs_override/>", nil)
	c.WaitFor("three units at once", func() bool { return begun(status) == 3 })
	c.WriteSlotFile(status, "go", "")
	c.WaitForSuccess("running")
}

func skipIfGrantsAreKept(t *testing.T, c *realclient.Client) {
	t.Helper()
	var client struct {
		Major int `xml:"server_version>major"`
		Minor int `xml:"server_version>minor"`
	}
	if c.Call("<exchange_versions/>", &client); client.Major*100+client.Minor >= 802 {
		t.Skip("this client keeps a running task's grant")
	}
}

// setGrant writes an app_config.xml, and has the client read it.
func setGrant(t *testing.T, c *realclient.Client, cpus float64) {
	t.Helper()
	config := fmt.Sprintf("<app_config><app_version><app_name>%s</app_name><avg_ncpus>%g</avg_ncpus></app_version></app_config>", realclient.AppName, cpus)
	c.SetAppConfig(config)
}
