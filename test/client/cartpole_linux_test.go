package client

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"allot/internal/testkit"
	"allot/internal/testkit/realclient"
)

const (
	cartpole       = "cartpole"
	cartpoleSteps  = 240_000
	cartpoleRounds = 15 // the example reports progress after each
	cartpoleCredit = 2.4
	flopsPerCredit = 4.32e11
)

// training is the example's output file.
type training struct {
	Workers     int     `json:"workers"`
	Steps       int     `json:"steps"`
	MeanReturn  float64 `json:"mean_return"`
	ResumedFrom int     `json:"resumed_from"`
	Weights     string  `json:"weights_sha256"`
}

func TestCartPole(t *testing.T) {
	testkit.Heavy(t, "it trains an agent three times")
	t.Parallel()
	const (
		cpuUsage = "<app><name>%s</name><gpu_versions><gpu_usage>1</gpu_usage><cpu_usage>%g</cpu_usage></gpu_versions></app>"
		avgNCPUs = "<app_version><app_name>%s</app_name><avg_ncpus>%g</avg_ncpus></app_version>"
	)
	runs := []struct {
		name    string
		config  string
		cpus    float64
		workers int
		disturb func(*testing.T, *realclient.Client)
		resumes bool
	}{
		{"cpu_usage 1", cpuUsage, 1, 3, func(*testing.T, *realclient.Client) {}, false},
		{"cpu_usage 0.75, suspended and restarted", cpuUsage, 0.75, 2, suspendAndRestart, true},
		{"avg_ncpus 0.5, suspended in memory", avgNCPUs, 0.5, 1, suspendInMemory, false},
	}
	weights := make([]string, len(runs))
	t.Cleanup(func() {
		learned := ""
		for _, w := range weights {
			if w != "" && learned != "" && w != learned {
				t.Errorf("what the agent learned depends on the grant or on restarts: %q", weights)
			}
			learned = max(learned, w) // a run that was skipped, or failed, has none
		}
	})
	for i, run := range runs {
		t.Run(run.name, func(t *testing.T) {
			t.Parallel()
			config := fmt.Sprintf("<app_config>"+run.config+"</app_config>", realclient.AppName, run.cpus)
			c := startCartPole(t, config, run.config == cpuUsage)
			awaitProgress(t, c, awaitProgress(t, c, 0))
			if got := countPythons(c); got != 1+run.workers {
				t.Errorf("%d Python processes run, want the trainer and %d workers", got, run.workers)
			}
			run.disturb(t, c)
			allow(t, c, 1)

			result, report := c.WaitForSuccess(cartpole)
			if report.CPUs != run.cpus || report.Confinement != "signals" {
				t.Errorf("want %g CPUs under signals, got %+v", run.cpus, report)
			}
			checkCredit(t, c, result, report)
			output, _ := c.Project.Upload(cartpole, "result.json")
			var got training
			testkit.Check(t, json.Unmarshal([]byte(output), &got))
			// A random agent gets about 20.
			if got.Workers != run.workers || got.Steps != cartpoleSteps || got.MeanReturn < 200 || (got.ResumedFrom > 0) != run.resumes {
				t.Errorf("want %d workers, %d steps, a return of 200 and resumed=%t; got %s", run.workers, cartpoleSteps, run.resumes, output)
			}
			weights[i] = got.Weights
			t.Logf("%+v; %.1f CPU seconds in %.1f s", got, result.CPUSeconds, result.ElapsedSeconds)
		})
	}
}

// startCartPole ships the example, and the Python package beside it, as a project would.
// It runs only as far as allow lets it.
func startCartPole(t *testing.T, appConfig string, gpu bool) *realclient.Client {
	t.Helper()
	example := filepath.Join(testkit.Root(), "examples", "cartpole")
	files := []realclient.File{
		{Name: "job.toml", Path: filepath.Join(example, "job.toml")},
		{Name: "example.py", Path: filepath.Join(example, "train.py"), Copy: true},
		{Name: "train.py", Path: filepath.Join("testdata", "paced.py"), Copy: true},
	}
	modules, err := filepath.Glob(filepath.Join(testkit.Root(), "python", "allot", "*.py"))
	testkit.Check(t, err)
	for _, path := range modules {
		files = append(files, realclient.File{Name: "allot/" + filepath.Base(path), Path: path, Copy: true})
	}
	return realclient.Start(t, realclient.Setup{
		App:         realclient.App{Program: testkit.Allot(t), Files: files, GPU: gpu, CPUs: 0.1},
		AppConfig:   appConfig,
		Preferences: map[string]string{"leave_apps_in_memory": "1"},
		Programs:    realclient.Installed(t, "python"),
	}, realclient.Task{
		Name: cartpole, CommandLine: fmt.Sprintf("--allot-set steps=%d", cartpoleSteps), Outputs: []string{"result.json"},
	})
}

