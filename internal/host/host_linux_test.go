package host

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"allot/internal/cgroupfs"
	"allot/internal/testkit"
)

// Detect describes its own process, so the tests confine a copy of themselves.
func TestMain(m *testing.M) {
	if os.Getenv("ALLOT_TEST_DETECT") == "" {
		os.Exit(m.Run())
	}
	h, err := Detect()
	if err == nil {
		err = json.NewEncoder(os.Stdout).Encode(h)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
	}
}

func detectAfter(t *testing.T, verbs ...string) (h Host) {
	t.Helper()
	child := exec.Command(testkit.FakeApp(t), append(verbs, "setenv", "ALLOT_TEST_DETECT", "1", "exec", os.Args[0])...)
	child.Stderr = t.Output()
	output, err := child.Output()
	testkit.Check(t, err)
	testkit.Check(t, json.Unmarshal(output, &h))
	return h
}

func write(t *testing.T, dir, name, text string) {
	t.Helper()
	testkit.Check(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644))
}

func TestAffinity(t *testing.T) {
	unconfined := detectAfter(t)
	testkit.Need(t, unconfined.CPUs > 1, "run on more than one CPU")
	runtime.LockOSThread() // a child inherits this thread's mask; the thread ends with the test
	var mask unix.CPUSet
	testkit.Check(t, unix.SchedGetaffinity(0, &mask))
	for cpu := 0; mask.Count() > 1; cpu++ {
		mask.Clear(cpu)
	}
	testkit.Check(t, unix.SchedSetaffinity(0, &mask))
	if h := detectAfter(t); h.CPUs != 1 || !strings.Contains(h.CPUsSource, "affinity") || h.Memory != unconfined.Memory {
		t.Errorf("got %+v", h)
	}
}

// limitedParent makes a limited v1 cgroup, and returns the verbs that enter an unlimited child of it.
func limitedParent(t *testing.T, controller, file, limit string) (parent string, enter []string) {
	_, own, ok := cgroupfs.Own(controller)
	testkit.Need(t, ok && unix.Access(own, unix.W_OK) == nil, "run as root on a host with cgroup v1")
	parent, err := os.MkdirTemp(own, "allot-test-") // a run in another PID namespace may have our pid
	testkit.Check(t, err)
	child := filepath.Join(parent, "child")
	testkit.Check(t, os.MkdirAll(child, 0o755))
	t.Cleanup(func() {
		testkit.WaitFor(t, "the cgroups to empty", func() bool { return os.RemoveAll(parent) == nil })
	})
	write(t, parent, file, limit)
	return parent, []string{"write", filepath.Join(child, "cgroup.procs"), "0"}
}

func TestEnclosingV1Limits(t *testing.T) {
	cpuParent, enterCPU := limitedParent(t, "cpu", "cpu.cfs_quota_us", "75000")
	memoryParent, enterMemory := limitedParent(t, "memory", "memory.limit_in_bytes", "200M")
	h := detectAfter(t, append(enterCPU, enterMemory...)...)
	if h.CPUs != 0.75 || h.Memory != 200<<20 ||
		!strings.HasSuffix(h.CPUsSource, cpuParent) || !strings.HasSuffix(h.MemorySource, memoryParent) {
		t.Errorf("got %+v", h)
	}
}

func TestTheTightestV2LimitWins(t *testing.T) {
	top := t.TempDir()
	slice, leaf := filepath.Join(top, "mount", "slice"), filepath.Join(top, "mount", "slice", "leaf")
	testkit.Check(t, os.MkdirAll(leaf, 0o755))
	write(t, top, "cpu.max", "1000 100000\n") // above the mount, so no cgroup
	write(t, filepath.Dir(slice), "cpu.max", "300000 100000\n")
	write(t, slice, "cpu.max", "75000 50000\n")
	write(t, slice, "memory.max", "3000\n")
	write(t, leaf, "cpu.max", "max 100000\n")
	write(t, leaf, "memory.max", "max\n")
	write(t, leaf, "memory.high", "2000\n")

	large := Host{CPUs: 8, Memory: 9000}
	large.obeyEnclosing(filepath.Dir(slice), leaf)
	if large.CPUs != 1.5 || large.Memory != 2000 {
		t.Errorf("got %+v", large)
	}
	small := Host{CPUs: 1, Memory: 1000}
	small.obeyEnclosing(filepath.Dir(slice), leaf)
	if small.CPUs != 1 || small.Memory != 1000 || small.CPUsSource+small.MemorySource != "" {
		t.Errorf("a loose limit changed the host: %+v", small)
	}
}

func TestFreeDisk(t *testing.T) {
	dir := t.TempDir()
	var stat unix.Statfs_t
	testkit.Check(t, unix.Statfs(dir, &stat))
	want := float64(stat.Bavail) * float64(stat.Bsize)
	if free, err := FreeDisk(dir); err != nil || float64(free) < want/2 || float64(free) > want*2 {
		t.Errorf("got %d, %v; want about %.0f", free, err, want)
	}
	if _, err := FreeDisk(filepath.Join(dir, "missing")); err == nil {
		t.Error("a missing folder has free space")
	}
}

func BenchmarkDetect(b *testing.B) {
	for b.Loop() {
		_, err := Detect()
		testkit.Check(b, err)
	}
}

func TestPageCacheIsFreeInEitherVersion(t *testing.T) {
	for _, stat := range []string{
		"cache 900\nrss 1\nshmem 1\ntotal_cache 900\ntotal_rss 200\ntotal_shmem 50\n",
		"anon 200\nfile 900\nshmem 50\n",
	} {
		h := Host{Memory: 1000, MemoryCgroup: t.TempDir()}
		write(t, h.MemoryCgroup, "memory.stat", stat)
		if _, free, err := h.FreeMemory(); free != 750 || err != nil {
			t.Errorf("%q leaves %d free, %v", stat, free, err)
		}
	}
}
