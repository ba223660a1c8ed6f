package science

import (
	"archive/zip"
	"flag"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"allot/internal/testkit"
	"allot/internal/testkit/realclient"
)

func TestMain(m *testing.M) {
	_ = flag.Set("test.parallel", "16") // so that those which wait run beside those which compute
	flag.Parse()
	os.Exit(m.Run())
}

// newSlot is for an unprivileged user with no cgroup.
func newSlot(t *testing.T) *testkit.Slot {
	testkit.Heavy(t, "it needs real programs")
	s := testkit.NewSlot(t, testkit.Signals)
	s.Init.NoPriorityChange = true // at the lowest priority a busy machine starves the program
	return s
}

func packed(t *testing.T, example string) string {
	testkit.Heavy(t, "it needs a packed environment")
	return filepath.Join(realclient.Installed(t, "packed-"+example), "env.tar.gz")
}

// packedGymnasium stands in for the environments of CartPole and the sweep.
func packedGymnasium(t *testing.T) string {
	testkit.Heavy(t, "it needs a packed environment")
	return filepath.Join(realclient.Installed(t, "packed"), "env.tar.gz")
}

// compile builds a file of testdata where any user can run it.
func compile(t *testing.T, compiler, debianPackage, source string) string {
	_, err := exec.LookPath(compiler)
	testkit.Need(t, err == nil, "install "+debianPackage)
	program := filepath.Join(testkit.TempDir(t), "program")
	run(t, compiler, "-o", program, filepath.Join("testdata", source))
	return program
}

func run(t *testing.T, program string, args ...string) string {
	t.Helper()
	var errors strings.Builder
	command := exec.Command(program, args...)
	command.Stderr = &errors
	output, err := command.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", command, err, &errors)
	}
	return string(output)
}

func unzip(t *testing.T, data string) map[string]string {
	archive, err := zip.NewReader(strings.NewReader(data), int64(len(data)))
	testkit.Check(t, err)
	files := map[string]string{}
	for _, entry := range archive.File {
		file, err := entry.Open()
		testkit.Check(t, err)
		text, err := io.ReadAll(file)
		testkit.Check(t, err)
		files[entry.Name] = string(text)
	}
	return files
}

func expectMention(t *testing.T, text string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			t.Errorf("no %q in the %d bytes that end:\n%s", phrase, len(text), text[max(0, len(text)-3000):])
		}
	}
}