// allow lets the example go on until its progress has passed a fraction.
func allow(t *testing.T, c *realclient.Client, fraction float64) {
	t.Helper()
	testkit.Check(t, os.WriteFile(filepath.Join(c.Dir, "allowed_progress"), fmt.Append(nil, fraction), 0o644))
}

func awaitProgress(t *testing.T, c *realclient.Client, beyond float64) float64 {
	t.Helper()
	allow(t, c, beyond+2.5/cartpoleRounds) // about as far as it gets before the client shows the first of them
	return c.WaitWhileRunning(cartpole, fmt.Sprintf("progress beyond %g", beyond), func(s realclient.Status) bool {
		return s.Reported() > beyond && s.FractionDone < 1
	}).FractionDone
}

func countPythons(c *realclient.Client) (count int) {
	for _, p := range c.Processes() {
		if name, _ := p.Name(); strings.HasPrefix(name, "python") {
			count++
		}
	}
	return count
}

// suspendAndRestart stops a GPU task twice. To free the card, the client suspends one by making it quit.
func suspendAndRestart(t *testing.T, c *realclient.Client) {
	reached := c.Status(cartpole).Reported()
	c.Suspend(cartpole)
	c.WaitFor("the task to quit", func() bool { return len(c.Processes()) == 0 })
	c.Resume(cartpole)
	c.WaitFor("the task to start again", func() bool { return countPythons(c) > 0 })
	reached = awaitProgress(t, c, max(reached, c.Status(cartpole).Reported()))

	c.Stop()
	c.Start()
	stored := c.Status(cartpole) // until it hears from the task, the client shows its figures of the last checkpoint
	first := c.WaitWhileRunning(cartpole, "the first progress after the restart", func(s realclient.Status) bool {
		return s.CPUSeconds > stored.CPUSeconds && s.Reported() > 0 && countPythons(c) > 1
	})
	if first.FractionDone < reached { // the app saves when it is told to quit, so nothing is lost
		t.Errorf("progress fell from %g to %g at the restart", reached, first.FractionDone)
	}
}

func suspendInMemory(t *testing.T, c *realclient.Client) {
	before := c.Status(cartpole)
	c.Suspend(cartpole)
	// Allot's own throttling stops the task too, but for much less than a second.
	c.WaitWhileRunning(cartpole, "the task to rest for 2 s", func(realclient.Status) bool {
		used := c.CPUSeconds()
		time.Sleep(2 * time.Second)
		return c.CPUSeconds()-used < 0.035
	})
	reached := c.Status(cartpole).Reported()
	c.Resume(cartpole)
	awaitProgress(t, c, reached)
	if after := c.Status(cartpole); after.PID != before.PID {
		t.Errorf("the task was process %d before the pause and %d after it", before.PID, after.PID)
	}
}

// checkCredit follows the estimate along each of its three routes.
func checkCredit(t *testing.T, c *realclient.Client, result realclient.Result, report testkit.Report) {
	t.Helper()
	if !near(report.Credit, cartpoleCredit) {
		t.Errorf("stderr gives the project a credit estimate of %g, want %g", report.Credit, cartpoleCredit)
	}
	if got := result.FpopsCumulative / flopsPerCredit; !near(got, cartpoleCredit) {
		t.Errorf("fpops_cumulative is worth %g credits, want %g", got, cartpoleCredit)
	}
	if !regexp.MustCompile(`credit estimate 2\.40*\b`).MatchString(c.EventLog()) {
		t.Errorf("the event log lacks the credit estimate of %g", cartpoleCredit)
	}
}
