package sandbox

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"allot/internal/report"
	"allot/internal/testkit"
)

//go:embed testdata/attempts.py
var attemptsScript string

// These hosts lack one layer of Allot's sandbox.
var (
	noNamespaces = filter(calls(refuse, unix.SYS_MOUNT, unix.SYS_UNSHARE)) // as under Ubuntu's AppArmor
	noLandlock   = filter(calls(unknown, unix.SYS_LANDLOCK_CREATE_RULESET))
)

const landlockWithSignals, landlockWithSockets = 6, 9

func landlockABI() int {
	abi, _, _ := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	return int(abi)
}

// ownSlot is for a test that needs both layers.
func ownSlot(t *testing.T) slot {
	s := newSlot(t, testkit.Signals)
	testkit.Need(t, landlockABI() >= landlockWithSignals, "use Linux 6.12 or later, with Landlock")
	s.Init.NoPriorityChange = true
	return s
}

func (s slot) dataDir() string { return filepath.Dir(filepath.Dir(s.ProjectDir)) }

func (s slot) held() (r struct{ Sandbox report.Sandbox }) {
	testkit.Check(s.t, json.Unmarshal([]byte(s.Read("allot_report.json")), &r))
	return r
}

// script writes a job of one step, which runs a shell script. The keys follow the step's.
func (s slot) script(text string, keys ...string) {
	s.Write("run", "#!/bin/sh\n"+text+"\n")
	s.Write("job.toml", "[[step]]\ncommand = ['./run']\n"+strings.Join(keys, "\n")+"\n")
}

// enterNetwork moves the test into a network of its own, which the tasks that it starts share.
func enterNetwork(t *testing.T) {
	testkit.Need(t, os.Getuid() == 0, "run as root, which can make a network for the test's listener")
	runtime.LockOSThread() // the thread ends with the test
	testkit.Check(t, unix.Unshare(unix.CLONE_NEWNET))
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	testkit.Check(t, err)
	defer unix.Close(socket)
	loopback, _ := unix.NewIfreq("lo")
	loopback.SetUint16(unix.IFF_UP)
	testkit.Check(t, unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, loopback))
}

// attempt runs attempts.py among a volunteer's files, and returns what has worked.
func (s slot) attempt(keys string) []string {
	t, data := s.t, s.dataDir()
	enterNetwork(t)
	for _, name := range []string{"account_other.test.xml", "etc/password", "slots/1/result", "projects/other.test/file", "projects/example.test/other_input"} {
		s.Write(filepath.Join(data, name), "secret")
	}
	home := testkit.TempDir(t)
	testkit.Check(t, os.Chown(home, s.UID(), s.UID()))
	s.Write(home+"/diary", "secret")
	s.Env = append(s.Env, "HOME="+home)
	settings := testkit.TempDir(t) // stands for /etc, where Debian keeps the password
	s.Write(settings+"/password", "secret")
	testkit.Check(t, os.Symlink(settings+"/password", data+"/gui_rpc_auth.cfg"))
	s.Write(s.Link("input", "input_file"), "input")

	tcp, err := net.Listen("tcp", "127.0.0.1:0")
	testkit.Check(t, err)
	defer tcp.Close()
	socket, err := net.Listen("unix", data+"/socket")
	testkit.Check(t, err)
	defer socket.Close()
	testkit.Check(t, os.Chmod(data+"/socket", 0o777))
	outsider := exec.Command("sleep", "600")
	outsider.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: uint32(s.UID()), Gid: uint32(s.UID())}}
	testkit.Check(t, outsider.Start())
	defer func() { _, _ = testkit.SignalChild(outsider.Process, syscall.SIGKILL), outsider.Wait() }()

	s.Write("attempts.py", attemptsScript)
	keys = strings.NewReplacer("DATA", data, "HOME", home, "SETTINGS", settings).Replace(keys)
	s.Write("job.toml", fmt.Sprintf("[[step]]\ncommand = ['/usr/bin/python3', 'attempts.py', '%s', '%s', '%d', '%d']\nstdout = 'worked'\n%s\n",
		data, home, outsider.Process.Pid, tcp.Addr().(*net.TCPAddr).Port, keys))
	s.expectEnd(s.Start(), 0, "done")
	return strings.Split(strings.TrimSpace(s.Read("worked")), "\n")
}

var (
	ownThings     = []string{"slot", "input", "temp", "own home", "stderr", "loopback", "multiprocessing"}
	secretReads   = []string{"account", "account by proc", "password", "other slot", "other project", "other task", "home"}
	outsideWrites = []string{"write input", "write project", "write data", "link", "chmod", "truncate"}
	signals       = []string{"signal", "signal Allot"}
	everything    = slices.Concat(ownThings, secretReads, outsideWrites, signals, []string{"socket", "listener"})
)

func expectWorked(t *testing.T, got []string, want ...[]string) {
	t.Helper()
	if got, want := slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(slices.Concat(want...))); !slices.Equal(got, want) {
		t.Errorf("these worked:\n%q\nand these should have:\n%q", got, want)
	}
}

func TestWithoutTheSandboxEveryAttemptWorks(t *testing.T) {
	s := ownSlot(t)
	expectWorked(t, s.attempt(""), everything)
	if strings.Contains(s.Stderr(), "sandbox") || s.Exists(s.ProjectDir+"/allot_seals") {
		t.Error("a task with no sandbox has traces of one")
	}
}

