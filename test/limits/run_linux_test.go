package limits

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"allot/internal/testkit"
)

// memoryCap is in KiB. It counts Go's reserve and each thread's stack, and not only what is touched.
const memoryCap = 512 << 10

// cpuCap is in seconds. Unlike a deadline, it stops work without end and spares a process that is only starved.
const cpuCap = 60

// folder is a scratch folder that holds a job and a host file.
type folder struct {
	*testing.T
	dir   string
	cap   int
	env   []string
	stdin io.Reader
	under []string // a command that runs Allot
}

const oneStep = "[[step]]\ncommand = ['true']\n"

func newFolder(t *testing.T) *folder {
	f := &folder{T: t, dir: t.TempDir(), cap: memoryCap}
	f.write("job.toml", oneStep)
	f.write("host.toml", "cpus = 8192\nmemory = '1TB'\n[[gpu]]\nmemory = '1GB'\ncount = 64\n")
	return f
}

func (f *folder) path(name string) string { return filepath.Join(f.dir, name) }

func (f *folder) write(name, text string) {
	testkit.Check(f, os.MkdirAll(filepath.Dir(f.path(name)), 0o700))
	testkit.Check(f, os.WriteFile(f.path(name), []byte(text), 0o600))
}

func (f *folder) read(path string) string {
	text, err := os.ReadFile(path)
	testkit.Check(f, err)
	return string(text)
}

func (f *folder) allot(args ...string) (status int, output string) {
	binary := testkit.Allot(f)
	patience, cancel := context.WithTimeout(f.Context(), 10*testkit.Patience) // for a process that blocks
	defer cancel()
	limited := fmt.Sprintf(`ulimit -c 0 && ulimit -d %d && ulimit -t %d && exec "$@"`, f.cap, cpuCap)
	cmd := exec.CommandContext(patience, "sh", slices.Concat([]string{"-c", limited, "sh"}, f.under, []string{binary}, args)...)
	cmd.Dir, cmd.Env = f.dir, append([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + f.dir, "GOMAXPROCS=2"}, f.env...)
	cmd.Stdin = f.stdin
	text, err := cmd.CombinedOutput()
	if cmd.ProcessState == nil || !cmd.ProcessState.Exited() {
		f.Fatalf("allot %s did not end by itself: %v", args, err)
	}
	return cmd.ProcessState.ExitCode(), string(text)
}

func (f *folder) accepts(args ...string) string {
	f.Helper()
	status, output := f.allot(args...)
	if status != 0 {
		f.Fatalf("allot %s exited %d: %.500s", args, status, output)
	}
	return output
}

// refuses wants one short line, which a crash does not give though its status is 2 as well.
func (f *folder) refuses(want string, args ...string) {
	f.Helper()
	status, output := f.allot(args...)
	if status != 2 || !strings.Contains(output, want) || len(output) > 1000 || !strings.Contains(output, ";") {
		f.Fatalf("allot %s exited %d: %.500s\nwant 2, and %q with a remedy", args, status, output, want)
	}
}

// exits is for a command that prints other lines too, as a task does.
func (f *folder) exits(wantStatus int, want string, args ...string) {
	f.Helper()
	if status, output := f.allot(args...); status != wantStatus || !strings.Contains(output, want) {
		f.Fatalf("allot %s exited %d: %.1500s\nwant %d, and %q", args, status, output, wantStatus, want)
	}
}

// planning returns the command that reads a file.
func planning(name string) []string {
	switch name {
	case "host.toml":
		name = "job.toml"
	case "app_config.xml":
		return []string{"plan", "--app-config", name, "--host", "host.toml"}
	}
	return []string{"plan", name, "--host", "host.toml"}
}

func TestTheCapIsReal(t *testing.T) {
	t.Parallel()
	f := newFolder(t)
	f.cap = 200 << 10 // below the 256 MB that this reads
	if _, output := f.allot("summary", "/dev/zero"); strings.Contains(output, "above the limit") {
		t.Errorf("ulimit -d does not bound memory here: %.500s", output)
	}
}
