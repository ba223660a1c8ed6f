package fit

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"allot/internal/state"
	"allot/internal/testkit"
)

func (h *host) setCmdline(words string) { h.setCmdlineOf("fakeapp", words) }

func (h *host) setCmdlineOf(app, words string) {
	h.write("app_config.xml", "<app_config>\n<app_version>\n<app_name>"+app+"</app_name>\n<cmdline>"+words+"</cmdline>\n</app_version>\n</app_config>\n")
}

func (s *slot) savedState() (saved state.State) {
	testkit.Check(s.host.t, json.Unmarshal([]byte(s.Read(state.File)), &saved))
	return saved
}

const withParam = "[params]\nseed = 1\n"

func TestAVolunteersTypoMakesTheTaskWait(t *testing.T) {
	for words, want := range map[string]string{
		"--allot-memory 6 GB":             "has --allot-memory 6 GB. Write --allot-memory 6GB, then restart BOINC.",
		"--nthreads 2 --allot-memroy=6GB": "has --allot-memroy=6GB. Write --allot-memory 6GB,",
		"–allot-sandbox":                  "Write --allot-sandbox,",
		"--max_temperature 80":            "Write --allot-max-temperature 80,",
		"--allot-max-temperature 80,5C":   "Write --allot-max-temperature 80.5,",
		"--allot-max-temperature 176":     "give a number from 30 to 110",
		"--allot-set sede=2":              `Did you mean "seed"?`,
		"--allot-memory 6MB":              "needs 20 MB, and --allot-memory allows 6 MB. Raise --allot-memory to 20MB",
		"--" + strings.Repeat("長", 60):    "then restart BOINC.",
	} {
		t.Run(want, func(t *testing.T) {
			h := newHost(t, 400*mb)
			args := strings.Fields(words)
			if exit := h.slot(withParam + holds(t, 20)).start(args...).Wait(); exit.Code == 0 {
				t.Error("the project's own mistake did not fail the task")
			}
			h.setCmdline(words)
			for _, first := range []bool{true, false} {
				s := h.slot(withParam + holds(t, 20))
				s.mustWait(first, args...)
				s.mustSay(temporaryExit, want)
			}
		})
	}
}

func TestATypoThatWouldFailNoTaskIsToldToo(t *testing.T) {
	for _, c := range []struct{ projects, volunteers, want string }{
		{"--passthrough_child", "–allot-max-temperature 80", "Write --allot-max-temperature 80,"},
		{"--passthrough_child", "--allot-max-temperature 80 C", "Write --allot-max-temperature 80,"},
		{"--passthrough_child", "--allot-sandbox false", "Write --allot-sandbox=false,"},
		{"--nthreads 1", "-- allot-workers 2", "Write --allot-workers 2,"},
		{"--nthreads 1", "-v", "only prints the version"}, // the client would start the task 100 times, and then fail it
	} {
		t.Run(c.volunteers, func(t *testing.T) {
			h := newHost(t, 400*mb)
			h.setCmdline(c.volunteers)
			s := h.slot("[[step]]\ncommand = ['FAKEAPP', 'spin', '0']")
			s.mustWait(true, strings.Fields(c.projects+" "+c.volunteers)...)
			s.mustSay(temporaryExit, c.want)
		})
	}
}

func TestAWorkunitCannotPassForTheVolunteer(t *testing.T) {
	const looser = "--allot-max-temperature=110"
	for name, c := range map[string]struct{ app, cmdline, args, want string }{
		"the volunteer's own flag":       {"fakeapp", looser, looser, "110"},
		"their words for another app":    {"other", looser, looser, "105"},
		"a flag that swallows their own": {"fakeapp", "--allot-max-temperature=107", looser + " --trickle --allot-max-temperature=107", "107"},
	} {
		t.Run(name, func(t *testing.T) {
			h := newHost(t, 400*mb)
			h.write("allot.toml", "max_temperature = 105")
			h.setCmdlineOf(c.app, c.cmdline)
			s := h.slot(holds(t, 10))
			s.start(strings.Fields(c.args)...)
			s.admitted()
			if status := h.status("--json"); !strings.Contains(status, `"max_temperature": `+c.want) {
				t.Error(status)
			}
		})
	}
}

func TestStatusListsATaskThatWaitsForACorrection(t *testing.T) {
	h := newHost(t, 400*mb)
	typo := []string{"--allot-memory", "6", "GB"}
	h.setCmdline(strings.Join(typo, " "))
	s := h.slot(holds(t, 10))
	for exits := range 6 { // the delay is then longer than that of any wait for memory
		s.mustWait(exits == 0, typo...)
	}
	if status := h.status(); !strings.Contains(status, " waiting ") || !strings.Contains(status, "Write --allot-memory 6GB") || strings.Contains(status, "in force") {
		t.Error(status)
	}
	h.setCmdline("--allot-memory 6GB")
	s.start("--allot-memory", "6GB")
	if s.mustFinish(); strings.Contains(h.status(), "Write --allot-memory") {
		t.Error(h.status())
	}
}

