package wine

import (
	"maps"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"allot/internal/testkit"
)

const twoSteps = `
grace = 45

[[step]]
daemon = true
command = ["app", "serve", "daemon"]

[[step]]
workers = { units = 3, command = ["app", "describe", "unit ${unit}.json"] }

[[step]]
command = ["app", "train", "checkpoint"]
checkpoint_file = "checkpoint"
workers = { units = 2, command = ["app", "serve", "worker-${worker}"] }
`

var family = []string{"main.beats", "child.beats", "orphan.beats", "daemon.beats", "worker-0.beats", "worker-1.beats"}

func (s *slot) beats() map[string]int {
	counts := map[string]int{}
	for _, name := range family {
		counts[name] = len(s.read(name))
	}
	return counts
}

func (s *slot) awaitBeats() {
	s.t.Helper()
	for name, before := range s.beats() {
		testkit.WaitFor(s.t, name+" to grow", func() bool { return len(s.read(name)) > before })
	}
}

func TestSuspendResumeQuitRestartFinish(t *testing.T) {
	s := newSlot(t)
	s.write("job.toml", twoSteps)
	task := s.startTask(`Global\`)
	s.awaitBeats()
	if found := s.processes(); len(found) < len(family)+2 {
		t.Fatalf("only %v run, so a survivor could be missed", found)
	}
	testkit.WaitFor(t, "75% done", func() bool { return strings.Contains(s.nextStatus(), "<fraction_done>7.5") })
	_, errors, _ := s.allot("run")
	s.expectIn(errors, "another task is running in this folder")

	s.send("<suspend/>")
	s.nextStatus()
	s.nextStatus() // the first may come at once, before a write that was under way has landed
	suspended := s.beats()
	s.nextStatus()
	if s.nextStatus(); !maps.Equal(s.beats(), suspended) {
		t.Errorf("while suspended, %v became %v", suspended, s.beats())
	}
	s.send("<resume/>")
	s.awaitBeats()

	s.send("<suspend/>") // a suspended task must still save
	s.send("<quit/>")
	s.expectExit(task, "0")
	s.awaitNoProcess()
	for name, want := range map[string]bool{"checkpoint": true, "boinc_finish_called": false, "boinc_lockfile": false} {
		if s.exists(name) != want {
			t.Errorf("after the quit, that %s exists is %v", name, !want)
		}
	}

	task = s.startTask("")
	s.awaitBeats()
	s.write("enough", "")
	s.expectExit(task, "0")
	s.awaitNoProcess()
	s.expectIn(s.read("starts"), "checkpoint: false\ncheckpoint: true\n")
	s.expectIn(s.read("boinc_finish_called"), "0\nAllot: credit estimate")
	s.expectIn(s.read("stderr.txt"), "the client asked it to quit", "continuing an interrupted run from 75%", `"end_reason":"done"`)
	for unit := range 3 {
		s.description("unit " + strconv.Itoa(unit) + ".json") // it would not parse had the unit run twice
	}
	status, _ := s.unread(statusChannel)
	s.expectIn(status, "<fraction_done>1.0")
	s.expectIn(s.read("stderr.txt"), "what it left running: standin.exe (2 processes)") // the child and the orphan
	if count := strings.Count(s.read("stderr.txt"), "warning"); count != 1 {
		t.Errorf("the log has %d warnings", count)
	}
}

func TestAQuitKillsWhatOutlastsTheGrace(t *testing.T) {
	s := newSlot(t)
	s.write("job.toml", "grace = 0\n[[step]]\ncommand = ['app', 'abandon', 'ignore', 'orphan']\nwait_for_children = true")
	task := s.startTask("")
	s.await("orphan.beats")
	s.send("<quit/>")
	s.expectExit(task, "0")
	s.awaitNoProcess()
	s.expectIn(s.read("stderr.txt"), `"end_reason":"quit"`)
}

func TestNothingOutlivesAKilledAllot(t *testing.T) {
	s := newSlot(t)
	s.write("job.toml", twoSteps)
	task := s.startTask("")
	s.awaitBeats()
	s.send("<suspend/>")
	s.write("../kill_task", "")
	s.expectExit(task, "1")
	s.awaitNoProcess()
}

func TestTheProgramSavesWhenTheClientDies(t *testing.T) {
	s := newSlot(t)
	s.write("job.toml", "grace = 45\n[[step]]\ncommand = ['app', 'train', 'checkpoint']")
	task := s.startTask("")
	s.await("main.beats")
	testkit.Check(t, testkit.SignalChild(task.Process, syscall.SIGKILL))
	task.wait()
	s.awaitNoProcess()
	s.expectIn(s.read("stderr.txt"), `"end_reason":"client_died"`)
	if !s.exists("checkpoint") || s.exists("boinc_finish_called") {
		t.Error("the program did not save, or the task counts as finished")
	}
}

func TestFailuresReachTheClient(t *testing.T) {
	for name, c := range map[string]struct{ file, text, flag, code, message string }{
		"crash":    {"job.toml", "[[step]]\ncommand = ['app', 'exit', '0xC0000135']", "", "195", "0xC0000135 (a DLL is missing)"},
		"memory":   {"job.toml", "[[step]]\ncommand = ['app', 'hold', '150000000']", "--allot-memory=80MB", "198", "ran out of memory"},
		"bad XML":  {"job.xml", "<job_desc><task>", "", "-112", "job.xml"},
		"no image": {"job.xml", "<job_desc><task><application>job.xml</application></task></job_desc>", "", "-148", "must be a Windows program"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSlot(t)
			s.write(c.file, c.text)
			s.expectExit(s.startTask("", strings.Fields(c.flag)...), c.code)
			s.expectIn(s.read("boinc_finish_called"), c.code+"\n", c.message)
			s.awaitNoProcess()
		})
	}
}

func TestAProgramEndedByAShutdownRunsAgain(t *testing.T) {
	const restartedByTheClient = "-1073741510" // STATUS_CONTROL_C_EXIT
	for _, code := range []string{"0x40010004", "0xC000026B"} {
		t.Run(code, func(t *testing.T) {
			s := newSlot(t)
			s.write("job.toml", "[[step]]\ncommand = ['app', 'exit', '"+code+"']")
			s.expectExit(s.startTask(""), restartedByTheClient)
			s.expectIn(s.read("stderr.txt"), `"end_reason":"signal"`)
			if s.exists("boinc_finish_called") {
				t.Error("the task counts as ended")
			}
		})
	}
}

func TestATimeLimitEndsAStepWell(t *testing.T) {
	s := newSlot(t)
	s.write("job.toml", "grace = 0\n[[step]]\ncommand = ['app', 'ignore', 'main']\ntime_limit = 0.5")
	s.expectExit(s.startTask(""), "0")
	s.expectIn(s.read("stderr.txt"), "has time limits, so it is confined with pauses", "has reached its time limit")
}

// A busy host can only lower the share. The program ends by itself, which it cannot do while it is paused
// for an overshoot.
func TestPausesHoldTheGrant(t *testing.T) {
	s := newSlot(t)
	s.cpus = 0.2
	s.write("job.toml", "[[step]]\ncommand = ['app', 'spin']\npriority = 'normal'\ntime_limit = '1h'")
	task := s.startTask("")
	testkit.WaitFor(t, "a second of CPU time", func() bool { return testkit.Sum([]string{s.nextStatus()}, "current_cpu_time") >= 1 })
	s.write("enough", "")
	s.expectExit(task, "0")
	var report struct {
		Confinement string
		CPU         float64 `json:"cpu_seconds"`
		Wall        float64 `json:"wall_seconds"`
	}
	s.decode(s.read("allot_report.json"), &report)
	if report.Confinement != "pauses" || report.CPU < 1 || report.CPU > s.cpus*report.Wall+0.5 {
		t.Errorf("on a grant of %g: %+v", s.cpus, report)
	}
}
