package scripts

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"allot/internal/cgroupfs"
	"allot/internal/testkit"
)

// startContained runs a shell script through lib.sh's "contained", after the shell commands in prelude.
// It runs in a slot, whose methods find its processes and read its output.
func startContained(t *testing.T, prelude, script string) (*testkit.Slot, *testkit.Task) {
	t.Parallel()
	s := testkit.NewSlot(t, testkit.AsIs)
	s.Program, s.Env = "env", []string{"CI=", "FAKEAPP=" + testkit.FakeApp(t)}
	s.Args = []string{
		"--default-signal", "bash", "-c", `source "$1"; cd "$2"; eval "$3"; contained bash -c "$4"`,
		"caller", filepath.Join(testkit.Root(), "scripts", "lib.sh"), s.Dir, prelude, script,
	}
	return s, s.Start()
}

func needEveryGuard(t *testing.T) {
	_, _, v1 := cgroupfs.Own("memory")
	testkit.Need(t, os.Getuid() == 0 && v1, "run as root on a host with cgroup v1")
}

// expectCgroupsGone checks the cgroups that the script has copied from /proc/self/cgroup to a file.
func expectCgroupsGone(t *testing.T, s *testkit.Slot) {
	t.Helper()
	for _, controller := range []string{"pids", "memory", "freezer"} {
		mountpoint, own, _ := cgroupfs.Own(controller)
		_, rest, _ := strings.Cut(s.Read("cgroups"), ":"+controller+":")
		path, _, _ := strings.Cut(rest, "\n")
		if used := mountpoint + path; filepath.Dir(used) != own || s.Exists(used) {
			t.Errorf("the command ran in %s; want a cgroup beneath %s, and that removed", used, own)
		}
	}
}

func TestACommandHasItsOwnProcessesAndLeavesNone(t *testing.T) {
	needEveryGuard(t)
	s, task := startContained(t, "CI=true", `cat /proc/self/cgroup >cgroups
		read -r pid _ </proc/self/stat; echo $PPID $$ $pid $(<$(source `+testkit.Root()+`/scripts/lib.sh; own_cgroup pids)/pids.max) >seen
		orphan=$(true & echo $!); while [[ -e /proc/$orphan ]]; do sleep 0.01; done # a zombie has its folder until it is reaped
		setsid "$FAKEAPP" pause &
		exit 3`)
	if exit := task.Wait(); exit.Code != 3 || s.Read("seen") != "1 2 2 8000\n" {
		t.Errorf("exit %+v; its parent, its pid, its pid in /proc and its process limit are %s", exit, s.Read("seen"))
	}
	s.AssertClean()
	expectCgroupsGone(t, s)
}

func TestTheMemoryCapHolds(t *testing.T) {
	needEveryGuard(t)
	s, task := startContained(t, "ALLOT_TEST_MEMORY_MIB=50", `"$FAKEAPP" alloc 10 write small x && "$FAKEAPP" alloc 200`)
	if exit := task.Wait(); exit.Code != 128+int(syscall.SIGKILL) || !s.Exists("small") {
		t.Errorf("exit %+v; want 10 MB to fit under a cap of 50, and 200 MB to be killed", exit)
	}
}

func TestCtrlCEndsWhatIgnoresItAndWhatIsFrozen(t *testing.T) {
	needEveryGuard(t)
	s, task := startContained(t, "", `trap '' INT; cat /proc/self/cgroup >cgroups
		frozen=$(source `+testkit.Root()+`/scripts/lib.sh; own_cgroup freezer)/frozen
		setsid "$FAKEAPP" pause &
		mkdir $frozen && echo $! >$frozen/cgroup.procs && echo FROZEN >$frozen/freezer.state && echo x >ready
		"$FAKEAPP" pause`)
	s.Await("ready")
	task.Outer().SignalGroup(syscall.SIGINT)
	if exit := task.Wait(); exit.Code != 130 {
		t.Errorf("exit %+v", exit)
	}
	s.AssertClean()
	expectCgroupsGone(t, s)
}

func TestAMissingGuardIsNamedAndFailsCI(t *testing.T) {
	const hostWithoutGuards = "unshare() { false; }; own_cgroup() { false; }; "
	for ci, runs := range map[string]bool{"CI=": true, "CI=true": false} {
		t.Run(ci, func(t *testing.T) {
			_, err := exec.LookPath("setpriv")
			testkit.Need(t, err == nil, "install util-linux")
			s, task := startContained(t, hostWithoutGuards+ci, "echo x >ran")
			if exit := task.Wait(); (exit.Code == 0) != runs || s.Exists("ran") != runs {
				t.Errorf("exit %+v; the command ran: %v", exit, s.Exists("ran"))
			}
			if log := s.Stderr(); !strings.Contains(log, "no PID namespace") || !strings.Contains(log, "no memory cap") {
				t.Error("the missing guards are not named")
			}
		})
	}
}