func TestAProjectsMistakeFailsBesideAVolunteersFlags(t *testing.T) {
	h := newHost(t, 400*mb)
	for _, c := range []struct{ projects, volunteers string }{
		{"--allot-memory 6 GB", "--allot-memory 6GB"}, {"--allot-set sede=2", "--allot-set seed=2"}, {"--bogus", "--bogus"},
	} {
		h.setCmdline(c.volunteers)
		s := h.slot(withParam + holds(t, 10))
		if exit := s.start(strings.Fields(c.projects + " " + c.volunteers)...).Wait(); exit.Code == 0 || s.Exists(temporaryExit) {
			t.Errorf("%+v: %+v", c, exit)
		}
	}
}

func TestFlagsThatTheClientStillPassesAreTheVolunteers(t *testing.T) {
	h := newHost(t, 400*mb)
	typo := []string{"--allot-memroy", "6GB"}
	h.setCmdline("--allot-memory 6GB") // corrected before any task has seen it
	s := h.slot(holds(t, 10))
	s.mustWait(true, typo...)
	s.mustSay(temporaryExit, "still passes --allot-memroy 6GB", "Restart BOINC.")

	typo = append(typo, "--nthreads", "2")
	h.setCmdline(strings.Join(typo, " "))
	s.mustWait(false, typo...)
	h.setCmdline("--nthreads 2")
	h.slot(holds(t, 10)).mustWait(false, typo...)
	testkit.Check(t, os.Remove(filepath.Join(h.dir, "app_config.xml")))
	h.slot(holds(t, 10)).mustWait(false, typo...)
}

func TestATypoLeavesSavedWorkAloneAndUsesFewerThanAHundredExits(t *testing.T) {
	h := newHost(t, 400*mb)
	s := h.slot(withParam + "[[step]]\ncommand = ['FAKEAPP', 'append', 'first', '${param:seed}']\n" + holds(t, 10))
	s.start("--allot-set", "seed=2")
	s.admitted()
	s.task.Quit()
	s.task.Wait()
	before, once := s.savedState(), s.Read("first")

	const words = "--allot-set seed=2 --allot-memory 6 GB"
	h.setCmdline(words)
	for exits := range 80 {
		s.mustWait(exits == 0, strings.Fields(words)...)
	}
	if before.Waits = 80; !reflect.DeepEqual(s.savedState(), before) {
		t.Errorf("the state was %+v, and is %+v", before, s.savedState())
	}
	logged := len(s.Stderr())
	s.start(strings.Fields(words)...)
	testkit.WaitFor(t, "the wait in process", func() bool { return strings.Contains(s.Stderr()[logged:], "has no unit") })
	s.task.Quit()
	if s.task.Wait(); s.Exists(temporaryExit) {
		t.Error("it made an 81st temporary exit")
	}
	s.start("--allot-set", "seed=2", "--allot-memory", "6GB")
	s.mustFinish()
	if s.Read("first") != once {
		t.Error("the first step ran again")
	}
}

func TestAMistakeInAllotTomlHoldsAStartAndEndsNoWork(t *testing.T) {
	h := newHost(t, 400*mb)
	doctor := func() string {
		out, _ := exec.Command(testkit.Allot(t), "doctor", "--boinc-dir", h.dir).Output() // other checks may find problems too
		return strings.Join(strings.Fields(string(out)), " ")
	}
	h.write("allot.toml", "# cool\nmax_temprature = 80\n")
	s := h.slot(holds(t, 10))
	s.mustWait(true)
	s.mustSay(temporaryExit, `allot.toml:2: unknown key "max_temprature". Did you mean "max_temperature"?`)
	if text := doctor(); !strings.Contains(text, "problem allot.toml allot.toml:2: unknown key") {
		t.Error(text)
	}

	h.write("allot.toml", "\ufeffmax_temperature = 105\r\n")
	if text := doctor(); !strings.Contains(text, "sets a temperature limit of 105 C") {
		t.Error(text)
	}
	s.start()
	s.admitted()
	h.awaitLimit("105")
	h.write("allot.toml", "max_temperature = hot\n")
	s.task.Send("<reread_app_info/>")
	testkit.WaitFor(t, "the complaint", func() bool { return strings.Contains(s.Stderr(), "this run keeps the settings that it had") })
	h.write("allot.toml", "max_temperature = 107\n")
	s.task.Send("<reread_app_info/>")
	h.awaitLimit("107")
	s.mustFinish()
}

func (h *host) awaitLimit(celsius string) {
	testkit.WaitFor(h.t, "a limit of "+celsius, func() bool { return strings.Contains(h.status("--json"), `"max_temperature": `+celsius) })
}

func TestAKeyOfANewerAllotIsToldAndStopsNoTask(t *testing.T) {
	h := newHost(t, 400*mb)
	h.write("allot.toml", "quiet_hours = '22-7'\n")
	s := h.slot(holds(t, 10))
	s.mustWait(true)
	s.mustSay(temporaryExit, "10\n", `does not know "quiet_hours"`)
	s.start()
	s.mustFinish()
}
