package testkit

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"golang.org/x/sys/unix"

	"allot/internal/cgroupfs"
)

// Backend names a way of confining a task, and with it the rights that the task starts with.
type Backend string

// The back ends. A test that is not root runs every task as itself.
const (
	AsIs    Backend = ""        // the test's own user, and Allot's own choice
	Signals Backend = "signals" // Nobody, with no writable cgroup
	Cgroup1 Backend = "cgroup1" // root
	Cgroup2 Backend = "cgroup2" // Nobody, in a leaf of a cgroup that is delegated to that user
)

// A fence is a cgroup that a slot's tasks start in. Whatever appears inside it is Allot's, and it
// bounds the processes of a test that goes wrong.
type fence struct{ dir, leaf string }

const fenceProcesses = "6000"

func writableCgroup(controller string) (dir string, ok bool) {
	_, dir, ok = cgroupfs.Own(controller)
	if given := os.Getenv("ALLOT_TEST_CGROUP"); given != "" && controller == "" {
		dir, ok = given, true
	}
	return dir, ok && unix.Access(dir, unix.W_OK) == nil
}

// Available reports whether tests can use the back end here.
func (b Backend) Available() (ok bool) {
	switch b {
	case Cgroup1:
		_, ok = writableCgroup("freezer")
	case Cgroup2:
		_, ok = writableCgroup("")
	default:
		ok = true
	}
	return ok
}

func (s *Slot) buildFences(backend Backend) {
	s.t.Helper()
	Need(s.t, backend.Available(), "run as root on a host with "+string(backend)+
		"; for cgroup2, ALLOT_TEST_CGROUP may name a delegated cgroup instead")
	// A cpu cgroup gives even a task at nice 19 its share of a busy machine.
	controllers := []string{"cpu"}
	if backend != AsIs {
		controllers = append(controllers, "pids")
	}
	if backend == Cgroup1 {
		controllers = append(controllers, "cpuacct", "freezer", "memory")
	}
	for _, controller := range controllers {
		if parent, ok := writableCgroup(controller); ok {
			s.addFence(parent, "")
		}
	}
	if backend == Cgroup2 {
		parent, _ := writableCgroup("")
		f := s.addFence(parent, "client")
		for _, dir := range []string{f.dir, f.leaf} {
			for _, name := range []string{"", "cgroup.procs", "cgroup.subtree_control", "cgroup.threads"} {
				s.give(filepath.Join(dir, name))
			}
		}
	}
}

func (s *Slot) addFence(parent, leaf string) fence {
	dir := filepath.Join(parent, filepath.Base(s.root))
	f := fence{dir, filepath.Join(dir, leaf)}
	if !slices.Contains(s.fences, f) { // controllers may share a mount
		Check(s.t, os.MkdirAll(f.leaf, 0o755))
		s.fences = append(s.fences, f)
	}
	if limit := filepath.Join(dir, "pids.max"); s.Exists(limit) {
		Check(s.t, os.WriteFile(limit, []byte(fenceProcesses), 0))
	}
	return f
}

// Favour gives the slot's tasks as much of a busy machine as 64 other slots get, where v1 allows that.
// An app that is starved stays under any cap, so a loose one would not show.
func (s *Slot) Favour() {
	for _, f := range s.fences {
		if shares := filepath.Join(f.dir, "cpu.shares"); s.Exists(shares) {
			Check(s.t, os.WriteFile(shares, []byte(strconv.Itoa(64*1024)), 0))
		}
	}
}

// ShareOfCPU returns a function that gives a process and its later children as much of a busy machine
// as so many slots get. It does nothing without a v1 cpu cgroup to write to.
func ShareOfCPU(t testing.TB, slots int) func(pid int) error {
	parent, ok := writableCgroup("cpu")
	if !ok {
		return func(int) error { return nil }
	}
	dir, err := os.MkdirTemp(parent, "allot-test-")
	Check(t, err)
	t.Cleanup(func() { WaitFor(t, dir+" to empty", func() bool { return os.Remove(dir) == nil }) })
	Check(t, os.Chmod(dir, 0o755))
	Check(t, os.WriteFile(filepath.Join(dir, "cpu.shares"), []byte(strconv.Itoa(1024*slots)), 0))
	return func(pid int) error {
		return os.WriteFile(filepath.Join(dir, "cgroup.procs"), []byte(strconv.Itoa(pid)), 0)
	}
}

// cgroups lists the fence and all beneath it, parents first.
func (f fence) cgroups() (dirs []string) {
	_ = filepath.WalkDir(f.dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			dirs = append(dirs, path)
		}
		return nil // a cgroup can go while we walk
	})
	return dirs
}

// Cgroups lists the cgroups that the slot's tasks have made and not removed. For AsIs it sees only v1's cpu.
func (s *Slot) Cgroups() (dirs []string) {
	for _, f := range s.fences {
		dirs = append(dirs, slices.DeleteFunc(f.cgroups(), func(dir string) bool { return dir == f.dir || dir == f.leaf })...)
	}
	return dirs
}

// thaw lets SIGKILL reach processes in a v1 freezer.
func (s *Slot) thaw() {
	for _, dir := range s.Cgroups() {
		_ = os.WriteFile(filepath.Join(dir, "freezer.state"), []byte("THAWED"), 0) // most have no such file
	}
}

func (s *Slot) removeFences() {
	for _, f := range s.fences {
		WaitFor(s.t, f.dir+" to empty", func() bool {
			for _, dir := range slices.Backward(f.cgroups()) {
				_ = os.Remove(dir) // busy until its last process has quite gone
			}
			return !s.Exists(f.dir)
		})
	}
}
