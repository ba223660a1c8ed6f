package conformance

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"allot/internal/testkit"
)

// killBoth gives neither of Allot's processes the chance to clean up after the other.
func killBoth(outer, inner testkit.Process) {
	outer.Signal(syscall.SIGSTOP)
	inner.Kill()
	outer.Kill()
}

// awaitRecorded waits until Allot's list of processes, which it writes in the background, has every member.
func (s slot) awaitRecorded() {
	s.t.Helper()
	testkit.WaitFor(s.t, "Allot to record the processes", func() bool {
		list := s.Read("allot_processes.json")
		return !slices.ContainsFunc(s.Ledger.Members(), func(m testkit.Member) bool {
			return !strings.Contains(list, fmt.Sprintf(`"pid":%d,`, m.PID))
		})
	})
}

func TestARestartSweepsWhatAKilledRunLeft(t *testing.T) {
	t.Parallel()
	for name, prefix := range map[string]string{
		"running":   "",
		"suspended": "",
		"emptied":   "", // as the client does for its next task
		// The app then has no variable that could mark it.
		"own environment": "exec env -i FAKEAPP_LEDGER=%s %s ",
	} {
		onEachBackend(t, name, func(t *testing.T, s slot) {
			script := stubbornFamily + "await go"
			if prefix != "" {
				notInGuest(t)
				script = fmt.Sprintf(prefix, s.Ledger.Path, testkit.FakeApp(t)) + script
			}
			s.job(grace(time.Second), s.step(script))
			task := s.Start()
			s.awaitMembers(testkit.FamilySize)
			s.awaitRecorded()
			if name == "suspended" {
				s.suspend(task)
			}
			old := s.Ledger.Members()
			killBoth(task.Outer(), task.Inner())
			task.Wait()
			if len(s.Processes()) < testkit.FamilySize-1 {
				t.Fatal("nothing was left to sweep")
			}

			if name == "emptied" {
				testkit.Check(t, os.Remove(filepath.Join(s.Dir, "allot_processes.json")))
			}
			task = s.Start()
			s.awaitMembers(2 * testkit.FamilySize)
			// A killed process needs a turn on a CPU to go, but runs no more of its own code.
			restarted := time.Now()
			testkit.WaitFor(t, "the old processes to go", func() bool { return len(s.survivors(old)) == 0 })
			for _, member := range s.Ledger.Members()[:len(old)] {
				if member.LastBeat.After(restarted) {
					t.Errorf("process %d ran beside the new start", member.PID)
				}
			}
			s.Write("go", "")
			s.expectSuccess(task)
		})
	}
}

// stranger returns the verbs that turn a fakeapp into one of the task's user that keeps its own ledger.
func (s slot) stranger(ledger *testkit.Ledger, script string) string {
	verbs := fmt.Sprintf("setenv FAKEAPP_LEDGER %s exec %s %s", ledger.Path, testkit.FakeApp(s.t), script)
	if s.UID() != os.Getuid() {
		verbs = fmt.Sprint("user ", s.UID(), " ", verbs)
	}
	return verbs
}

func expectUntouched(t *testing.T, ledger *testkit.Ledger) {
	t.Helper()
	now := time.Now()
	testkit.WaitFor(t, "every bystander to run on", func() bool { return ledger.RanSince(now) == len(ledger.Members()) })
	if stops := ledger.Interruptions(); stops > 0 || len(ledger.Members()) == 0 {
		t.Errorf("%d bystanders were stopped %d times", len(ledger.Members()), stops)
	}
}

func TestABystanderIsNeverSignalled(t *testing.T) {
	t.Parallel()
	onEachBackend(t, "", func(t *testing.T, s slot) {
		neighbour := newSlot(t, s.backend)
		neighbour.job(neighbour.step(testkit.Family + "await go"))
		neighbourTask := neighbour.Start()
		neighbour.awaitMembers(testkit.FamilySize)

		// Like another project's task, it shares Allot's user, cgroup and process group.
		bystander := testkit.NewLedger(t)
		s.Prelude = "fork 1 [ fork 1 [ " + s.stranger(bystander, "rest inf") + " ] ] wait"
		s.Init.NCPUs = 0.1
		s.job(s.step("fork 2 [ spin inf ] wait"))
		task := s.Start()
		s.awaitMembers(2)
		s.awaitThrottling()
		s.suspend(task)
		killBoth(task.Outer(), task.Inner())
		task.Wait()

		s.Prelude = ""
		task = s.Start()
		s.awaitMembers(4)
		task.Inner().Kill()
		task.Wait()
		expectUntouched(t, bystander)
		expectUntouched(t, neighbour.Ledger)
		neighbour.Write("go", "")
		neighbour.expectSuccess(neighbourTask)
	})
}

