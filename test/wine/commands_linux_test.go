package wine

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"allot/gpu"
	"allot/internal/testkit"
)

func TestJobXML(t *testing.T) {
	s := newSlot(t)
	s.write("in", "<soft_link>../../projects/in_1</soft_link>")
	s.write("run me.BAT", "@C:\\standin.exe describe script.json %*\r\n")
	s.write("job.xml", `<job_desc>
<task><application>app</application>
  <command_line>describe plain.json  --x="a b" 'c d' boinc_resolve(in) --slot=$PWD</command_line>
  <setenv>path=C:\mine</setenv><setenv>Mixed_Case=set</setenv><append_cmdline_args/></task>
<task><application>run me.BAT</application><forward_slashes/><priority>2</priority>
  <command_line>boinc_resolve(in) $PROJECT_DIR\data>redirected.txt</command_line></task>
</job_desc>`)
	s.expectExit(s.startTask("", "--passthrough_child", "two words"), "0")

	plain, script := s.description("plain.json"), s.description("script.json")
	s.expectIn(plain.Line, `app 1.exe" describe plain.json  --x="a b" 'c d' ..\..\projects\in_1 "--slot=`+s.windowsPath("")+`" "two words"`)
	s.expectIn(strings.ToUpper(strings.Join(plain.Env, "\n")), `SYSTEMROOT=C:\WINDOWS`, `PATH=C:\MINE`, "MIXED_CASE=SET")
	if want := []string{"../../projects/in_1", s.windowsPath("../../" + projectName + "/data")}; !slices.Equal(script.Args, want) {
		t.Errorf("the script got %q, want %q", script.Args, want)
	}
	s.expectIn(s.read("redirected.txt"), "said on stdout")
	s.expectIn(s.read("stderr.txt"), "said on stdout\nsaid on stderr\n")
}

