package sandbox

import (
	"fmt"
	"strings"
	"testing"

	"allot/internal/testkit"
)

// sandboxedJob runs a fakeapp script that can reach the ledger.
func (s slot) sandboxedJob(script string) {
	s.job(script, fmt.Sprintf("[sandbox]\nread = ['%s']\nwrite = ['%s']", testkit.FakeApp(s.t), s.Ledger.Path))
}

func TestSandboxedProgramsAreBornInsideEachBackEnd(t *testing.T) {
	for _, backend := range []testkit.Backend{testkit.Signals, testkit.Cgroup1, testkit.Cgroup2} {
		t.Run(string(backend), func(t *testing.T) {
			s := newSlot(t, backend)
			s.limitMemory()
			s.sandboxedJob("fork 2 [ setsid rest inf ] await go hold /dev/shm/file 300 rest inf")
			task := s.Start()
			s.awaitMembers(3)
			groups := s.Read(fmt.Sprintf("/proc/%d/cgroup", s.Ledger.Members()[0].PID))
			if inOwn := groups != s.Read(fmt.Sprintf("/proc/%d/cgroup", task.PID)); inOwn != (backend != testkit.Signals) {
				t.Errorf("the program is in these cgroups:\n%s", groups)
			}
			s.Write("go", "")
			if task.Wait(); s.Report().EndReason != "memory_limit" {
				t.Errorf("a file in the sandbox's /dev/shm has not counted as memory: %+v", s.Report())
			}
			s.AssertClean()
		})
	}
}

func TestNothingOutlivesAKilledAllotInTheSandbox(t *testing.T) {
	s := ownSlot(t)
	s.sandboxedJob("fork 2 [ setsid rest inf ] rest inf")
	task := s.Start()
	s.awaitMembers(3)
	if list := fmt.Sprint(s.Processes()); !strings.Contains(list, "allot:keeper") {
		t.Fatalf("the test cannot see the keeper among %s", list)
	}
	task.Inner().Kill()
	task.Wait()
	s.AwaitClean()
}

func TestOutputsAreCopiedToAProjectsFolderOnAnotherDisk(t *testing.T) {
	s := ownSlot(t)
	s.Link("out", "unit_1_0_r1_0")
	s.script("echo result", "stdout = 'out'", "[sandbox]")
	asRoot("mount tmpfs " + s.ProjectDir + " mode=777")(s)
	s.Program, s.Args = "/bin/sh", append([]string{"-c", `"$0" "$@" && cp ` + s.ProjectDir + `/unit_1_0_r1_0 seen`, testkit.Allot(t)}, s.Args...)
	s.expectEnd(s.Start(), 0, "done")
	s.expectFile("seen", "result\n")
}

func TestOneProgramAtTheDesk(t *testing.T) {
	s := ownSlot(t)
	outside := testkit.TempDir(t)
	s.Write(outside+"/program", "#!/bin/sh\nmktemp && echo ran >ran; cat "+outside+"/secret; exit 7")
	s.Write(outside+"/secret", "the secret")
	s.Program, s.Args = "/bin/sh", []string{"-c", `mkdir desk; cd desk; "$0" run --sandbox -- "$1" >&2`, testkit.Allot(t), outside + "/program"}
	if exit := s.Start().Wait(); exit.Code != 7 || strings.Contains(s.Stderr(), "the secret") {
		t.Errorf("the program has ended with %+v, or read a file beside itself", exit)
	}
	if s.expectFile("desk/ran", "ran\n"); s.Exists("desk/.allot_task") || s.Exists("desk/allot_home") {
		t.Error("Allot has left a folder")
	}
}
