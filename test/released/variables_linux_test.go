package released

import (
	"archive/tar"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"allot/internal/testkit"
)

// varyingVariables have values that depend on the host or the run, so only their names are pinned.
var varyingVariables = []string{"ALLOT_TASK", "CUDA_VISIBLE_DEVICES"}

// shellVariables are set by the shell that prints the others.
var shellVariables = []string{"PWD", "OLDPWD", "SHLVL", "_"}

func TestProgramsKeepTheirVariables(t *testing.T) {
	t.Parallel()
	s := testkit.NewSlot(t, testkit.Signals)
	inherited := []string{"PATH=/usr/bin:/bin", "LD_LIBRARY_PATH=/opt/lib", "CUDA_VISIBLE_DEVICES=0", "CUDA_DEVICE_ORDER=PCI_BUS_ID"}
	s.Program, s.Args = "env", slices.Concat([]string{"-i"}, inherited, []string{testkit.Allot(t)}, s.Args)
	s.Init.GPUType, s.Init.GPUDevice = "NVIDIA", 0
	s.Write("job.toml", readFile(t, "testdata/inputs/variables.toml"))
	s.Write("tools.tar", archiveWith(t, "bin/tool", ""))
	s.Write(s.Link("input", "input_1"), "")
	s.Start().Wait()

	var names []string
	for _, role := range []string{"setup", "main", "cleared", "worker", "unit"} {
		for _, line := range lines(strings.ReplaceAll(s.Read(role+".env"), dataDir(s), "DATA")) {
			name, _, _ := strings.Cut(line, "=")
			if slices.Contains(varyingVariables, name) {
				line = name
			}
			if !slices.Contains(shellVariables, name) {
				names = append(names, role+" "+line)
			}
		}
	}
	checkNames(t, "variables", names)
}

// dataDir returns the client's data directory, which holds the slot and the project.
func dataDir(s *testkit.Slot) string { return filepath.Dir(filepath.Dir(s.Dir)) }

// archiveWith returns a tar archive of one file, with the same bytes at each call.
func archiveWith(t *testing.T, name, text string) string {
	var archive strings.Builder
	writer := tar.NewWriter(&archive)
	testkit.Check(t, writer.WriteHeader(&tar.Header{Name: name, Mode: 0o644, Size: int64(len(text))}))
	_, err := writer.Write([]byte(text))
	testkit.Check(t, err)
	testkit.Check(t, writer.Close())
	return archive.String()
}
