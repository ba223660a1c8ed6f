package fit

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"allot/internal/profile"
	"allot/internal/results"
	"allot/internal/testkit"
)

// profiledStep returns the history of the first step of the host's only job.
func (h *host) profiledStep() profile.Step {
	profiles, err := profile.List(h.dir)
	if testkit.Check(h.t, err); len(profiles) == 0 {
		return profile.Step{}
	}
	return profiles[0].Steps[0]
}

func TestAStarvedTaskThatIsKilledLeavesFiguresForTuneButNoneToPlanFrom(t *testing.T) {
	h := newHost(t, 400*mb)
	s := h.slot("[[step]]\nmemory = '200MB'\ncommand = " + testkit.Command(t, "threads 1 [ spin inf ] await go"))
	s.Init.NCPUs, s.Init.GPUDevice = 0.05, 0
	testkit.SpendPaceNotices(t, h.dir)
	task := s.start()
	testkit.WaitFor(t, "a measurement", func() bool { return h.profiledStep().Unfinished != nil })
	task.Inner().Kill()
	task.Wait()

	out, err := exec.Command(testkit.Allot(t), "tune", h.dir).CombinedOutput()
	// A crowded machine can blur the measurement by a tenth of a CPU.
	if want := `(?s)had not finished.* at 200 MB each.*<cpu_usage>[12]<`; err != nil || !regexp.MustCompile(want).Match(out) {
		t.Errorf("allot tune: %v, want %s in:\n%s", err, want, out)
	}
	if samples := h.profiledStep().Samples; len(samples) > 0 {
		t.Errorf("later tasks would plan from %+v", samples)
	}
	s.Init.NCPUs = 1
	s.start().AwaitStatuses(3) // a run that ends before it is looked at leaves no sample
	s.mustFinish()
	if step := h.profiledStep(); len(step.Samples) != 1 || step.Unfinished != nil {
		t.Errorf("once the step has finished, its history is %+v", step)
	}
}

func TestStatusShowsHowEachTaskEnded(t *testing.T) {
	h := newHost(t, 400*mb)
	for _, job := range []string{"command = ['true']", "command = ['sh', '-c', 'exit 7']", "command = ['true']\nmemory = '9GB'", "comand = []"} {
		h.slot("[[step]]\n" + job).start().Wait()
	}
	h.slot("[[step]]\ncommand = ['true']").start("--no-such-flag").Wait()
	for _, stop := range []func(*testkit.Task){(*testkit.Task).Quit, (*testkit.Task).Abort} {
		s := h.slot(holds(t, 10))
		s.start()
		s.admitted()
		stop(s.task)
		s.task.Wait()
	}
	want := `Latest results:\n.*\n.* aborted\n.* failed: .*--no-such-flag.*\n.* failed: job.toml:2: .*\n.* does not fit: .*9 GB.*\n` +
		`.* failed: .*7.*\n.* 100% .* 100\.00 +done\n$`
	if text := h.status(); !regexp.MustCompile(want).MatchString(text) {
		t.Errorf("want %s in:\n%s", want, text)
	}
	var view struct{ Results []results.Result }
	if testkit.Check(t, json.Unmarshal([]byte(h.status("--json")), &view)); len(view.Results) != 6 || view.Results[3].EndReason != "does_not_fit" {
		t.Errorf("got %+v", view.Results)
	}
}

func (h *host) write(name, text string) {
	path := filepath.Join(h.dir, name)
	testkit.Check(h.t, os.MkdirAll(filepath.Dir(path), 0o755))
	testkit.Check(h.t, os.WriteFile(path, []byte(text), 0o644))
}

func TestStatusShowsAChangedGrantForRunningAndWaitingTasks(t *testing.T) {
	h := newHost(t, 250*mb)
	for i := range 3 {
		s := h.slot(holds(t, 100))
		if s.start(); s.admitted() != (i < 2) {
			t.Fatalf("task %d: %s", i, s.Stderr())
		}
	}
	file := filepath.Join("projects", filepath.Base(h.dir), "app_config.xml")
	setGrant := func(text string) {
		h.write(file, "<app_config><app_version><app_name>fakeapp</app_name>\n<avg_ncpus>"+text+"</avg_ncpus></app_version></app_config>")
	}
	if setGrant("2.0"); strings.Contains(h.status(), "in force") {
		t.Errorf("nothing has changed:\n%s", h.status())
	}
	setGrant("1")
	h.awaitStatus(`and 1 other task: avg_ncpus is 1 in \S+:2, but the task has 2; restart the client`)
	h.awaitStatus(`avg_ncpus is 1 .*; choose Options > Read config files`)
	h.write(file, "<app_config>\n# mine\n</app_config>")
	h.awaitStatus(`and 2 other tasks: the client refuses \S+:2: `)
}

func TestStatusShowsWhatATaskStillHasFromAllotToml(t *testing.T) {
	h := newHost(t, 400*mb)
	h.write("allot.toml", "max_temperature = 109")
	s := h.slot(holds(t, 10))
	s.start()
	s.admitted()
	if strings.Contains(h.status(), "in force") {
		t.Errorf("nothing has changed:\n%s", h.status())
	}
	h.write("allot.toml", "max_temperature = 110\nsandbox = true")
	// The task itself reads the file only once a minute, so a stalled machine may have let it take the limit.
	if text := h.status(); !strings.Contains(text, "a limit of 110 C, but the task has a limit of 109 C") && !strings.Contains(h.status("--json"), `"max_temperature": 110`) {
		t.Errorf("got:\n%s", text)
	}
	h.awaitStatus("asks for the sandbox, but the task was started without that; restart the client")
	s.mustFinish()
}
