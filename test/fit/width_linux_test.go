package fit

import (
	"encoding/json"
	"os/exec"
	"strings"
	"testing"

	"allot/internal/report"
	"allot/internal/testkit"
)

// wideSlot returns a slot whose plan has one thread, and whose step keeps four busy until there is a file "go".
func wideSlot(t *testing.T, backend testkit.Backend, keys string) *slot {
	h := newHost(t, 400*mb)
	s := &slot{Slot: testkit.NewSlot(t, backend), host: h}
	s.Init.NCPUs = 0.2
	s.Favour() // a task that other programs starve is not judged
	s.Write("job.toml", "[[step]]\n"+keys+"\ncommand = "+testkit.Command(t, "threads 4 [ spin inf ] await go"))
	return s
}

func (s *slot) awaitLog(text string) {
	s.host.t.Helper()
	testkit.WaitFor(s.host.t, "the log to say "+text, func() bool { return strings.Contains(s.Stderr(), text) })
}

func TestAWideStepIsToldItsKeyEverywhere(t *testing.T) {
	t.Parallel()
	const remedy = `set limit_cpu_count = "all" in step 1`
	for _, backend := range []testkit.Backend{testkit.Signals, testkit.Cgroup1} {
		t.Run(string(backend), func(t *testing.T) {
			s := wideSlot(t, backend, "")
			task := s.start()
			s.awaitLog("threads busy where the plan has 1; " + remedy)
			s.host.awaitStatus(remedy)
			task.Quit()
			task.Wait()

			s.Write("go", "") // the second run is too short to see anything itself
			s.start()
			s.mustFinish()
			s.mustSay("boinc_finish_called", remedy)
			if wide := s.report().TooWide; wide == nil || wide.Remedy != report.CountKey || wide.Planned != 1 || wide.Busy < 2 {
				t.Errorf("the report has %+v", wide)
			}
			out, err := exec.Command(testkit.Allot(t), "summary", s.Path("stderr.txt")).CombinedOutput()
			if want := "1 task had more threads busy than planned, and lost time to that; " + remedy; !strings.Contains(string(out), want) {
				t.Errorf("allot summary: %v: %s", err, out)
			}
		})
	}
}

func TestAStepThatStaysWideWithTheOptionIsToldOfTheMacro(t *testing.T) {
	s := wideSlot(t, testkit.Signals, `limit_cpu_count = "all"`)
	s.start()
	s.awaitLog("step 1 has a fixed number of threads: pass it ${threads}")
	s.mustFinish()
}

func TestMeasurePrintsTheKeyForAWideStep(t *testing.T) {
	s := wideSlot(t, testkit.Signals, "")
	s.startMeasuring("--cpus 0.2")
	s.awaitLog("where the plan has 1")
	s.mustFinish()
	s.mustSay("measured", "\nlimit_cpu_count = \"all\" # It had ")
}

// report returns all of the task's report. Slot.Report has only what outside tools rely on.
func (s *slot) report() (r report.Report) {
	s.host.t.Helper()
	testkit.Check(s.host.t, json.Unmarshal([]byte(s.Read(report.File)), &r))
	return r
}