func TestArgumentsStayText(t *testing.T) {
	s := newSlot(t)
	// No "%": Wine's cmd.exe, unlike Microsoft's, expands the value of a variable again.
	args := []string{"", "a b", "a&echo>made", "!x!", "a^b|c", `ends in \`, "日本語", `a"&echo>made`}
	list, err := json.Marshal(args)
	testkit.Check(t, err)
	words := strings.Trim(string(list), "[]")
	s.write("日本 語/go.cmd", "@C:\\standin.exe describe script.json %*\r\n")
	s.write("job.toml", fmt.Sprintf(`
[[step]]
command = ["app", "describe", "plain.json", %s]
env = { mixed_CASE = "set" }
[[step]]
command = ["日本 語/go", %[1]s]
[[step]]
command = ["日本 語/go", "two\nlines"]`, words))
	_, errors, status := s.allot("run")
	if s.expectIn(errors, "step 3", "line break"); status != 1 || s.exists("made") {
		t.Errorf("the status is %d, or an argument ran as a command", status)
	}
	for _, name := range []string{"plain.json", "script.json"} {
		if got := s.description(name).Args; !slices.Equal(got, args) {
			t.Errorf("%s has\n%q, want\n%q", name, got, args)
		}
	}
	variables := slices.DeleteFunc(s.description("plain.json").Env, func(v string) bool { return !strings.HasPrefix(strings.ToUpper(v), "MIXED_CASE") })
	if !slices.Equal(variables, []string{"MIXED_CASE=set"}) {
		t.Errorf("one variable became %q", variables)
	}
}

func TestCacheNeedsNoLink(t *testing.T) {
	s := newSlot(t)
	var archive bytes.Buffer
	writer := zip.NewWriter(&archive)
	for name, text := range map[string]string{
		"Scripts/tool.exe": s.read("../../" + projectName + "/app 1.exe"), "données/a b.txt": "text",
		"prepare.cmd": "@C:\\standin.exe describe setup.json %*\r\n",
	} {
		file, err := writer.CreateHeader(&zip.FileHeader{Name: name})
		testkit.Check(t, err)
		_, err = file.Write([]byte(text))
		testkit.Check(t, err)
	}
	testkit.Check(t, writer.Close())
	s.write("../../"+projectName+"/env.zip", archive.String())
	const job = `
[[unpack]]
archive = "env.zip"
into = "env"
cache = true
activate = true
setup = ["prepare", "a&b"]
[[step]]
command = ["env/Scripts/tool.exe", "describe", "path.json", "env/données/a b.txt", "env", "env/none"]
[[step]]
command = ["tool", "describe", "${slot}/bare.json"]
dir = "env/données"
[zip_output]
archive = "results.zip"
patterns = ["^bare"]`
	for _, number := range []string{"0", "1"} {
		s.dir = s.path("../" + number)
		s.write("env.zip", "<soft_link>../../projects/süß &amp; co/env.zip</soft_link>")
		s.write("job.toml", job)
		s.expectExit(s.startTask(""), "0")
		byPath, bare := s.description("path.json"), s.description("bare.json")
		dir := strings.TrimSuffix(byPath.Program, `\Scripts\tool.exe`)
		s.expectIn(dir, s.windowsPath("../../"+projectName+"/allot_cache"))
		if !slices.Equal(byPath.Args, []string{dir + `\données\a b.txt`, "env", "env/none"}) || bare.Program != byPath.Program || bare.Dir != dir+`\données` {
			t.Errorf("the steps saw %q, and %s in %s", byPath.Args, bare.Program, bare.Dir)
		}
		if s.exists("env") {
			t.Error("the slot has a way into the cache")
		}
		s.expectIn(s.read("results.zip"), "bare.json")
	}
	s.expectIn(s.read("stderr.txt"), "env.zip is in the cache")
	if setups, _ := filepath.Glob(s.path("../../projects/*/allot_cache/*/*/setup.json")); len(setups) != 1 {
		t.Errorf("the set-up left %q", setups)
	} else if name, _ := filepath.Rel(s.dir, setups[0]); !slices.Equal(s.description(name).Args, []string{"a&b"}) {
		t.Errorf("the set-up saw %s", s.description(name).Line)
	}
	left, err := os.ReadDir(s.path("../../allot_ledger"))
	if err != nil || len(left) > 2 {
		t.Errorf("beside its own lock and the results, the ledger holds %v (%v)", left, err)
	}
}

func TestWorkersFitTheCommitThatIsLeft(t *testing.T) {
	s := newSlot(t)
	s.write("job.toml", "[[step]]\ncommand = ['app']\nworkers = { units = 4000, cpu = 0.0001, memory = '1GB' }")
	text, errors, _ := s.allot("plan", "--json", "--memory", "4000GB")
	s.expectIn(text+errors, "can still commit")
	var plan struct{ Steps []struct{ Workers int } }
	if s.decode(text, &plan); plan.Steps[0].Workers > 3000 {
		t.Errorf("%d workers would commit more than this host can", plan.Steps[0].Workers)
	}
}

func TestTooLittleCommitLeavesTheFewestWorkers(t *testing.T) {
	s := newSlot(t)
	s.write("job.toml", "[[step]]\ncommand = ['app']\nworkers = { units = 4, cpu = 0.0001, memory = '3000GB' }")
	text, _, _ := s.allot("plan", "--json", "--memory", "20000GB")
	var plan struct{ Steps []struct{ Workers int } }
	if s.decode(text, &plan); plan.Steps[0].Workers != 1 {
		t.Errorf("%d workers are planned where not one can commit its memory", plan.Steps[0].Workers)
	}
}

func TestAUnitsStreamsShareAFile(t *testing.T) {
	s := newSlot(t)
	s.write("0.log", "of an earlier run\n")
	s.write("job.toml", "[[step]]\nworkers = { units = 1, command = ['app', 'describe', 'd'], stdout = '${unit}.log', stderr = '${unit}.log' }")
	s.expectExit(s.startTask(""), "0")
	if got := s.read("0.log"); got != "said on stdout\nsaid on stderr\n" {
		t.Errorf("the unit's log holds %q", got)
	}
}

func TestDoctorAsksNVMLAndMeasuresTheCap(t *testing.T) {
	s := newSlot(t)
	text, _, _ := s.allot("doctor", "--json")
	var report struct{ GPUs []gpu.Card }
	s.decode(text, &report)
	want := []gpu.Card{
		{Name: "Stub 24G", UUID: "GPU-aaaa", PCIAddress: "0000:01:00.0", TotalMemory: 24 << 30, FreeMemory: 23 << 30, Vendor: gpu.NVIDIA},
		{Name: "Stub 8G", UUID: "GPU-bbbb", PCIAddress: "10000:c1:1f.0", TotalMemory: 8 << 30, FreeMemory: 1 << 30, Vendor: gpu.NVIDIA},
	}
	for i := range report.GPUs {
		report.GPUs[i].Capability = 0
	}
	if !reflect.DeepEqual(report.GPUs, want) {
		t.Errorf("got %+v", report.GPUs)
	}
	s.expectIn(text, "cannot cap a Job Object's CPU rate", "on a grant of 0.25", "cannot hide CPUs from GetSystemInfo")
}

func TestUnitsShareAnOutputFile(t *testing.T) {
	s := newSlot(t)
	s.write("job.toml", "[[step]]\nworkers = { units = 2, command = ['app', 'describe', 'd${unit}'], stdout = 'all.log', stderr = 'all.log' }")
	s.allot("run", "--cpus", "2")
	if got := s.read("all.log"); got != strings.Repeat("said on stdout\nsaid on stderr\n", 2) || s.exists("allot_unit_output") {
		t.Errorf("the file holds %q; the units' own files are left: %v", got, s.exists("allot_unit_output"))
	}
}

func TestAPersistentWorkerRunsManyUnits(t *testing.T) {
	s := newSlot(t)
	s.write("job.toml", "[[step]]\nworkers = { units = 3, max = 1, persistent = true, command = ['app', 'work'], stdout = 'all', stderr = 'errors/${unit}' }")
	if _, log, status := s.allot("run", "--cpus", "1"); status != 0 || s.exists("allot_unit_output") {
		t.Fatalf("the status is %d, or the units' own files are left:\n%s", status, log)
	}
	rows := strings.Join(slices.Sorted(strings.Lines(s.read("all"))), "")
	if got := rows + s.read("errors/0") + s.read("errors/1") + s.read("starts") + s.read("ended"); got != "row 0\r\nrow 1\r\nrow 2\r\nremark 0remark 1..." {
		t.Errorf("the files hold %q", got)
	}
}
