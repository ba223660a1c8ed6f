package client

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"allot/internal/testkit"
	"allot/internal/testkit/realclient"
)

func TestAStarvedTaskThatIsAbortedLeavesItsRemedyAndItsCause(t *testing.T) {
	t.Parallel()
	app := realclient.Wrapped(t, "[[step]]\nname = 'solve'\ncommand = "+testkit.Command(t, "spin inf"))
	app.GPU = true
	config := func(cpus float64, cmdline string) string {
		return fmt.Sprintf("<app_config><app><name>%s</name><gpu_versions><gpu_usage>1</gpu_usage><cpu_usage>%g</cpu_usage></gpu_versions></app>\n"+
			"<app_version><app_name>%[1]s</app_name><cmdline>%[3]s</cmdline></app_version></app_config>", realclient.AppName, cpus, cmdline)
	}
	setup := realclient.Setup{App: app, AppConfig: config(0.05, `--allot-workers 1 --allot-memory "1GB"`)}
	c := realclient.Start(t, setup, realclient.Task{Name: "starved", CommandLine: "--nthreads 1"})
	testkit.SpendPaceNotices(t, c.Dir)
	// A volunteer runs the copy in the project's directory, from any folder.
	allot := func(args ...string) string {
		command := exec.Command(filepath.Join(c.ProjectDir(), "main"), args...)
		command.Dir, command.Env = "/", []string{"HOME=" + t.TempDir()}
		out, _ := command.CombinedOutput()
		return string(out)
	}
	expect := func(out string, patterns ...string) {
		t.Helper()
		for _, pattern := range patterns {
			if !regexp.MustCompile(pattern).MatchString(out) {
				t.Errorf("want %s in:\n%s", pattern, out)
			}
		}
	}
	shows := func(pattern string, args ...string) bool {
		return regexp.MustCompile(pattern).MatchString(allot(args...))
	}

	c.WaitWhileRunning("starved", "figures for tune, and the remedy", func(realclient.Status) bool {
		return shows("<cpu_usage>", "tune", c.ProjectDir()) && shows("raise cpu_usage", "status")
	})
	if shows("in force", "status") {
		t.Errorf("nothing has changed:\n%s", allot("status"))
	}
	testkit.Check(t, os.WriteFile(filepath.Join(c.ProjectDir(), "app_config.xml"), []byte(config(1, `--allot-memory "1GB"`)), 0o644))
	expect(allot("status"), `starved: cpu_usage is 1 in \S+:1, but the task has 0.05; restart the client`, `starved: cmdline in \S+:2 is not`)

	c.Abort("starved")
	c.WaitFor("the task to end", func() bool { return len(c.Processes()) == 0 })
	expect(allot("status"), `^No task is running`, `starved .* aborted: you aborted it; held back .* raise cpu_usage to 1\n`)
	expect(allot("tune", c.ProjectDir()), `<cpu_usage>1<`, `from .* of step 1 \(solve\), which the task starved had not finished`)
}
