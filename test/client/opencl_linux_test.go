package client

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"allot/internal/testkit"
	"allot/internal/testkit/realclient"
)

// The client has Mesa's software device, which computes, and two AMD cards that are only listed. Every job reaches it through allot release.
func TestOpenCLTasksGetTheCardsThatTheClientAssigns(t *testing.T) {
	testkit.Heavy(t, "it needs Mesa's OpenCL device")
	t.Parallel()
	for _, path := range []string{"/etc/OpenCL/vendors/rusticl.icd", "/usr/include/CL/cl.h"} {
		_, err := os.Stat(path)
		testkit.Need(t, err == nil, "install mesa-opencl-icd and ocl-icd-opencl-dev")
	}
	built, example := testkit.TempDir(t), filepath.Join(testkit.Root(), "examples", "opencl")
	runIn(t, built, "gcc", "-Wall", "-Werror", "-O2", "-o", "collatz", filepath.Join(example, "collatz.c"), "-lOpenCL")
	runIn(t, ".", "gcc", "-shared", "-fPIC", "-o", filepath.Join(built, "libOpenCL.so"), "testdata/two_cards.c")
	job, err := os.ReadFile(filepath.Join(example, "job.toml"))
	testkit.Check(t, err)

	c := realclient.Start(t, realclient.Setup{OpenCL: true, Libraries: built, Favoured: true})
	found, err := os.ReadFile(filepath.Join(c.Dir, "coproc_info.xml"))
	testkit.Check(t, err)
	mesa := regexp.MustCompile(`<other_opencl>\s*<name>(llvmpipe[^<]*)`).FindSubmatch(found)
	if mesa == nil {
		t.Fatalf("the client has not found Mesa's device:\n%s", found)
	}
	// The mock project has no class for other makers' cards, so Mesa's takes the place of Intel's.
	onMesa, onAMD := map[string]string{"intel": string(mesa[1])}, map[string]string{"amd": "ATI"}
	submit := func(app, job string, cards map[string]string) string {
		dir := t.TempDir()
		testkit.Check(t, os.WriteFile(filepath.Join(dir, "job.toml"), []byte(job), 0o644))
		testkit.Check(t, os.Link(filepath.Join(built, "collatz"), filepath.Join(dir, "collatz")))
		var release struct {
			CreateWork []string `json:"create_work"`
		}
		testkit.Check(t, json.Unmarshal(runIn(t, dir, testkit.Allot(t), "release", "--app", app, "--version", "1.00", "-o", "tree", "--json"), &release))
		return c.Submit(realclient.Submission{Tree: filepath.Join(dir, "tree"), CreateWork: append(release.CreateWork, "--wu_name", app), HostGPUs: cards})
	}
	plain := submit("plain", string(job), onMesa)
	sandboxed := submit("sandboxed", string(job)+"[sandbox]\nrequired = true", onMesa)
	large := submit("large", strings.Replace(string(job), `"256MB"`, `"6GB"`, 1), onMesa)
	pair := submit("pair", `gpus = 2
output = [{ name = "result.txt" }]
step = [{ command = ["echo", "${gpu_vendor}", "${opencl_device}", "${gpus}"], stdout = "result.txt" }]`, onAMD)

	start, steps := longestCollatz(100_000)
	computed := fmt.Sprintf("device: %s\n%d takes %d steps\n", mesa[1], start, steps)
	for task, want := range map[string]string{plain: computed, sandboxed: computed, pair: "amd 0 0,1\n"} {
		result, _ := c.WaitForSuccess(task)
		if got, _ := c.Project.Upload(task, "result.txt"); got != want {
			t.Errorf("task %s uploaded %q, want %q", task, got, want)
		}
		if task == sandboxed {
			realclient.ExpectSandbox(t, result)
		}
	}
	refused := c.WaitForResult(large)
	reason := regexp.MustCompile(`it needs 6 GB of GPU memory and the card \(llvmpipe.*\) has 2\.15 GB`)
	if refused.Succeeded() || realclient.FullReport(t, refused).EndReason != "does_not_fit" || !reason.MatchString(refused.Stderr) {
		t.Errorf("a task that needs 6 GB of the card ended with %d:\n%s", refused.ExitStatus, refused.Stderr)
	}
}

func longestCollatz(limit int) (start, steps int) {
	for first := 1; first < limit; first++ {
		taken := 0
		for n := first; n > 1; taken++ {
			if n%2 == 0 {
				n /= 2
			} else {
				n = 3*n + 1
			}
		}
		if taken > steps {
			start, steps = first, taken
		}
	}
	return start, steps
}

func runIn(t *testing.T, dir string, command ...string) []byte {
	t.Helper()
	var log strings.Builder
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Dir, cmd.Stderr = dir, &log
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, &log)
	}
	return output
}
