package faults

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"allot/internal/testkit"
)

// clientsFiles lists what a second process could use to end the task or to speak for it.
func (s slot) clientsFiles() string {
	names, _ := filepath.Glob(s.Path("boinc_*"))
	return fmt.Sprint(names, s.Exists("allot_report.json"), s.Stderr())
}

func TestACommandTypedInALiveSlotTouchesNothing(t *testing.T) {
	for name, clientIsParent := range map[string]bool{"by a person": false, "by the client itself": true} {
		t.Run(name, func(t *testing.T) {
			s := newSlot(t)
			s.Killable = !clientIsParent // the client is then a process of its own, and no ancestor of ours
			s.job(s.step("write started x await go"))
			task := s.Start()
			s.Await("started")
			before, commands := s.clientsFiles(), [][]string{{"--json"}, {"--allot-cpus", "many"}}
			if !clientIsParent {
				commands = append(commands, nil, []string{"--allot-json"}, []string{"run"}, []string{"run", "--fresh"})
			}
			for _, args := range commands {
				typed := exec.Command(testkit.Allot(t), args...)
				typed.Dir = s.Dir
				out, err := typed.CombinedOutput()
				if after := s.clientsFiles(); after != before {
					t.Fatalf("allot %v changed the slot from\n%s\nto\n%s", args, before, after)
				}
				if err == nil || (!clientIsParent && !strings.Contains(string(out), "another task is running in this folder")) {
					t.Errorf("allot %v: %v: %s", args, err, out)
				}
			}
			version := exec.Command(testkit.Allot(t), "--version")
			version.Dir = s.Dir
			testkit.Check(t, version.Run())
			s.Write("go", "")
			if task.Wait(); s.Report().EndReason != "done" {
				t.Errorf("the task ended as %+v", s.Report())
			}
		})
	}
}

func TestALockThatCannotBeTakenDoesNotCountAsHeld(t *testing.T) {
	s := newSlot(t)
	s.Prelude, s.Killable = "nolocks", true
	s.job(s.step("append starts x await go"))
	first := s.Start()
	s.Await("starts")
	expectMention(t, s.Stderr(), "its file system gives no lock")

	// A second run that took the folder for its own would sweep the first one's program away.
	typed := exec.Command(testkit.FakeApp(t), "nolocks", "exec", testkit.Allot(t), "run")
	typed.Dir = s.Dir
	var out strings.Builder
	typed.Stderr = &out
	testkit.Check(t, typed.Start())
	exited := make(chan error, 1)
	go func() { exited <- typed.Wait() }()
	testkit.WaitFor(t, "the second run to give up, or to start the step", func() bool { return len(exited) > 0 || s.Read("starts") != "x\n" })
	s.Write("go", "")
	if err := <-exited; err == nil || !strings.Contains(out.String(), "another task is running in this folder") {
		t.Errorf("the second run: %v: %s", err, &out)
	}
	if first.Wait(); s.Report().EndReason != "done" {
		t.Errorf("the first run ended as %+v", s.Report())
	}
	s.expectFile("starts", "x")
}

func TestContainersWithTheSamePidsGetTheirOwnCgroups(t *testing.T) {
	t.Parallel()
	testkit.Need(t, os.Getuid() == 0 && (testkit.Cgroup1.Available() || testkit.Cgroup2.Available()), "run as root on a host with cgroups")
	var cgroups []string
	for range 2 {
		dir := testkit.TempDir(t)
		container := exec.Command("sh", "-c", `mount -t proc proc /proc && exec "$0" run -- sh -c 'cat /proc/self/cgroup >draft && mv draft cgroup && cat'`, testkit.Allot(t))
		container.Dir, container.Env = dir, append(os.Environ(), "HOME="+dir)
		container.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWPID, Unshareflags: syscall.CLONE_NEWNS}
		input, err := container.StdinPipe()
		testkit.Check(t, err)
		testkit.Check(t, container.Start())
		defer func() {
			input.Close()
			if err := container.Wait(); err != nil {
				t.Errorf("a container's task ended with %v", err)
			}
		}()
		var text []byte
		testkit.WaitFor(t, "the program's cgroups", func() bool {
			text, _ = os.ReadFile(filepath.Join(dir, "cgroup"))
			return len(text) > 0
		})
		lines := strings.Split(string(text), "\n")
		i := slices.IndexFunc(lines, func(line string) bool { return strings.Contains(line, "/allot-run-1") })
		if i < 0 {
			t.Fatalf("the task of process 1 has no cgroup of Allot's:\n%s", text)
		}
		cgroups = append(cgroups, lines[i])
	}
	if cgroups[0] == cgroups[1] {
		t.Errorf("both tasks are in %s", cgroups[0])
	}
}
