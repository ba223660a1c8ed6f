package cgroup

import (
	"fmt"
	"os"
	"path"
	"strings"
	"syscall"
	"testing"

	"allot/internal/proc"
	"allot/internal/testkit"
)

func openGroup(t *testing.T, backend string) *Group {
	t.Chdir(t.TempDir())
	g, err := Open("test", Options{Backend: backend})
	testkit.Check(t, err)
	t.Cleanup(func() {
		if survivors := g.Kill(); survivors > 0 {
			t.Errorf("%d processes survive", survivors)
		}
		testkit.Check(t, g.Close())
	})
	return g
}

func startScript(t *testing.T, g *Group, script string) proc.Family {
	family, err := g.Start(proc.Spec{
		Path: "/bin/sh", Args: []string{"sh", "-c", script}, Env: os.Environ(), Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr,
	})
	testkit.Check(t, err)
	return family
}

func TestUntilItIsConfinedAGroupCountsNoTimeButRemembersASuspend(t *testing.T) {
	g := openGroup(t, "signals")
	g.Sample()
	g.Suspend()
	if wait := g.Tick(); wait != slowestSample || g.Usage() != (Usage{}) || g.Backend() != "" || g.frozen {
		t.Errorf("before Confine: waits %v, used %+v, with %q", wait, g.Usage(), g.Backend())
	}
	testkit.Check(t, g.Confine())
	if g.Backend() != "signals" || !g.Paused() || !g.frozen || g.Usage().Running != 0 {
		t.Errorf("after Confine: %q, frozen: %v, used %+v", g.Backend(), g.frozen, g.Usage())
	}
	g.Resume()
	testkit.WaitFor(t, "the clock to run", func() bool { return g.Usage().Running > 0 })
	testkit.Check(t, g.Close())
	if first, second := g.Usage(), g.Usage(); first != second {
		t.Errorf("after Close: %+v, then %+v", first, second)
	}
}

func TestAGroupThatCannotBeConfinedCanStillBeClosed(t *testing.T) {
	g := openGroup(t, "nonsense")
	if err := g.Confine(); err == nil || !strings.Contains(err.Error(), "use auto") || g.Backend() != "" {
		t.Errorf("%v, with %q", err, g.Backend())
	}
}

func TestEachWayToEndProcessesReachesOnlyThoseThatItNames(t *testing.T) {
	g := openGroup(t, "signals")
	testkit.Check(t, g.Confine())
	const parentAndChild = "sleep 1000 & exec sleep 1000"
	asked, killed, spared := startScript(t, g, parentAndChild), startScript(t, g, parentAndChild), startScript(t, g, parentAndChild)
	signals := map[proc.Family]syscall.Signal{}
	await := func(ofAsked, ofKilled, exits int) {
		t.Helper()
		testkit.WaitFor(t, fmt.Sprintf("families of %d and %d, after %d exits", ofAsked, ofKilled, exits), func() bool {
			for _, exit := range g.Reap() {
				signals[exit.Family] = exit.Signal
			}
			return g.Count(proc.Only(asked)) == ofAsked && g.Count(proc.Only(killed)) == ofKilled && g.Count(proc.Only(spared)) == 2 &&
				len(signals) == exits
		})
	}
	await(2, 2, 0)
	g.Terminate(asked)
	await(1, 2, 1)
	g.TerminateRest(proc.Only(asked))
	g.KillFamilies(proc.Only(killed))
	if await(0, 0, 2); signals[asked] != syscall.SIGTERM || signals[killed] != syscall.SIGKILL {
		t.Errorf("%v", signals)
	}
	g.Suspend()
	if survivors := g.Kill(); survivors != 0 || len(g.Processes()) != 0 || g.Paused() {
		t.Errorf("after Kill: %v", g.Processes())
	}
}

func TestANameTellsRunsAndContainersApartAndIsFoundBySweep(t *testing.T) {
	var namespace syscall.Stat_t
	testkit.Check(t, syscall.Stat("/proc/self/ns/pid", &namespace))
	self, _ := proc.Identify(os.Getpid())
	name := Name("mark", self.PID)
	if swept, _ := path.Match("allot-mark-*", name); !swept || !strings.HasSuffix(name, fmt.Sprintf("-%d-%d-%d", self.PID, self.Start, namespace.Ino)) {
		t.Errorf("%s, for %+v in the namespace %d", name, self, namespace.Ino)
	}
}
