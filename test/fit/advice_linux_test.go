package fit

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"allot/internal/page"
	"allot/internal/status"
	"allot/internal/testkit"
)

func (h *host) awaitStatus(pattern string) (match []string) {
	h.t.Helper()
	wanted := regexp.MustCompile(pattern)
	testkit.WaitFor(h.t, "'allot status' to show "+pattern, func() bool {
		match = wanted.FindStringSubmatch(h.status())
		return match != nil
	})
	return match
}

func TestLogPageStatusAndTuneNameOneSettingAndOneFigure(t *testing.T) {
	for setting, device := range map[string]int{"avg_ncpus": -1, "cpu_usage": 0} {
		t.Run(setting, func(t *testing.T) {
			h := newHost(t, 400*mb)
			s := h.slot("[[step]]\ncommand = ['FAKEAPP', 'threads', '1', '[', 'spin', 'inf', ']', 'await', 'go']")
			testkit.SpendPaceNotices(t, h.dir)
			s.Init.NCPUs, s.Init.GPUDevice = 0.05, device // less than even a crowded machine would give it
			s.start()
			h.awaitStatus("is held back by its grant: raise " + setting + " to [12]\n")
			testkit.WaitFor(t, "the advice in the log", func() bool { return strings.Contains(s.Stderr(), "raise "+setting+" to ") })
			s.mustFinish()
			out, err := exec.Command(testkit.Allot(t), "tune", h.dir).CombinedOutput()
			tuned := regexp.MustCompile("<" + setting + `>(\d+)<`).FindStringSubmatch(string(out))
			if err != nil || tuned == nil {
				t.Fatalf("allot tune: %v: %s", err, out)
			}
			remedy := "raise " + setting + " to " + tuned[1]
			s.mustSay("boinc_finish_called", remedy+"\n")
			s.mustSay(page.File, remedy+".", "The task was held back")
			s.mustSay(page.File, "&lt;"+setting+"&gt;"+tuned[1]+"&lt;")
			s.mustSay("allot_report.json", `"cpus_wanted": `+tuned[1]+",")
		})
	}
}

// cpuSeconds adds up the CPU clocks of the slot's live processes.
func (s *slot) cpuSeconds() (total float64) {
	for _, p := range s.Processes() {
		used, _ := p.CPUSeconds() // 0 if it has just ended
		total += used
	}
	return total
}

func TestStatusFollowsAChangeOfGrantAndAPause(t *testing.T) {
	h := newHost(t, 400*mb)
	s := h.slot(`[[step]]
[step.workers]
command = ["FAKEAPP", "threads", "1", "[", "spin", "inf", "]", "await", "go"]
units = 4
cpu = 0.15`)
	s.Init.NCPUs = 0.6
	s.Favour() // on a busy host the task would use too little for an old figure to show
	task := s.start()
	h.awaitStatus(`running +\d\.\d\d/0\.6 .* 4 +0%`)
	task.Suspend()
	h.awaitStatus(`suspended +0\.00/0\.6 `)
	before := s.cpuSeconds()
	s.Init.NCPUs = 0.15
	task.Reread()
	task.Resume()
	// The first figure under the new grant must not hold any use under the old one.
	match := h.awaitStatus(`running +(\d\.\d\d)/0\.15 .* (\d) +0%`)
	// If Allot got its turn late, the task has really used more since then. The figure is rounded.
	most := max(0.25, (s.cpuSeconds()-before)/status.CapEvensOut.Seconds()+0.005)
	if used, _ := strconv.ParseFloat(match[1], 64); used > most || match[2] != "4" { // its four units have not ended
		t.Errorf("status shows %q", match[0])
	}
	s.mustFinish()
	s.mustSay("boinc_finish_called", "the average of a grant that changed")
}

func TestAProgramThatIgnoresItsWorkerCountIsNamedAndNotRetried(t *testing.T) {
	s := newHost(t, 200*mb).slot(`[[step]]
command = ["sh", "-c", "echo $1 >> counts; exec $0 fork 8 [ alloc 15 append grown x await more alloc 15 rest inf ] pause", "FAKEAPP", "${workers}"]
workers = { units = 2, cpu = 0.1, memory = "30MB" }`)
	task := s.start()
	testkit.WaitFor(t, "all of its processes", func() bool { return strings.Count(s.Read("grown"), "x") >= 8 })
	s.Write("more", "")
	if exit := task.Wait(); exit.Code != 198 || s.Read("counts") != "2\n" {
		t.Errorf("%+v after runs with %v workers", exit, s.workerCounts())
	}
	s.mustSay("boinc_finish_called", "ignored ${workers}: it was given 2 and started")
}

// runAlone runs 'allot run' with no client, in a folder and with a cache of its own.
func runAlone(t *testing.T, job string, args ...string) string {
	t.Helper()
	s := testkit.NewSlot(t, testkit.AsIs)
	s.Write("job.toml", job)
	run := exec.Command(testkit.Allot(t), append([]string{"run", "--confine", "signals"}, args...)...)
	run.Dir, run.Env = s.Dir, append(run.Environ(), "XDG_CACHE_HOME="+filepath.Join(s.ProjectDir, "cache"))
	out, err := run.CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	return string(out)
}

func TestMeasureReportsWorkersOnlyWhereThereAreSome(t *testing.T) {
	t.Parallel()
	const holdsOn = " threads 1 [ repeat inf [ append checkpoint x rest 0.1 ] ] await go" // each checkpoint saves what was seen
	for script, hasWorkers := range map[string]bool{
		"fork 2 [ pause ] spin 0.5 alloc 40":  false,
		"fork 2 [ spin 0.25 alloc 40 pause ]": true,
	} {
		t.Run(fmt.Sprint(hasWorkers), func(t *testing.T) {
			s := newHost(t, 400*mb).slot("[[step]]\ncheckpoint_file = 'checkpoint'\nworkers = { units = 2, cpu = 0.1, memory = '40MB' }\n" +
				"command = " + testkit.Command(t, script+holdsOn))
			s.startMeasuring("")
			testkit.WaitFor(t, "its full size to be seen", func() bool {
				peak := s.seen().Memory
				return hasWorkers && peak.Worker >= 40*mb || !hasWorkers && peak.Main >= 40*mb
			})
			s.mustFinish()
			out := s.Read("measured")
			if strings.Contains(out, "[step.workers]") != hasWorkers || strings.Contains(out, "no worker process was seen") == hasWorkers {
				t.Errorf("%s:\n%s", script, out)
			}
		})
	}
}

// startMeasuring starts 'allot run --measure', which prints to the file "measured".
// With the client's files gone, Allot runs as it does at a terminal.
func (s *slot) startMeasuring(flags string) {
	line := `rm init_data.xml boinc_mmap_file; exec "$0" run --measure --confine signals ` + flags + " >measured"
	s.Program, s.Args, s.Env = "/bin/sh", []string{"-c", line, testkit.Allot(s.host.t)}, []string{"XDG_CACHE_HOME=" + s.ProjectDir}
	s.start()
}

func TestAShortRunIsNeverShownAsAboveItsGrant(t *testing.T) {
	t.Parallel()
	out := runAlone(t, "", "--cpus", "0.05", "--", testkit.FakeApp(t), "spin", "0.02")
	if compared := regexp.MustCompile(`used (\S+) of 0.05 CPUs`).FindStringSubmatch(out); compared != nil {
		if used, _ := strconv.ParseFloat(compared[1], 64); used > 0.06 {
			t.Error(out)
		}
	} else if !strings.Contains(out, "too short a run to average out to 0.05 CPUs") {
		t.Error(out)
	}
}
