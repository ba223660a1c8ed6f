package realclient

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"allot/internal/testkit"
)

// Installed returns the path of something that scripts/test installs, and skips the test, or in
// CI fails it, if that is missing.
func Installed(t testing.TB, name string) string {
	t.Helper()
	return installedBy(t, "scripts/test --all", name)
}

func installedBy(t testing.TB, script, name string) string {
	t.Helper()
	cache, err := os.UserCacheDir()
	testkit.Check(t, err)
	path := filepath.Join(cache, "allot", name)
	_, err = os.Stat(path + ".recipe") // written once the install is whole
	testkit.Need(t, err == nil, "run "+script+", which installs "+path)
	return path
}

// Start runs the client as an unprivileged user, in a network that has only loopback, and sends
// it the tasks. The end of the test stops it.
func Start(t testing.TB, setup Setup, tasks ...Task) *Client {
	t.Helper()
	var packages string
	if setup.Client8 {
		packages = installedBy(t, "scripts/client8", "boinc8")
	} else {
		packages = Installed(t, "boinc")
	}
	probe := exec.Command("true")
	probe.SysProcAttr = namespaces()
	testkit.Need(t, probe.Run() == nil, "run as root, or allow user namespaces")

	dir := testkit.TempDir(t)
	c := newClient(t, dir, "unix", filepath.Join(dir, "boinc_socket"))

	boinc, programs := filepath.Join(dir, "mounts", "boinc"), c.ProgramsDir()
	libraries, _ := filepath.Glob(filepath.Join(packages, "usr/lib/*/libboinc.so.*"))
	if len(libraries) == 0 {
		t.Fatalf("cannot find libboinc in %s", packages)
	}
	libraryDir := boinc + filepath.Dir(libraries[0])[len(packages):]
	box := sandbox{
		Mounts: map[string]string{boinc: packages},
		UID:    os.Getuid(), GID: os.Getgid(),
		Command: []string{boinc + "/usr/bin/boinc", "--gui_rpc_unix_domain"},
		Env:     []string{"PATH=" + programs + "/bin:/usr/bin:/bin", "HOME=" + dir},
	}
	if setup.Client8 {
		loaders, _ := filepath.Glob(filepath.Join(filepath.Dir(libraries[0]), "ld-linux*.so.*"))
		if len(loaders) == 0 {
			t.Fatalf("cannot find the loader in %s", packages)
		}
		// Its C library needs its own loader, and tasks would inherit it through LD_LIBRARY_PATH.
		// To look for GPUs the client would run its own executable again, which is now that loader.
		loader := filepath.Join(libraryDir, filepath.Base(loaders[0]))
		box.Command = slices.Concat([]string{loader, "--library-path", libraryDir}, box.Command, []string{"--no_gpus"})
	} else {
		box.Env = append(box.Env, "LD_LIBRARY_PATH="+strings.TrimPrefix(setup.Libraries+":"+libraryDir, ":"))
	}
	if setup.OpenCL {
		box.Env = append(box.Env, "RUSTICL_ENABLE=llvmpipe", "LP_CL=1", "RUSTICL_DEVICE_TYPE=gpu")
	}
	if box.UID == 0 {
		box.UID, box.GID = testkit.Nobody, testkit.Nobody
	}
	if setup.Programs != "" {
		box.Mounts[programs] = setup.Programs
	}
	for point := range box.Mounts {
		testkit.Check(t, os.MkdirAll(point, 0o755))
	}
	// Left among the tests' own processes, its tasks would starve beside the slots of other suites.
	slots := 2
	if setup.Favoured {
		slots = 64
	}
	c.begin(&child{client: c, sandbox: box, giveShare: testkit.ShareOfCPU(t, slots)}, box.UID, box.GID, setup, tasks)
	return c
}

// ProgramsDir is where the client and its tasks see Setup.Programs.
func (c *Client) ProgramsDir() string { return filepath.Join(c.Dir, "mounts", "programs") }

// child is a client that is a child process of the test.
type child struct {
	client    *Client
	sandbox   sandbox
	command   *exec.Cmd // nil while it is stopped
	giveShare func(pid int) error
}

func (s *child) logPath() string { return filepath.Join(s.client.Dir, "client.log") }

func (s *child) Log() string {
	text, _ := os.ReadFile(s.logPath())
	return string(text)
}

func (s *child) Start() error {
	log, err := os.OpenFile(s.logPath(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return err
	}
	defer log.Close()
	instructions, err := json.Marshal(s.sandbox)
	if err != nil {
		return err
	}
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	ours, theirs := os.NewFile(uintptr(pair[0]), "the sandbox"), os.NewFile(uintptr(pair[1]), "the test")
	defer ours.Close()
	command := &exec.Cmd{
		Path: "/proc/self/exe", Dir: s.client.Dir, Env: []string{sandboxVariable + "=" + string(instructions)},
		Stdout: log, Stderr: log, ExtraFiles: []*os.File{theirs}, SysProcAttr: namespaces(),
	}
	err = command.Start()
	theirs.Close()
	if err != nil {
		return err
	}
	s.command = command
	listener, err := receiveListener(ours)
	if err != nil {
		return err
	}
	s.client.serve(listener)
	return s.giveShare(command.Process.Pid)
}

func (s *child) Stop() error {
	command := s.command
	if command == nil {
		return nil
	}
	s.command = nil
	if err := testkit.SignalChild(command.Process, syscall.SIGTERM); err != nil {
		return err
	}
	overdue := time.AfterFunc(patience, func() { _ = testkit.SignalChild(command.Process, syscall.SIGKILL) })
	err := command.Wait()
	if !overdue.Stop() {
		return errors.Join(fmt.Errorf("it still ran after %v", patience), err)
	}
	return err
}
