package wine

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"allot/internal/testkit"
	"allot/internal/testkit/realclient"
)

// newPythonSlot has Python for Windows on its PATH, and a copy of our package and its tests in "lib".
func newPythonSlot(t *testing.T) *slot {
	s := newSlot(t)
	s.patience = 10 * time.Minute
	testkit.Check(t, os.Symlink(realclient.Installed(t, "python-windows"), s.path("../../python")))
	s.copyIn("python", "lib", "pyproject.toml", "allot/*.py", "tests/*.py", "tests/*.pickle")
	s.write("../../temp/readme", "")
	home := s.windowsPath("../../python")
	s.env = []string{
		"WINEPATH=" + home + ";" + home + `\Library\bin`,
		"WINEDLLOVERRIDES=ucrtbase=n,b", // NumPy calls functions that Wine's own C library lacks
		"PYTHONPYCACHEPREFIX=C:\\bytecode",
		"PYTHONUTF8=1",
	}
	return s
}

// copyIn copies the files that match patterns from a folder of the repository to one in the slot.
func (s *slot) copyIn(from, to string, patterns ...string) {
	source := os.DirFS(filepath.Join(testkit.Root(), from))
	for _, pattern := range patterns {
		names, _ := fs.Glob(source, pattern)
		for _, name := range names {
			text, err := fs.ReadFile(source, name)
			testkit.Check(s.t, err)
			s.write(filepath.Join(to, name), string(text))
		}
	}
}

// The tests that are left out need Stable-Baselines3, a simulator, or a queue under Allot for Linux.
func TestThePythonPackagesOwnTests(t *testing.T) {
	for _, names := range [][]string{
		{"vector", "trajectories", "lifetime", "core", "checkpoint"},
		{"state", "groups", "windows"},
	} {
		t.Run(names[0], func(t *testing.T) {
			s := newPythonSlot(t)
			command := `python -m pytest --quiet --tb=short --basetemp ..\..\temp`
			for _, name := range names {
				command += ` lib\tests\test_` + name + ".py"
			}
			// Python cannot use the streams that Wine makes of our own files.
			s.write("test.cmd", command+" <NUL >pytest.txt 2>&1\r\n")
			_, _, status := s.start("cmd", "/c", "test.cmd").wait()
			if t.Log(s.read("pytest.txt")); status != 0 {
				t.Fatalf("pytest exited with %d", status)
			}
			s.awaitNoProcess()
		})
	}
}

type training struct {
	Workers     int    `json:"workers"`
	ResumedFrom int    `json:"resumed_from"`
	Weights     string `json:"weights_sha256"`
}

func TestCartPoleLearnsTheSameThroughAQuit(t *testing.T) {
	settings := []string{"--allot-set", "pythonpath=lib", "--allot-set", "steps=80000"}
	var resumed, unbroken training
	t.Cleanup(func() {
		if resumed.Workers != 0 && unbroken.Workers != 0 && resumed.Weights != unbroken.Weights {
			t.Errorf("the weights differ: %+v and %+v", resumed, unbroken)
		}
	})
	t.Run("unbroken", func(t *testing.T) {
		s := newCartPoleSlot(t)
		if unbroken = s.finishTraining(settings); unbroken.Workers != 3 || unbroken.ResumedFrom != 0 {
			t.Errorf("want 3 workers and no restart, got %+v", unbroken)
		}
	})
	t.Run("resumed", func(t *testing.T) {
		s := newCartPoleSlot(t)
		task := s.startTask("", settings...)
		testkit.WaitFor(t, "the first round", func() bool {
			return strings.Contains(s.read("stderr.txt"), "poles fell") || s.exists("boinc_finish_called")
		})
		s.send("<quit/>")
		s.expectExit(task, "0")
		s.awaitNoProcess()
		s.cpus = 0.75
		if resumed = s.finishTraining(settings); resumed.Workers != 2 || resumed.ResumedFrom == 0 {
			t.Errorf("want 2 workers after a restart, got %+v", resumed)
		}
	})
}

func newCartPoleSlot(t *testing.T) *slot {
	s := newPythonSlot(t)
	s.cpus = 1
	s.copyIn("examples/cartpole", ".", "job.toml", "train.py")
	// A quit waits for the round to end, and under Wine on a busy host a full one can outlast the grace.
	const full, short = "HORIZON = 500", "HORIZON = 100"
	source := s.read("train.py")
	s.expectIn(source, full)
	s.write("train.py", strings.Replace(source, full, short, 1))
	return s
}

func (s *slot) finishTraining(settings []string) (result training) {
	s.t.Helper()
	s.expectExit(s.startTask("", settings...), "0")
	s.awaitNoProcess()
	s.decode(s.read("result.json"), &result)
	return result
}
