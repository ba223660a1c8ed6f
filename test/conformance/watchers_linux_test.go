package conformance

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"allot/internal/testkit"
)

func needProgram(t *testing.T, name, debianPackage string) string {
	path, err := exec.LookPath(name)
	testkit.Need(t, err == nil, "install "+debianPackage)
	return path
}

// These parents watch their child for stops, so they can notice the pauses of the CPU cap and of a suspend.
func TestAProgramThatWatchesItsChildSurvivesPauses(t *testing.T) {
	notInGuest(t)
	testkit.Heavy(t, "it needs gdb")
	t.Parallel()
	app := testkit.FakeApp(t) + " print first spin 0.4 write halfway yes await go spin 0.4 print last"
	for name, c := range map[string]struct{ program, debianPackage, args string }{
		"script": {"script", "bsdutils", fmt.Sprintf(`"-qec", %q, "/dev/null"`, app)},
		"gdb":    {"gdb", "gdb", `"-batch", "-nx", "-return-child-result", "-ex", "run", "--args", "` + strings.ReplaceAll(app, " ", `", "`) + `"`},
		"set -m": {"bash", "bash", fmt.Sprintf(`"-c", %q`, "set -m; "+app+" || exit; true")},
	} {
		onEachBackend(t, name, func(t *testing.T, s slot) {
			s.Init.NCPUs = 0.2
			s.Env = append(s.Env, "SHELL=/bin/sh")
			s.job("[[step]]", fmt.Sprintf("command = [%q, %s]", needProgram(t, c.program, c.debianPackage), c.args), `stdout = "out"`)
			task := s.Start()
			testkit.WaitFor(t, "the app to be halfway", func() bool { return s.Exists("halfway") || task.Exited() })
			if !task.Exited() {
				s.suspend(task)
				task.Resume()
			}
			s.Write("go", "")
			// Now and then the app ends in the moment after a pause, and script misses that.
			hangs := func() bool { return name == "script" && strings.Contains(s.log(), "hid the end of its child") }
			if testkit.WaitFor(t, "the end", func() bool { return task.Exited() || hangs() }); task.Exited() {
				s.expectSuccess(task)
			}
			expectMention(t, "the output", s.Read("out"), "first")
			expectMention(t, "the output", s.Read("out"), "last")
		})
	}
}

func TestTheLogNamesAProgramThatWaitsForTheTerminal(t *testing.T) {
	notInGuest(t)
	t.Parallel()
	onEachBackend(t, "", func(t *testing.T, s slot) {
		command := fmt.Sprintf("%s run --confine %s -- head -n 1 /dev/tty", testkit.Allot(t), s.backend)
		s.Program, s.Args = needProgram(t, "script", "bsdutils"), []string{"-qfc", command, "screen"}
		s.Env = append(s.Env, "SHELL=/bin/sh")
		s.Start()
		s.Await("screen")
		testkit.WaitFor(t, "the log to name the terminal", func() bool { return strings.Contains(s.Read("screen"), "waits for the terminal") })
		expectMention(t, "the log", s.Read("screen"), "head (pid ")
	})
}
