package released

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"allot/internal/testkit"
)

var rewriteNames = flag.Bool("rewrite-names", false, "rewrite testdata/names from this tree, which must be a release")

// checkNames fails for each line of a list in testdata/names that this tree no longer gives.
// New lines are welcome.
func checkNames(t *testing.T, list string, current []string) {
	t.Helper()
	path := filepath.Join("testdata", "names", list+".txt")
	slices.Sort(current)
	current = slices.Compact(current)
	if *rewriteNames {
		testkit.Check(t, os.WriteFile(path, []byte(strings.Join(current, "\n")+"\n"), 0o644))
	}
	for _, line := range lines(readFile(t, path)) {
		if at, found := slices.BinarySearch(current, line); !found {
			t.Errorf("%s: this is gone or has changed:\n\t%s\nthe nearest lines now:\n\t%s",
				path, line, strings.Join(current[max(0, at-1):min(at+1, len(current))], "\n\t"))
		}
	}
}

// lines gives one empty line for an empty text, so that an empty list fails.
func lines(text string) []string { return strings.Split(strings.TrimSuffix(text, "\n"), "\n") }

func readFile(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	testkit.Check(t, err)
	return string(text)
}

// output runs a command, which must end with the given status, and returns its standard output.
func output(t *testing.T, command *exec.Cmd, status int) string {
	t.Helper()
	var stderr strings.Builder
	command.Stderr = &stderr
	stdout, err := command.Output()
	if command.ProcessState.ExitCode() != status {
		t.Fatalf("%s: got %v, want status %d\n%s", command, err, status, &stderr)
	}
	return string(stdout)
}

// allotIn runs this tree's binary with a folder as its working and home folder.
func allotIn(t *testing.T, dir string, args ...string) *exec.Cmd {
	command := exec.Command(testkit.Allot(t), args...)
	command.Dir, command.Env = dir, []string{"PATH=/usr/bin:/bin", "HOME=" + dir}
	return command
}
