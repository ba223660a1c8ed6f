package conformance

import (
	"cmp"
	"fmt"
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"allot/internal/testkit"
)

const noteFolders = "write home $HOME write tmp $TMPDIR"

func TestUnwritableFoldersAreReplacedInsideTheSlot(t *testing.T) {
	s := anySlot(t)
	readOnly := testkit.TempDir(t)
	testkit.Check(t, os.Chmod(readOnly, 0o555))
	s.Env = []string{"HOME=/nonexistent", "TMPDIR=" + readOnly}
	s.job(s.step(noteFolders), "[[step]]", `command = ["sh", "-c", "touch $HOME/a $TMPDIR/b"]`)
	s.expectSuccess(s.Start())
	for _, name := range []string{"home", "tmp"} {
		if dir := s.Read(name); !strings.HasPrefix(dir, s.Dir+"/") {
			t.Errorf("%s is %q, outside the slot", name, dir)
		}
	}
}

func TestWritableFoldersAreKept(t *testing.T) {
	s := anySlot(t)
	s.Env = []string{"HOME=" + s.ProjectDir, "TMPDIR=" + s.ProjectDir}
	s.job(s.step(noteFolders))
	s.expectSuccess(s.Start())
	s.expectFile("home", s.ProjectDir)
	s.expectFile("tmp", s.ProjectDir)
}

func TestLimitCPUCountSizesAnUnchangedPool(t *testing.T) {
	const python = "/usr/bin/python3" // one that any user can run
	const program = `
import builtins, multiprocessing, os, sys

def count(_):
    return os.cpu_count()

if __name__ == "__main__":
    with multiprocessing.get_context("spawn").Pool() as pool:
        print(os.cpu_count(), len(multiprocessing.active_children()), pool.apply(count, [0]), builtins.site_ran)
`
	s := anySlot(t)
	testkit.Need(t, s.Exists(python), "install python3")
	s.Init.NCPUs = 1
	s.Write("pool.py", program)
	s.Write("site/sitecustomize.py", "import builtins\nbuiltins.site_ran = 'chained'\n")
	s.Env = []string{"PYTHONPATH=" + s.Path("site")}
	s.job("[[step]]", fmt.Sprintf("command = [%q, 'pool.py']", python), "stdout = 'sizes'", "limit_cpu_count = true")
	s.expectSuccess(s.Start())
	s.expectFile("sizes", "1 1 1 chained")
}

func TestPriorities(t *testing.T) {
	notInGuest(t)
	t.Parallel()
	own, _ := testkit.Inspect(os.Getpid())
	testkit.Need(t, own.Nice <= 5, "run the tests at nice 5 or less")
	for name, c := range map[string]struct {
		key              string
		volunteer        int
		noPriorityChange bool
		cpus             float64
		nice             int
		idle             bool
	}{
		"lowest by default":           {volunteer: -1, nice: 19, idle: true},
		"not idle below one CPU":      {volunteer: -1, cpus: 0.9, nice: 19},
		"the step's":                  {key: "priority = 'low'", volunteer: -1, nice: 10},
		"normal is the wrapper's own": {key: "priority = 'normal'", volunteer: -1, nice: 5},
		"a refused raise is no error": {key: "priority = 'highest'", volunteer: -1, nice: 5},
		"the volunteer's wins":        {key: "priority = 'low'", volunteer: 0, nice: 19, idle: true},
		"no change wins over both":    {key: "priority = 'low'", volunteer: 0, noPriorityChange: true, nice: 5},
	} {
		t.Run(name, func(t *testing.T) {
			s := anySlot(t)
			s.Prelude, s.Init.ProcessPriority, s.Init.NoPriorityChange = "nice 5", c.volunteer, c.noPriorityChange
			s.Init.NCPUs = cmp.Or(c.cpus, 1)
			s.job(s.step("fork 1 [ rest inf ] await go", c.key))
			task := s.Start()
			s.awaitMembers(2)
			for _, member := range s.Ledger.Members() {
				if p, _ := testkit.Inspect(member.PID); p.Nice != c.nice || (p.Policy == unix.SCHED_IDLE) != c.idle {
					t.Errorf("the app runs at nice %d under policy %d, want %d and idle = %v", p.Nice, p.Policy, c.nice, c.idle)
				}
			}
			if allot := task.Inner(); allot.Nice != 5 || allot.Policy != unix.SCHED_NORMAL {
				t.Errorf("Allot moved itself to nice %d under policy %d", allot.Nice, allot.Policy)
			}
			s.Write("go", "")
			s.expectSuccess(task)
		})
	}
}

func TestTheAuthenticatorGoesNowhere(t *testing.T) {
	s := anySlot(t)
	s.job(s.step("exec env", "stdout = 'environment'"))
	s.expectSuccess(s.Start())
	expectMention(t, "the environment", s.Read("environment"), "ALLOT_SLOT=")
	entries, err := os.ReadDir(s.Dir)
	testkit.Check(t, err)
	for _, entry := range entries {
		if name := entry.Name(); !entry.IsDir() && name != "init_data.xml" && strings.Contains(s.Read(name), testkit.Authenticator) {
			t.Errorf("%s holds the authenticator", name)
		}
	}
}
