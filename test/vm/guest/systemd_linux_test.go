//go:build guest

// Package guest holds the tests that run inside the Debian guest, as they take over its client.
package guest

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"allot/internal/testkit"
	"allot/internal/testkit/realclient"
	"allot/internal/testkit/realclient/boundary"
)

const unitCgroup = "/sys/fs/cgroup/system.slice/boinc-client.service"

func TestDropInGivesEachTaskACgroupAcrossARestart(t *testing.T) {
	app := realclient.Wrapped(t, `
[[step]]
command = `+testkit.Command(t, "append ${file:log} first")+`

[[step]]
progress_file = "progress"
command = `+testkit.Command(t, `onterm [ append ${file:log} saved ] append ${file:log} second
	fork 2 [ spin inf ] write progress 0.5 await go`))
	app.CPUs = 0.25
	tasks := []realclient.Task{{Name: "one", Outputs: []string{"log"}}, {Name: "two", Outputs: []string{"log"}}}
	c := startUnit(t, true, app, tasks...)

	checkCgroups(t, c, tasks)
	testkit.Check(t, systemctl("restart"))
	c.WaitUntilUp()
	checkCgroups(t, c, tasks)

	for _, task := range tasks {
		c.WriteSlotFile(c.Status(task.Name), "go", "")
	}
	for _, task := range tasks {
		if _, report := c.WaitForSuccess(task.Name); report.Confinement != "cgroup2" || report.CPUs != app.CPUs {
			t.Errorf("task %s ran under %s with %g CPUs", task.Name, report.Confinement, report.CPUs)
		}
		if log, _ := c.Project.Upload(task.Name, "log"); log != "first\nsecond\nsaved\nsecond\n" {
			t.Errorf("task %s: want the first step once, and the second saved and run again; got %q", task.Name, log)
		}
	}
	if left := taskCgroups(); len(left) > 0 {
		t.Errorf("the tasks left %q", left)
	}
}

// These checks share one client, and the first two tasks travel together, since each trip to the project costs many seconds.
func TestStockUnit(t *testing.T) {
	c := startUnit(t, false, boundary.App(t), writingTask, imageTask())
	trial := boundary.Begin(t, c)
	expectSignalsAndSomewhereToWrite(t, c)
	expectImageRan(t, c)
	expectSandboxHolds(t, c, trial)
	expectDoctorNamesTheGap(t) // last, so that a task is the first to need the module for overlayfs
}

var writingTask = realclient.Task{Name: "stock", Outputs: []string{"log"}, Inputs: []realclient.File{{Name: "job.toml", Text: `
[[step]]
stdout = "log"
command = ["sh", "-c", "for d in /tmp $HOME $TMPDIR; do touch $d/probe && echo writable || echo read-only; done"]
`}}}

func expectSignalsAndSomewhereToWrite(t *testing.T, c *realclient.Client) {
	if _, report := c.WaitForSuccess("stock"); report.Confinement != "signals" {
		t.Errorf("the task ran under %s", report.Confinement)
	}
	if log, _ := c.Project.Upload("stock", "log"); log != "read-only\nwritable\nwritable\n" {
		t.Errorf("want a read-only /tmp, and a writable HOME and TMPDIR; got %q", log)
	}
}

// checkCgroups waits until all the tasks are busy at once, then looks at what holds them.
func checkCgroups(t *testing.T, c *realclient.Client, tasks []realclient.Task) {
	t.Helper()
	const programs = 3 // the step's own and its two children
	c.WaitWhileRunning(tasks[0].Name, "a cgroup for each task, with its programs", func(realclient.Status) bool {
		members := map[string]int{}
		for _, p := range c.Processes() {
			if name, _ := p.Name(); strings.Contains(name, "fakeapp") {
				members[filepath.Base(read(fmt.Sprintf("/proc/%d/cgroup", p.Pid)))]++
			}
		}
		busy := 0
		for _, dir := range taskCgroups() {
			if members[filepath.Base(dir)] == programs {
				busy++
			}
		}
		return busy == len(tasks)
	})
	for _, dir := range taskCgroups() {
		var quota, period float64
		// Allot's own CPU time comes out of a busy task's quota, and is large under emulation. test/conformance checks an idle one's.
		if _, err := fmt.Sscan(read(dir+"/cpu.max"), &quota, &period); err != nil || quota/period > 0.25 || quota/period < 0.025 {
			t.Errorf("%s has cpu.max %q, want a quarter of a CPU, of which Allot may keep nine tenths", dir, read(dir+"/cpu.max"))
		}
		if limit := read(dir + "/memory.max"); limit == "" || limit == "max" {
			t.Errorf("%s has memory.max %q, want a limit", dir, limit)
		}
	}
	wrapper := fmt.Sprintf("/proc/%d/", c.Status(tasks[0].Name).PID)
	if group := read(wrapper + "cgroup"); !strings.HasSuffix(group, "/boinc-client.service/client") {
		t.Errorf("the client's child is in %s, not in the leaf", group)
	}
	for _, point := range []string{"/", "/sys/fs/cgroup"} {
		if !regexp.MustCompile(`(?m)^(\S+ ){4}` + point + ` ro,`).MatchString(read(wrapper + "mountinfo")) {
			t.Errorf("the drop-in lets the client write to %s", point)
		}
	}
}

func taskCgroups() []string {
	dirs, _ := filepath.Glob(unitCgroup + "/allot-*")
	return dirs
}

func read(path string) string {
	text, _ := os.ReadFile(path)
	return strings.TrimSpace(string(text))
}
