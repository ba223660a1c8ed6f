// Package vm runs tests in QEMU guests, for what needs a kernel or an init system of its own.
// A guest keeps one of the host's CPUs busy.
package vm

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"allot/internal/testkit"
	"allot/internal/testkit/images"
	"allot/internal/testkit/realclient"
	"allot/internal/testkit/solver"
)

// It comes first because it is the longest, and one that starts late ends alone.
func TestClientUnderSystemd(t *testing.T) {
	t.Parallel()
	realclient.Installed(t, "vm-debian")
	image := images.Build(t, images.Config{}).Archive(images.OCIArchive)
	runSuite(t, "--systemd --file "+image, "./test/vm/guest", "-image", filepath.Base(image))
}

func TestConformanceUnderCgroup2(t *testing.T) {
	t.Parallel()
	realclient.Installed(t, "vm-kernel")
	// Two guests each take about half of the suite. A resting task still wakes by the real clock, so with
	// more than a few at once an emulated CPU does nothing else.
	for _, half := range []string{"run", "skip"} {
		t.Run(half+" A and Chaos", func(t *testing.T) {
			t.Parallel()
			runSuite(t, "--root", "./test/conformance",
				"-backends=cgroup2", "-slowdown=4", "-test.parallel=3", "-guest", "-test."+half, "^Test(A|Chaos)")
		})
	}
}

// A pin of several CPUs, or workers with CPUs to spare, needs a wider host than the tests may run on.
func TestCountsOnEightCPUs(t *testing.T) {
	t.Parallel()
	realclient.Installed(t, "vm-kernel")
	runSuite(t, "--root --cpus 8", "./test/counts", "-test.run", "^TestOnEightCPUs")
}

// Only a guest's clock may be set.
func TestSteppedClock(t *testing.T) {
	t.Parallel()
	realclient.Installed(t, "vm-kernel")
	runSuite(t, "--root", "./test/faults", "-set-clock", "-test.run", "^TestSteppedClock")
}

// The other tests pass when the script does, so it must be able to fail.
func TestScriptPassesOnArgumentsOutputAndStatus(t *testing.T) {
	t.Parallel()
	realclient.Installed(t, "vm-kernel")
	program := filepath.Join(t.TempDir(), "program")
	testkit.Check(t, os.WriteFile(program, []byte(`#!/bin/sh
printf '[%s]' "$@" "$(id -u)" "$(cat /sys/fs/cgroup/payload.service/cgroup.controllers)"
mkdir /sys/fs/cgroup/payload.service/mine && exit 3
`), 0o755))
	output, err := guest(t, program, "it's", "$HOME two", "")
	var exit *exec.ExitError
	if want := "[it's][$HOME two][][1000][cpu memory pids]"; output != want || !errors.As(err, &exit) || exit.ExitCode() != 3 {
		t.Errorf("got %q and %v, want %q and exit status 3", output, err, want)
	}
}

// runSuite runs a package's tests in a guest, beside the programs that they need. options are those
// of scripts/vm. The guest has one CPU unless they ask for more.
func runSuite(t *testing.T, options, suite string, flags ...string) {
	t.Helper()
	dir := t.TempDir()
	build(t, "build", "-o", filepath.Join(dir, "allot"), ".")
	build(t, "test", "-c", "-tags=guest", "-o", filepath.Join(dir, "suite"), suite)
	launcher := filepath.Join(dir, "launcher")
	prelude := ""
	if strings.Contains(options, "--root") {
		// The suite delegates cgroups beneath its own, and only the guest's root has controllers to give.
		prelude = "echo 0 >/sys/fs/cgroup/cgroup.procs || exit\n"
	}
	testkit.Check(t, os.WriteFile(launcher, []byte("#!/bin/sh\n"+prelude+`
CI=true ALLOT_TEST_BINARY=/payload/allot ALLOT_TEST_FAKEAPP=/payload/fakeapp ALLOT_TEST_SOLVER=/payload/solver exec ./suite "$@"
`), 0o755))

	output, err := guest(t, slices.Concat(strings.Fields("--cpus 1 "+options), []string{
		"--file", filepath.Join(dir, "allot"), "--file", filepath.Join(dir, "suite"), "--file", testkit.FakeApp(t),
		"--file", solver.Program(t), "--file", "configs/systemd/allot.conf", launcher, "-test.v",
	}, flags)...)
	t.Log(output)
	if err != nil || !strings.Contains(output, "--- PASS") {
		t.Errorf("the guest's tests failed, or none ran: %v", err)
	}
}

// build makes a static binary.
func build(t *testing.T, args ...string) {
	t.Helper()
	command := exec.Command("go", args...)
	command.Dir, command.Env = testkit.Root(), append(os.Environ(), "CGO_ENABLED=0")
	if output, err := command.CombinedOutput(); err != nil {
		t.Fatalf("cannot run %s: %v\n%s", command, err, output)
	}
}

func guest(t *testing.T, args ...string) (string, error) {
	t.Helper()
	_, err := exec.LookPath("qemu-system-x86_64")
	testkit.Need(t, err == nil, "run scripts/vm install as root")
	command := exec.Command("scripts/vm", append([]string{"run"}, args...)...)
	command.Dir = testkit.Root()
	var output strings.Builder
	command.Stdout, command.Stderr = &output, &output
	giveShare := testkit.ShareOfCPU(t, 8) // a guest that waits for the host's CPU falls behind its own clock
	testkit.Check(t, command.Start())
	shareErr := giveShare(command.Process.Pid)
	err = command.Wait()
	testkit.Check(t, shareErr)
	return output.String(), err
}
