package conformance

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"allot/internal/report"
	"allot/internal/testkit"
	"allot/internal/timeline"
)

// fakeSensors gives the task a /sys/class of its own, and returns a function that sets the CPU's temperature there.
// Until that is called the host has no sensor.
func (s slot) fakeSensors() (set func(celsius int)) {
	testkit.Need(s.t, os.Getuid() == 0, "run as root, which can mount a folder over /sys/class")
	class := filepath.Join(s.ProjectDir, "class")
	s.Write(class+"/hwmon/hwmon0/name", "acpitz\n")
	s.Prelude = "bind " + class + " /sys/class"
	return func(celsius int) {
		s.Write(class+"/hwmon/hwmon1/name", "k10temp\n")
		s.Write(class+"/next", fmt.Sprintln(1000*celsius))
		testkit.Check(s.t, os.Rename(class+"/next", class+"/hwmon/hwmon1/temp1_input"))
	}
}

func (s slot) temperatureReport() (r report.Report) {
	s.t.Helper()
	testkit.Check(s.t, json.Unmarshal([]byte(s.Read(report.File)), &r))
	if r.Temperature == nil {
		s.t.Fatalf("the report has no temperature: %+v", r)
	}
	return r
}

func TestAHotTaskSlowsAndRecovers(t *testing.T) {
	notInGuest(t)
	t.Parallel()
	onEachBackend(t, "", func(t *testing.T, s slot) {
		setCelsius := s.fakeSensors()
		setCelsius(82)
		s.Init.NCPUs = 1.5 // so that only the heat holds it
		s.Init.CheckpointPeriod = 1
		s.job(s.step("fork 1 [ spin inf ] await go"))
		task := s.Start("--allot-max-temperature", "80")
		testkit.WaitFor(t, "the task to be slowed", func() bool { return strings.Contains(s.log(), "the CPU is at 82 C") })
		s.awaitMembers(1)
		s.expectCap(task, 0.2)

		setCelsius(40)
		// A busy machine may have no more CPU time to give, so this goes by the pauses.
		testkit.WaitFor(t, "twice the share of time that the heat had left", func() bool {
			record, err := timeline.Load(s.Path(timeline.File))
			testkit.Check(t, err)
			lately := timeline.Total(record.Recent[max(0, len(record.Recent)-3):])
			return lately.Cooling < 0.7*lately.Running
		})
		s.Write("go", "")
		message := s.expectSuccess(task)
		expectMention(t, "the last message", message, "of the time to stay at 80 C, as --allot-max-temperature asks")
		expectMention(t, "the page", s.Read("allot_page.html"), "82 °C at most; the limit is 80 °C")
		r := s.temperatureReport()
		if heat := r.Temperature; heat.CoolingSeconds < 6 || heat.CoolingSeconds > r.HeldSeconds || r.HeldSeconds > r.WallSeconds || r.CPUsWanted > 0 {
			t.Errorf("report %+v, with %+v", r, heat)
		}
	})
}

// A program that feeds a card may use next to no CPU, so a CPU limit would not slow it.
func TestAHotTaskIsPausedThoughItUsesNoCPUAndSavesWhenItIsQuit(t *testing.T) {
	notInGuest(t)
	t.Parallel()
	onEachBackend(t, "", func(t *testing.T, s slot) {
		s.fakeSensors()(95)
		s.job(s.step("onterm [ spin 0.3 write saved yes exit 0 ] rest inf", `stall_timeout = "1h"`))
		cooled := 0.0
		for range 2 { // the second run adds to the first one's record
			task, before := s.Start("--allot-max-temperature=80"), s.Ledger.Interruptions()
			testkit.WaitFor(t, "some pauses", func() bool { return s.Ledger.Interruptions() > before+5 })
			task.Quit()
			s.expectInterrupted(task, testkit.Exit{})
			s.expectFile("saved", "yes")
			testkit.Check(t, os.Remove(s.Path("saved")))
			s.AssertClean()
			heat := s.temperatureReport().Temperature
			if heat.CoolingSeconds < cooled+0.5 || heat.PeakCelsius != 95 {
				t.Errorf("after %g s of cooling, the next run ends with %+v", cooled, heat)
			}
			cooled = heat.CoolingSeconds
		}
	})
}

// A daemon has 2 s to write its last output. At the least share of time it would run for 10 ms of those.
func TestAHotDaemonIsNotPausedWhileItEnds(t *testing.T) {
	notInGuest(t)
	t.Parallel()
	onEachBackend(t, "", func(t *testing.T, s slot) {
		s.fakeSensors()(80)
		s.job(s.step("onterm [ write asked yes rest inf ] write ready yes rest inf", "daemon = true"), s.step("await ready"))
		task := s.Start("--allot-max-temperature=80")
		// On a crowded machine the daemon may be killed before it gets a turn.
		testkit.WaitFor(t, "the stop signal", func() bool { return s.Exists("asked") || s.Exists("boinc_finish_called") })
		before := s.Ledger.Interruptions()
		s.expectSuccess(task)
		if pauses := s.Ledger.Interruptions() - before; pauses > 2 {
			t.Errorf("it was paused %d times", pauses)
		}
	})
}

func TestWithNoSensorTheTaskRunsFreeAndSaysSoOnce(t *testing.T) {
	s := anySlot(t)
	s.fakeSensors()
	s.job(s.step("fork 1 [ rest inf ] await go"))
	task := s.Start("--allot-max-temperature", "60")
	task.AwaitStatuses(4)
	s.Write("go", "")
	s.expectSuccess(task)
	if count := strings.Count(s.log(), "--allot-max-temperature does not hold for the CPU"); count != 1 {
		t.Errorf("the log says so %d times", count)
	}
	if heat := s.temperatureReport().Temperature; *heat != (report.Temperature{LimitCelsius: 60}) {
		t.Errorf("report %+v", heat)
	}
}

func TestHotQueuesFinishAfterASuspendAndANewGrant(t *testing.T) {
	notInGuest(t)
	t.Parallel()
	onEachBackend(t, "", func(t *testing.T, s slot) {
		s.fakeSensors()(80)
		queue := "[[step]]\n[step.workers]\nunits = 20\n"
		s.job(s.step("fork 1 [ rest inf ] await go"), queue+"command = ['true']",
			queue+"persistent = true\ncommand = ['sh', '-c', 'while read unit; do echo allot done; done']")
		task := s.Start("--allot-max-temperature=80")
		testkit.WaitFor(t, "some pauses", func() bool { return s.Ledger.Interruptions() > 2 })
		s.suspend(task)
		s.Init.NCPUs = 0.5
		task.Reread()
		s.Write("go", "")
		task.Resume()
		s.expectSuccess(task)
	})
}
