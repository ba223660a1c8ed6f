package sandbox

import (
	"flag"
	"os"
	"strings"
	"testing"

	"allot/internal/testkit"
)

func TestMain(m *testing.M) {
	// Most tests wait on a throttled task, so more can run at once than there are CPUs.
	_ = flag.Set("test.parallel", "8")
	os.Exit(m.Run())
}

// slot adds what every test here does with a slot.
type slot struct {
	*testkit.Slot
	t *testing.T
}

func newSlot(t *testing.T, backend testkit.Backend) slot {
	t.Helper()
	t.Parallel()
	return slot{testkit.NewSlot(t, backend), t}
}

// A denial puts the slot's next tasks in a sandbox.
type denial func(slot)

// asRoot runs fakeapp verbs before the task's process gives up root.
func asRoot(verbs string) denial {
	return func(s slot) {
		testkit.Need(s.t, os.Getuid() == 0, "run as root, which can build a sandbox")
		s.Prelude += " " + verbs
	}
}

// files denies opening the paths that match. A * also matches a slash.
func files(patterns string) denial { return asRoot("deny [ " + patterns + " ]") }

func all(denials ...denial) denial {
	return func(s slot) {
		for _, deny := range denials {
			deny(s)
		}
	}
}

// job writes a job of one step, which runs a fakeapp script.
func (s slot) job(script string, keys ...string) {
	s.Write("job.toml", strings.Join(keys, "\n")+"\n[[step]]\ncommand = "+testkit.Command(s.t, script)+"\n")
}

// limitMemory lets the task use 100 MB.
func (s slot) limitMemory() { s.Init.HostMemory, s.Init.BusyRAM, s.Init.IdleRAM = 100e6, 30, 100 }

func (s slot) awaitMembers(count int) {
	s.t.Helper()
	testkit.WaitFor(s.t, "the processes to run", func() bool { return len(s.Ledger.Members()) >= count })
}

func (s slot) expectEnd(task *testkit.Task, code int, reason string) {
	s.t.Helper()
	if exit := task.Wait(); exit.Code != code || s.Report().EndReason != reason {
		s.t.Fatalf("exit %+v with the reason %s, want %d and %s", exit, s.Report().EndReason, code, reason)
	}
	s.AssertClean()
}

func (s slot) expectLog(words ...string) {
	s.t.Helper()
	for _, word := range words {
		if !strings.Contains(s.Stderr(), word) {
			s.t.Errorf("the log does not say %q", word)
		}
	}
}
