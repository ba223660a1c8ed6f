package cgroup

import (
	"os"
	"testing"

	"allot/internal/cgroupfs"
	"allot/internal/proc"
	"allot/internal/testkit"
)

func TestAV1TaskWeighsWhatItsNicenessDoes(t *testing.T) {
	tree, err := proc.NewTree("shares")
	testkit.Check(t, err)
	g, err := New(tree, Options{Backend: "cgroup1", Name: Name("shares", os.Getpid())})
	testkit.Need(t, err == nil, "run as root on a host with cgroup v1")
	defer func() { g.Kill(); testkit.Check(t, g.Close()) }()
	testkit.Check(t, g.SetLimits(Limits{CPUs: 2}))
	_, err = g.Start(proc.Spec{Path: "/bin/true", Args: []string{"true"}, Nice: new(19)})
	testkit.Check(t, err)
	if shares := cgroupfs.Read(g.backend.(*v1).dirs["cpu"], "cpu.shares"); shares != "30" {
		t.Errorf("got %s shares, and the kernel gives two processes at nice 19 15 each", shares)
	}
	for _, idle := range []bool{true, false} {
		_, err = g.Start(proc.Spec{Path: "/bin/true", Args: []string{"true"}, Nice: new(19), Idle: idle})
		testkit.Check(t, err)
		dir := g.backend.(*v1).dirs["cpu"]
		state, shares := cgroupfs.Read(dir, "cpu.idle"), cgroupfs.Read(dir, "cpu.shares")
		if state != "" && ((state == "1") != idle || (shares == "30") == idle) { // older kernels have no such file
			t.Errorf("with idle = %v, cpu.idle is %s and there are %s shares", idle, state, shares)
		}
	}
}

func TestAPageInBothRAMAndSwapCountsOnce(t *testing.T) {
	b := &v2{path: t.TempDir(), can: abilities{capsMemory: true}}
	testkit.Check(t, os.WriteFile(b.path+"/memory.stat", []byte("anon 800\nshmem 50\nswapcached 300\n"), 0o644))
	testkit.Check(t, os.WriteFile(b.path+"/memory.swap.current", []byte("400\n"), 0o644))
	if used := b.read().memory; used != 950 {
		t.Errorf("got %d", used)
	}
}