// inPIDNamespace runs the test again where it may choose pids, and reports whether this is that run.
func inPIDNamespace(t *testing.T, backend testkit.Backend) bool {
	const marker = "ALLOT_TEST_IN_NAMESPACE"
	if os.Getenv(marker) != "" {
		requireOwnPIDs(t)
		testkit.Check(t, syscall.Mount("proc", "/proc", "proc", 0, ""))
		return true
	}
	testkit.Need(t, os.Getuid() == 0 && backend.Available(), "run as root on a host with "+string(backend))
	// fakeapp is the namespace's init, which must reap orphans.
	again := exec.Command(testkit.FakeApp(t), "fork", "1", "[", "exec", os.Args[0], "-test.v", "-test.run", "^"+t.Name()+"$",
		"-backends", string(backend), "-slowdown", fmt.Sprint(*slowdown), fmt.Sprint("-guest=", *guest), "]", "wait")
	again.Env = append(os.Environ(), marker+"=1", "ALLOT_TEST_BINARY="+testkit.Allot(t), "ALLOT_TEST_FAKEAPP="+testkit.FakeApp(t))
	again.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWPID, Unshareflags: syscall.CLONE_NEWNS}
	if output, err := again.CombinedOutput(); err != nil || !strings.Contains(string(output), "--- PASS: "+t.Name()) {
		t.Errorf("in the namespace: %v\n%s", err, output)
	}
	return false
}

// requireOwnPIDs ends a test that would disturb the pids of others. Only the first child in a new
// namespace has pid 2: on the host that is a kernel thread, and under scripts/test it is a shell.
func requireOwnPIDs(t *testing.T) {
	t.Helper()
	if os.Getpid() != 2 || os.Getppid() != 1 {
		t.Fatal("cannot choose pids outside a PID namespace of this test's own")
	}
}

// replace kills processes, and gives their pids to strangers that lead process groups of their own.
func (s slot) replace(victims []testkit.Member, script string) *testkit.Ledger {
	s.t.Helper()
	requireOwnPIDs(s.t)
	ledger, verbs := testkit.NewLedger(s.t), ""
	for _, victim := range victims {
		testkit.Process{PID: victim.PID}.Kill()
		testkit.WaitFor(s.t, "a pid to be free", func() bool { return !s.Exists(fmt.Sprint("/proc/", victim.PID)) })
		verbs += fmt.Sprint("forkas ", victim.PID, " [ setsid ", s.stranger(ledger, script), " ] ")
	}
	// Pids come round again only after many forks, so let the counter show that.
	verbs += fmt.Sprint("write /proc/sys/kernel/ns_last_pid ", 1000*len(s.Ledger.Members()))
	launcher := exec.Command(testkit.FakeApp(s.t), strings.Fields(verbs)...)
	launcher.Dir, launcher.Stderr = s.ProjectDir, os.Stderr
	testkit.Check(s.t, launcher.Run())
	testkit.WaitFor(s.t, "the strangers to run", func() bool { return len(ledger.Members()) == len(victims) })
	if !slices.ContainsFunc(ledger.Members(), func(m testkit.Member) bool { return m.PID == victims[0].PID }) {
		s.t.Fatalf("pid %d was not reused: %v", victims[0].PID, ledger.Members())
	}
	return ledger
}

func TestAReusedPIDIsNeitherSignalledNorCounted(t *testing.T) {
	t.Parallel()
	for _, backend := range backends() {
		t.Run(string(backend), func(t *testing.T) {
			t.Parallel()
			if !inPIDNamespace(t, backend) {
				return
			}
			s := newSlot(t, backend)
			s.job(s.step("beat 200 fork 1 [ setsid rest inf ] wait rest inf"))
			task := s.Start()
			s.awaitMembers(1)
			task.AwaitStatuses(2)

			// Allot sleeps through the swap, so it never sees the pid unused.
			task.Inner().Signal(syscall.SIGSTOP)
			worker := s.replace(s.Ledger.Members(), "spin 1 rest inf")
			task.Inner().Signal(syscall.SIGCONT)
			testkit.WaitFor(t, "the stranger to use CPU", func() bool { return worker.CPU() > 1 })
			s.suspend(task)
			task.Resume()
			// A suspended task sends statuses too. If Allot were killed before the thaw, a frozen process could not die.
			resumed := time.Now()
			testkit.WaitFor(t, "the app to run again", func() bool { return task.Delivered() && s.Ledger.RanSince(resumed) > 0 })
			if reported, truth := task.AwaitStatuses(2).CPU, s.Ledger.CPU(); reported > truth+0.5 {
				t.Errorf("reported %.2f s; the app used %.2f s", reported, truth)
			}

			// The next start must not trust the pids that this one wrote down.
			s.awaitMembers(2)
			killBoth(task.Outer(), task.Inner())
			task.Wait()
			main := s.replace(s.Ledger.Members()[1:], "rest inf")
			task = s.Start()
			s.awaitMembers(3)
			task.Quit()
			s.expectInterrupted(task, testkit.Exit{})
			expectUntouched(t, worker)
			expectUntouched(t, main)
		})
	}
}
