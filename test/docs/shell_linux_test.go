package docs

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"allot/internal/testkit"
)

// shell is a reader's terminal, in a copy of the tree that has a built Allot.
type shell struct {
	t      *testing.T
	home   string
	env    []string
	user   *syscall.Credential // nil: the test's own
	status string              // of the last command
}

// newShell starts in dir of the tree. With a Python environment it keeps the user who can reach that.
func newShell(t *testing.T, dir, python string) *shell {
	s := &shell{t: t, home: testkit.TempDir(t), status: "0"}
	tree := filepath.Join(s.home, "allot")
	testkit.Check(t, os.Mkdir(tree, 0o755))
	// What git ignores stays behind, so that a run in the checkout is not continued here.
	setUp := `git ls-files -z --cached --others --exclude-standard configs examples python/allot |
		tar -c --null --ignore-failed-read -T - | tar -x -C "$1" && ln -s "$2" "$1/allot"`
	path := tree + ":/usr/local/bin:/usr/bin:/bin"
	if python != "" {
		path = python + "/bin:" + path
	} else if os.Getuid() == 0 {
		s.user = &syscall.Credential{Uid: testkit.Nobody, Gid: testkit.Nobody}
		setUp += ` && chown -hR 65534:65534 "$1/.."`
	}
	copying := exec.Command("bash", "-o", "pipefail", "-c", setUp, "", tree, testkit.Allot(t))
	copying.Dir = testkit.Root()
	if output, err := copying.CombinedOutput(); err != nil {
		t.Fatalf("cannot copy the tree: %v\n%s", err, output)
	}
	s.env = []string{"PATH=" + path, "HOME=" + s.home, "PWD=" + filepath.Join(tree, dir), "LC_ALL=C.UTF-8", "CUDA_VISIBLE_DEVICES="}
	return s
}

// run types a line and returns what it printed. It presses Ctrl-C once that matches interruptAt, if given.
func (s *shell) run(line, input string, interruptAt *regexp.Regexp) (output string, ok bool) {
	s.t.Helper()
	screen, err := os.CreateTemp(s.home, "screen")
	testkit.Check(s.t, err)
	defer screen.Close()
	read := func(path string) string {
		text, err := os.ReadFile(path)
		testkit.Check(s.t, err)
		return string(text)
	}
	script := `cd "$1"; trap 'last_status=$? env -0 >~/.env' EXIT; (exit $2); ` + line
	cmd := exec.Command("env", "--default-signal", "bash", "-o", "pipefail", "-c", script, "bash", s.variable("PWD"), s.status)
	cmd.Env, cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr = s.env, s.home, strings.NewReader(input), screen, screen
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Credential: s.user}
	testkit.Check(s.t, cmd.Start())
	ended := make(chan error, 1)
	go func() { ended <- cmd.Wait() }()
	for deadline := time.After(12 * testkit.Patience); ; {
		select {
		case err := <-ended:
			s.env = strings.Split(strings.TrimSuffix(read(filepath.Join(s.home, ".env")), "\x00"), "\x00")
			s.status = s.variable("last_status")
			return read(screen.Name()), err == nil
		case <-deadline:
			testkit.Process{PID: cmd.Process.Pid}.SignalGroup(syscall.SIGKILL)
			s.t.Fatalf("%s does not end:\n%s", line, read(screen.Name()))
		case <-time.After(20 * time.Millisecond):
			if interruptAt != nil && interruptAt.MatchString(read(screen.Name())) {
				testkit.Process{PID: cmd.Process.Pid}.SignalGroup(syscall.SIGINT)
				interruptAt = nil
			}
		}
	}
}

func (s *shell) variable(name string) string {
	for _, entry := range s.env {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value
		}
	}
	return ""
}

// must runs a line that has to succeed.
func (s *shell) must(at, line, input string) string {
	s.t.Helper()
	output, ok := s.run(line, input, nil)
	if !ok {
		s.t.Fatalf("%s: %s ended with %s:\n%s", at, line, s.status, output)
	}
	return output
}
