package client

import (
	"testing"
	"time"

	"allot/internal/testkit"
	"allot/internal/testkit/realclient"
)

// Not parallel, as it measures a share of the CPU, and cannot be favoured everywhere.
func TestClientsThrottleMultipliesWithTheGrant(t *testing.T) {
	testkit.Heavy(t, "it runs alone for most of a minute")
	app := realclient.Wrapped(t, "[[step]]\ncommand = "+testkit.Command(t, "fork 4 [ spin inf ] await go"))
	app.CPUs = 0.5
	c := realclient.Start(t, realclient.Setup{App: app, Favoured: true, Preferences: map[string]string{"cpu_usage_limit": "50"}},
		realclient.Task{Name: "hungry"})
	status := c.WaitWhileRunning("hungry", "some work", func(s realclient.Status) bool { return s.CPUSeconds > 0.4 })

	const window = 16 * time.Second // a whole number of the client's periods: a second on, a second off
	var used, share float64
	// A machine that stalls can only take from the share, so too little is measured again, and too much is not.
	c.WaitFor("the task to get half of its 0.5 CPUs", func() bool {
		start, before := time.Now(), c.CPUSeconds()
		time.Sleep(window)
		used = c.CPUSeconds()
		share = (used - before) / time.Since(start).Seconds()
		t.Logf("%.3f CPUs", share)
		return share >= 0.2
	})
	if share > 0.3 {
		t.Errorf("the task used %.3f CPUs, want half of its 0.5", share)
	}

	c.WriteSlotFile(status, "go", "")
	// The count from outside holds Allot's own time too, and the task went on a little after it.
	if result, _ := c.WaitForSuccess("hungry"); result.CPUSeconds < 0.9*used || result.CPUSeconds > used+1 {
		t.Errorf("the client recorded %.2f CPU seconds, and the kernel %.2f", result.CPUSeconds, used)
	}
}
