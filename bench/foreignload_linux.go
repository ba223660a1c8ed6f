package main

import (
	"os"
	"regexp"
	"strconv"
	"time"

	"allot/internal/testkit"
	"allot/internal/testkit/realclient"
)

// foreignLoad watches whether the real client 8.0 suspends a queue of 0.2 s units because "CPU is busy".
//
// Every 10 s that client takes the host's user time from /proc/stat, and subtracts that of the live
// processes which descend from a task or run at nice 19. The rest is foreign, and so is a unit that has
// ended. Anything else that computes on the host spoils the result, so the styles run one after another.
func foreignLoad(t *trial) {
	program := newUnitProgram(t).withUnitsOf(t, 0.2)
	styles := []queueStyle{persistentStyle, processAUnit}
	if *earlierPath != "" {
		styles = append(styles, earlierQueue)
	}
	// A client takes 15 s to start and stop, so --quick tries only the first.
	inTurn(t, sized(styles, styles[:1]), func(t *trial, style queueStyle) {
		allot, window := *allotPath, 3*time.Minute
		if style == earlierQueue {
			allot, window = *earlierPath, 40*time.Second
		}
		// The queue outlasts the window: the client counts a task's whole CPU time as foreign when it ends.
		job := realclient.File{Name: "job.toml", Text: program.job(style, 10_000)}
		watchClient(t, realclient.App{Program: allot, Files: []realclient.File{job}}, sized(window, 3*time.Second))
	})
}

func watchClient(t *trial, app realclient.App, window time.Duration) {
	const task = "queue"
	c := realclient.Start(t, realclient.Setup{
		App: app, Client8: true, LogFlags: []string{"mem_usage_debug"},
		Preferences: map[string]string{"suspend_cpu_usage": ""},
	}, realclient.Task{Name: task})
	checkClient(t, c)
	status := c.WaitWhileRunning(task, "the task to start", func(s realclient.Status) bool {
		t.sleep(0)
		return s.PID != 0
	})

	var times, looks, suspendedLooks float64
	began, wasSuspended := time.Now(), false
	for time.Since(began) < window {
		t.sleep(250 * time.Millisecond)
		suspended := suspendedForLoad(t, c)
		if suspended {
			suspendedLooks++
			if !wasSuspended {
				times++
			}
		}
		looks, wasSuspended = looks+1, suspended
	}
	if now := c.Status(task); now.PID != status.PID {
		t.Fatalf("the task did not last the window: it is now %+v", now)
	}
	output, err := os.ReadFile(c.SlotFile(status, unitsOutput))
	units := finishedUnits(t, string(output))
	if units == 0 {
		t.Fatalf("no unit ran (%v)", err)
	}
	t.add("window s", window.Seconds())
	t.add("times suspended", times)
	t.add("% of the time suspended", 100*suspendedLooks/looks)
	t.add("units a minute", float64(units)/time.Since(began).Minutes())
	for _, match := range loadInLog.FindAllStringSubmatch(c.EventLog(), -1) {
		percent, err := strconv.ParseFloat(match[1], 64)
		testkit.Check(t, err)
		t.add("foreign load %", percent)
	}
}

var loadInLog = regexp.MustCompile(`non-BOINC CPU usage: ([\d.]+)%`)

// checkClient ends the trial unless this client could suspend a task for the reason that is measured.
func checkClient(t *trial, c *realclient.Client) {
	var reply struct {
		Major     int     `xml:"server_version>major"`
		InUse     float64 `xml:"global_preferences>suspend_cpu_usage"`
		WhileIdle float64 `xml:"global_preferences>niu_suspend_cpu_usage"`
	}
	c.Call("<exchange_versions/>", &reply)
	c.Call("<get_global_prefs_working/>", &reply)
	if reply.Major != 8 {
		t.Fatalf("want client 8, but this is client %d", reply.Major)
	}
	// Once it has read any preferences, the client's default for a host in use holds for an idle one too.
	const defaultPercent = 25
	if reply.InUse != defaultPercent || reply.WhileIdle != defaultPercent {
		t.Fatalf("want suspend_cpu_usage %d, but it is %g, and %g on an idle host", defaultPercent, reply.InUse, reply.WhileIdle)
	}
}

func suspendedForLoad(t *trial, c *realclient.Client) bool {
	var reply struct {
		Reason *int `xml:"cc_status>task_suspend_reason"`
	}
	c.Call("<get_cc_status/>", &reply)
	const cpuIsBusy = 1024 // SUSPEND_REASON_CPU_USAGE
	switch {
	case reply.Reason == nil:
		t.Fatal("the client did not say whether it has suspended its tasks")
	case *reply.Reason != 0 && *reply.Reason != cpuIsBusy:
		t.Fatalf("the client suspended its tasks for another reason than load: %d", *reply.Reason)
	}
	return *reply.Reason == cpuIsBusy
}
