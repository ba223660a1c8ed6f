package wine

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"allot/internal/testkit"
)

const (
	loader, server = "/usr/lib/wine/wine64", "/usr/lib/wine/wineserver64"
	libraries      = "/usr/lib/x86_64-linux-gnu/wine/x86_64-windows"
	compiler       = "x86_64-w64-mingw32-gcc"
	// prefixVariable tells the test binary that it is the copy inside the namespaces.
	prefixVariable = "ALLOT_TEST_WINEPREFIX"
)

// windows10 is the user's registry. Wine would claim to be Windows 7, which Python has left behind.
const windows10 = `WINE REGISTRY Version 2
#arch=win64

[Software\\Wine]
"Version"="win10"
`

var prefix = os.Getenv(prefixVariable)

// TestMain runs the tests again with no network and with pids of their own, so that Wine's server
// and all that it started end with them.
func TestMain(m *testing.M) {
	testkit.Patience *= 3 // every call of a program waits for Wine's one server
	flag.Parse()
	if prefix != "" || testing.Short() || !hasPrerequisites() {
		os.Exit(m.Run())
	}
	dir, err := os.MkdirTemp("", "allot-wine-")
	if err == nil {
		err = errors.Join(makePrefix(dir), build(dir))
	}
	if err == nil {
		// The shell is process 1, and reaps orphans.
		inner := isolated(append([]string{"sh", "-c", server + ` -p && "$@"; exit $?`, "sh"}, os.Args...)...)
		inner.Env = append(os.Environ(), prefixVariable+"="+dir, "WINEPREFIX="+dir, "TMPDIR="+dir)
		inner.Stdout, inner.Stderr = os.Stdout, os.Stderr
		err = inner.Run()
	}
	if err = errors.Join(err, os.RemoveAll(dir)); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// isolated also fixes the address space. Debian's Wine has no preloader, and a program dies at its start,
// in silence, if Linux happens to put the heap where Windows has its shared user data.
func isolated(command ...string) *exec.Cmd {
	flags := []string{"--net", "--pid", "--mount-proc", "--kill-child"}
	if os.Getuid() != 0 {
		flags = append(flags, "--map-root-user")
	}
	return exec.Command("unshare", slices.Concat(flags, []string{"setarch", "--addr-no-randomize"}, command)...)
}

func hasPrerequisites() bool {
	_, noLoader := exec.LookPath(loader)
	_, noCompiler := exec.LookPath(compiler)
	return noLoader == nil && noCompiler == nil && isolated("true").Run() == nil
}

func system32(prefix string) string { return filepath.Join(prefix, "drive_c/windows/system32") }

// makePrefix links Wine's libraries in. Its own set-up would copy them, and start services that no test needs.
func makePrefix(dir string) error {
	err := errors.Join(
		os.MkdirAll(system32(dir), 0o755), os.Mkdir(dir+"/dosdevices", 0o755),
		os.Symlink("../drive_c", dir+"/dosdevices/c:"), os.WriteFile(dir+"/.update-timestamp", []byte("disable\n"), 0o644),
		os.WriteFile(dir+"/user.reg", []byte(windows10), 0o644))
	files, listErr := os.ReadDir(libraries)
	for _, file := range files {
		err = errors.Join(err, os.Symlink(filepath.Join(libraries, file.Name()), filepath.Join(system32(dir), file.Name())))
	}
	return errors.Join(err, listErr)
}

func build(dir string) error {
	commands := [][]string{
		{"go", "build", "-buildvcs=false", "-ldflags=-s", "-o", dir + "/drive_c/", ".", "./test/wine/standin"},
		{compiler, "-shared", "-o", system32(dir) + "/nvml.dll", "gpu/testdata/nvml_stub.c"},
		{compiler, "-o", dir + "/drive_c/spin.exe", "test/wine/testdata/spin.c"},
	}
	if _, err := os.Stat(libraries + "/bcryptprimitives.dll"); err != nil {
		commands = append(commands, []string{compiler, "-shared", "-o", system32(dir) + "/bcryptprimitives.dll", "test/wine/testdata/prng.c"})
	}
	for _, words := range commands {
		command := exec.Command(words[0], words[1:]...)
		command.Dir, command.Env = testkit.Root(), append(os.Environ(), "GOOS=windows", "GOARCH=amd64", "CGO_ENABLED=0")
		if output, err := command.CombinedOutput(); err != nil {
			return fmt.Errorf("cannot run %s: %w\n%s", command, err, output)
		}
	}
	return nil
}

// run is a program under Wine.
type run struct {
	*exec.Cmd
	stdout, stderr *os.File // files, as Wine's own processes would keep a pipe open
}

func (s *slot) start(words ...string) *run {
	s.t.Helper()
	patience, cancel := context.WithTimeout(s.t.Context(), s.patience)
	s.t.Cleanup(cancel)
	r := &run{exec.CommandContext(patience, loader, words...), s.newFile(), s.newFile()}
	r.Dir, r.Stdout, r.Stderr = s.dir, r.stdout, r.stderr
	r.Env = []string{"WINEPREFIX=" + prefix, "TMPDIR=" + prefix, "WINEDEBUG=-all", "LC_ALL=C.UTF-8", "Mixed_Case=inherited"}
	r.Env = append(r.Env, s.env...)
	testkit.Check(s.t, r.Start())
	return r
}

func (r *run) wait() (stdout, stderr string, status int) {
	_ = r.Wait() // the status tells
	out, _ := os.ReadFile(r.stdout.Name())
	errs, _ := os.ReadFile(r.stderr.Name())
	return string(bytes.TrimSpace(out)), string(errs), r.ProcessState.ExitCode()
}

// allot runs a command standalone.
func (s *slot) allot(args ...string) (stdout, stderr string, status int) {
	return s.start(append([]string{`C:\allot.exe`}, args...)...).wait()
}
