package wine

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"allot/internal/testkit"
)

const countingJob = `
output = [{ name = "result.txt" }]
[[step]]
command = ["./solve"]
checkpoint_file = "saved"
[step.windows]
command = ["solve.exe", "count", "saved", "result.txt"]
`

func TestRehearsal(t *testing.T) {
	s := newSlot(t)
	s.write("job.toml", countingJob)
	testkit.Check(t, os.Link(prefix+"/drive_c/standin.exe", s.path("solve.exe")))
	s.env = []string{"TEMP=" + s.windowsPath(".."), "TMP=" + s.windowsPath("..")}
	output, narration, status := s.allot("rehearse", "--time-limit", "0")
	s.expectIn(output, "pass       run ", "saved and quit", "pass       outputs", "unchecked  files", "it needs Linux")
	if left, _ := filepath.Glob(s.path("../allot-rehearsal-*")); status != 0 || len(left) > 0 {
		t.Errorf("the status is %d, and %q is left:\n%s%s", status, left, narration, output)
	}
}

// The release is made on Linux. It is tested here because this suite has a build for Windows.
func TestAReleaseTakesEachPlatformsOwnFiles(t *testing.T) {
	s := newSlot(t)
	s.write("job.toml", countingJob)
	s.write("solve", "#!/bin/sh\n")
	s.write("binaries/NOTICES.txt", "")
	testkit.Check(t, os.Link(prefix+"/drive_c/allot.exe", s.path("binaries/any name")))
	testkit.Check(t, os.Link(prefix+"/drive_c/standin.exe", s.path("binaries/allot.exe")))
	release := func(version string) string {
		command := exec.Command(testkit.Allot(t), "release", "--app", "a", "--version", version, "-o", "out", "--binaries", "binaries")
		command.Dir = s.dir
		output, err := command.CombinedOutput()
		if err != nil {
			t.Fatalf("%v: %s", err, output)
		}
		return string(output)
	}
	s.write("solve.exe", "#!/bin/sh\n")
	s.expectIn(release("1.00"), "windows_x86_64 is left out: solve.exe is a program for another kind of host")

	s.write("windows_x86_64/solve.exe", "MZ")
	release("1.01")
	windows := s.read("out/apps/a/1.01/windows_x86_64__a_mt_1cpu/version.xml")
	s.expectIn(windows, "<physical_name>allot_windows_x86_64_", ".exe</physical_name>\n    <main_program/>", "<physical_name>notices_", "<logical_name>solve.exe<")
	s.expectIn(s.read("out/apps/a/1.01/x86_64-pc-linux-gnu__a_mt_1cpu/version.xml"), "<logical_name>solve<")
	main, _ := filepath.Glob(s.path("out/apps/a/1.01/windows*/allot_*.exe"))
	if len(main) != 1 || exec.Command("cmp", main[0], prefix+"/drive_c/allot.exe").Run() != nil || s.exists("out/apps/a/1.00/windows_x86_64__a_mt_1cpu") {
		t.Errorf("want Allot for Windows in 1.01 alone, got %q", main)
	}
}
