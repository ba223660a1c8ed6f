package testkit

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/gofrs/flock"
)

// Root returns the folder that holds go.mod.
func Root() string {
	_, thisFile, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(thisFile), "..", "..")
}

// Allot returns the path of the allot binary: $ALLOT_TEST_BINARY, or one built from this tree.
func Allot(t testing.TB) string {
	t.Helper()
	return binary(t, "ALLOT_TEST_BINARY", "go", buildAllot)
}

// FakeApp returns the path of the stand-in application that fakeapp/main.c describes:
// $ALLOT_TEST_FAKEAPP, or one built from this tree. It is static, so it runs in a bare guest.
func FakeApp(t testing.TB) string {
	t.Helper()
	return CProgram(t, "ALLOT_TEST_FAKEAPP", "internal/testkit/fakeapp")
}

// cBuilds holds, for each folder, a function that builds it once.
var cBuilds sync.Map

// CProgram returns the path in an environment variable or else builds a static program from the C files
// in a folder of this tree. The program has the folder's name.
func CProgram(t testing.TB, variable, folder string) string {
	t.Helper()
	build, _ := cBuilds.LoadOrStore(folder, sync.OnceValues(func() (string, error) { return buildC(folder) }))
	return binary(t, variable, "gcc", build.(func() (string, error)))
}

// Command returns, as a TOML array, the command that runs fakeapp with a script.
func Command(t testing.TB, script string) string {
	t.Helper()
	words := append([]string{FakeApp(t)}, strings.Fields(script)...)
	for i, word := range words {
		words[i] = strconv.Quote(word)
	}
	return "[" + strings.Join(words, ", ") + "]"
}

func binary(t testing.TB, variable, compiler string, build func() (string, error)) string {
	t.Helper()
	if path := os.Getenv(variable); path != "" {
		return path
	}
	_, err := exec.LookPath(compiler)
	Need(t, err == nil, "install "+compiler+", or set "+variable)
	path, err := build()
	Check(t, err)
	return path
}

var buildAllot = sync.OnceValues(func() (string, error) {
	// go test keeps a result until a file that the test looked at changes, so look at the source.
	err := filepath.WalkDir(Root(), func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil: // another test's scratch file has gone
		case entry.IsDir() && strings.HasPrefix(entry.Name(), ".") && path != Root():
			return fs.SkipDir
		case strings.HasSuffix(path, ".go"):
			_, _ = os.Stat(path)
		}
		return nil
	})
	if err != nil {
		return "", err
	}
	// go build leaves an up-to-date binary alone, so only the first package to ask links it.
	return buildShared("allot", func(output string) error {
		return compile("go", "build", "-buildvcs=false", "-o", output, ".")
	})
})

func buildC(folder string) (string, error) {
	sources, err := filepath.Glob(filepath.Join(Root(), folder, "*.[ch]"))
	if err != nil {
		return "", err
	}
	digest := sha256.New()
	args := []string{"-O1", "-Wall", "-Werror", "-static", "-pthread"}
	for _, source := range sources {
		text, err := os.ReadFile(source)
		if err != nil {
			return "", err
		}
		digest.Write(text)
		if strings.HasSuffix(source, ".c") {
			args = append(args, source)
		}
	}
	return buildShared(fmt.Sprintf("%.6x/%s", digest.Sum(nil), filepath.Base(folder)), func(output string) error {
		if _, err := os.Stat(output); err == nil {
			return nil
		}
		if err := compile("gcc", append(args, "-o", output+".new")...); err != nil {
			return err
		}
		return os.Rename(output+".new", output)
	})
}

// buildShared builds where any user can run the result, and other test binaries can reuse it.
func buildShared(name string, build func(output string) error) (string, error) {
	tree := sha256.Sum256([]byte(Root()))
	output := filepath.Join(os.TempDir(), fmt.Sprintf("allot-build-%d-%.6x", os.Getuid(), tree), name)
	if err := os.MkdirAll(filepath.Dir(output), 0o755); err != nil {
		return "", err
	}
	lock := flock.New(output + ".lock")
	if err := lock.Lock(); err != nil {
		return "", err
	}
	defer func() { _ = lock.Unlock() }()
	return output, build(output)
}

func compile(compiler string, args ...string) error {
	command := exec.Command(compiler, args...)
	command.Dir = Root()
	if output, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("cannot run %s: %w\n%s", command, err, output)
	}
	return nil
}