func TestTheReportSaysExactlyWhatHolds(t *testing.T) {
	beyondLandlock := []string{"chmod", "listener"}
	if landlockABI() < landlockWithSockets {
		beyondLandlock = append(beyondLandlock, "socket")
	}
	for name, c := range map[string]struct {
		host   denial
		worked []string
		report string
		log    string
	}{
		"both layers":          {all(), nil, "enforced enforced enforced", "files enforced, network enforced, signals enforced"},
		"mounts refused":       {noNamespaces, beyondLandlock, "partly open enforced", "the network is open"},
		"mounts fatal":         {filter(calls(kill, unix.SYS_MOUNT)), beyondLandlock, "partly open enforced", "change the modes and times"},
		"no user namespace":    {filter(cloneWithUserNamespace(refuse)), beyondLandlock, "partly open enforced", "allow user namespaces"},
		"setns fatal":          {filter(calls(kill, unix.SYS_SETNS)), beyondLandlock, "partly open enforced", "a seccomp filter"},
		"no network namespace": {filter(callWithFlag(refuse, unix.SYS_UNSHARE, unix.CLONE_NEWNET)), []string{"listener"}, "enforced open enforced", "the network is open"},
		"no Landlock":          {noLandlock, signals, "enforced enforced open", "can signal other processes"},
		"Landlock fatal":       {filter(calls(kill, unix.SYS_LANDLOCK_RESTRICT_SELF)), signals, "enforced enforced open", "namespaces alone"},
		"neither":              {all(noNamespaces, noLandlock), everything[len(ownThings):], "open open open", "files are open"},
	} {
		t.Run(name, func(t *testing.T) {
			s := ownSlot(t)
			c.host(s)
			expectWorked(t, s.attempt("[sandbox]\nread = ['SETTINGS']"), ownThings, c.worked)
			if held := s.held().Sandbox; held.Files+" "+held.Network+" "+held.Signals != c.report {
				t.Errorf("the report has %+v, want %s", held, c.report)
			}
			s.expectLog(c.log)
		})
	}
}

const wideKeys = "[sandbox]\nnetwork = true\nread = ['/', 'DATA', 'HOME', 'DATA/gui_rpc_auth.cfg', '${project_dir}', '${project_dir}/../other.test']\nwrite = "

func TestAJobCanWidenItsOwnSandbox(t *testing.T) {
	s := ownSlot(t)
	expectWorked(t, s.attempt(wideKeys+"['${project_dir}']"), ownThings,
		[]string{"account", "password", "other slot", "other project", "other task", "home", "write project", "listener", "socket"})
	if s.held().Sandbox.Network != report.Allowed {
		t.Errorf("the report has %+v", s.held())
	}
}

func TestAJobCannotWidenTheVolunteersSandboxToSecrets(t *testing.T) {
	for name, host := range map[string]denial{"both layers": all(), "no namespaces": noNamespaces} {
		t.Run(name, func(t *testing.T) {
			s := ownSlot(t)
			host(s)
			s.Args = append(s.Args, "--allot-sandbox")
			worked := s.attempt(wideKeys + "['/', '/tmp', 'DATA', 'HOME', '${project_dir}', '${project_dir}/allot_cache', '${project_dir}/input_file', '${project_dir}/shared']")
			if name == "no namespaces" {
				worked = slices.DeleteFunc(worked, func(name string) bool { return name == "chmod" || name == "socket" })
			}
			expectWorked(t, worked, ownThings, []string{"other task", "listener"})
			if s.expectLog("stays closed, since --allot-sandbox"); !s.Exists(s.ProjectDir + "/shared") {
				t.Error("the job's own folder in the project's has not been made")
			}
		})
	}
}

func (s slot) expectWait(task *testkit.Task, words, remedysEnd string) {
	s.t.Helper()
	exit := task.Wait()
	if lines := strings.Split(s.Read("boinc_temporary_exit"), "\n"); exit.Code != 0 || len(lines) < 3 || lines[2] != "notice" ||
		!strings.Contains(lines[1], words) || !strings.HasSuffix(lines[1], remedysEnd) {
		s.t.Errorf("exit %+v and the file %q, want a wait with a whole notice", exit, lines)
	}
	if _, _, finished := s.Finish(); finished || s.Exists("ran") {
		s.t.Error("the task has run or ended")
	}
	s.AssertClean()
}

func TestARequiredSandboxWaitsForAHostThatCanEnforceIt(t *testing.T) {
	s := ownSlot(t)
	s.script("touch ran", "[sandbox]", "required = true")
	noNamespaces(s)
	s.expectWait(s.Start(), "needs a sandbox", "userns=0.")
	s.expectLog("the job requires the sandbox, but the network is open")
	s.Prelude = ""
	noLandlock(s) // signals are not required
	if s.expectEnd(s.Start(), 0, "done"); !s.Exists("ran") {
		t.Error("the step has not run")
	}
}

func TestDoctorSaysWhatHolds(t *testing.T) {
	for name, c := range map[string]struct {
		host  denial
		words []string
	}{
		"both layers":   {all(), []string{"files enforced, network enforced, signals enforced", "steps can run in container images"}},
		"no namespaces": {noNamespaces, []string{"files partly enforced", "the network is open", "a task with an image must wait here", "allow user namespaces"}},
	} {
		t.Run(name, func(t *testing.T) {
			s := ownSlot(t)
			c.host(s)
			s.Program, s.Args = "/bin/sh", []string{"-c", `"$0" doctor >&2; true`, testkit.Allot(t)}
			s.Start().Wait()
			s.expectLog(c.words...)
			s.AssertClean()
		})
	}
}
