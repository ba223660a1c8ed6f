package released

import (
	"os/exec"
	"path/filepath"
	"testing"

	"allot/internal/testkit"
)

func TestThePythonPackageKeepsItsNames(t *testing.T) {
	t.Parallel()
	python, err := exec.LookPath("python3")
	testkit.Need(t, err == nil, "install python3")
	dir := filepath.Join(testkit.Root(), "python", "allot")
	sources, _ := filepath.Glob(filepath.Join(dir, "*.py"))
	for _, source := range sources {
		readFile(t, source) // go test keeps a result until a file that the test itself read changes
	}
	script := readFile(t, "testdata/inputs/python_names.py")
	checkNames(t, "python", lines(output(t, exec.Command(python, "-c", script, dir), 0)))
}
