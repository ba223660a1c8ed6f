package job

import (
	"reflect"
	"strings"
	"testing"
)

var (
	linuxAMD64   = platform{"linux", "amd64"}
	linuxARM64   = platform{"linux", "arm64"}
	windowsAMD64 = platform{"windows", "amd64"}
)

func TestTheSandboxTableIsRead(t *testing.T) {
	for text, want := range map[string]*Sandbox{
		"":          nil,
		"[sandbox]": {Line: 3},
		"[Sandbox]\nread = ['/data', '${project_dir}/db']\nwrite = ['/scratch']\nnetwork = true\nrequired = true": {
			Line: 3, Read: []Text{"/data", "${project_dir}/db"}, Write: []Text{"/scratch"}, Network: true, Required: true,
		},
		"[params]\nonline = true\n[sandbox]\nnetwork = '${param:online}'": {Line: 5, Network: true},
	} {
		j := mustParseTOML(t, oneStep+text, nil)
		if !reflect.DeepEqual(j.Sandbox, want) {
			t.Errorf("%s\n gave %+v\n want %+v", text, j.Sandbox, want)
		}
	}
}

func TestEachMisuseOfTheSandboxOrAnImageIsRefused(t *testing.T) {
	for text, want := range map[string]string{
		"@sandbox = true|STEP|":                        "[sandbox]",
		"STEP|@[[sandbox]]":                            "single brackets",
		"STEP|@[step.sandbox]":                         "it belongs at the top of the file",
		"STEP|@network = true":                         "it belongs in [sandbox]",
		"STEP|[sandbox]|@netwrok = true":               `did you mean "network"?`,
		"STEP|[sandbox]|@required = 'yes'":             "true or false",
		"STEP|[sandbox]|@read = '/data'":               "list",
		"STEP|[sandbox]|read = ['/a',|@'']":            "is empty",
		"STEP|[sandbox]|read = ['/a',|@'~/data']":      "write the whole path",
		"STEP|[sandbox]|@write = ['/data/*.csv']":      "write takes whole files and folders",
		"STEP|[sandbox]|@write = ['/tmp/${threads}']":  "depends on the grant",
		"STEP|[sandbox]|@read = ['/data/${workers}']":  "only in a step",
		"STEP|[sandbox]|@read = ['${param:database}']": "names no parameter",

		"[[step]]|@image = 'ubuntu:24.04'":                             "docker save",
		"[[step]]|@image = 'docker://ubuntu'":                          "docker save",
		"[[step]]|@image = ''":                                         "is empty",
		"[[step]]|@image = ['a.tar']":                                  "text in quotes",
		"[[step]]|@image = '${file:a.tar}'":                            "only ${param:NAME}",
		"@image = 'a.tar'|STEP|":                                       "it belongs in [[step]]",
		"STEP|[step.workers]|@image = 'a.tar'":                         "it belongs in [[step]]",
		"STEP|[step.linux.arm64]|@image = 'a:1'":                       "docker save",
		"@[[step]]|[step.linux.arm64]|image = 'a.tar'":                 "no command for linux on amd64",
		"@[[step]]|[step.workers]|units = 4":                           "no command",
		"[[step]]|image = 'a.tar'|@command = ['${entry_point}']":       "unknown macro",
		"[[step]]|image = 'a.tar'|@resume_command = ['a']":             "checkpoint_file",
		"[[step]]|image = 'a.tar'|[step.workers]|@inputs = 'in/*'":     "add the command for each unit",
		"[[step]]|image = 'a.tar'|[step.workers]|@persistent = true":   "add the command for each unit",
		"[[step]]|image = 'a.tar'|[step.workers]|@max_failed = 1":      "add the command for each unit",
		"STEP|image = 'a.tar'|STEP|@env.ROOT = '${dir:allot_image_0}'": "names no folder",
	} {
		expectRefusal(t, linuxAMD64, text, want)
	}
	expectWarning(t, windowsAMD64, "STEP|@image = 'a.tar'", "move image to [step.linux]")
}

func TestWhatRunsInAnImage(t *testing.T) {
	for text, want := range map[string]struct {
		name              string
		entryPoint, queue bool
	}{
		"":                    {name: "app.tar", entryPoint: true},
		"command = ['solve']": {name: "solve"},
		"workers.units = 4":   {name: "app.tar", entryPoint: true},
		"workers = {units = 4, command = ['solve']}":            {name: "solve", queue: true},
		"checkpoint_file = 'c'\nresume_command = ['a', '--on']": {name: "app.tar", entryPoint: true},
	} {
		j, err := parseTOMLFor(linuxAMD64, "job.toml", []byte("[[step]]\nimage = 'images/app.tar'\n"+text), nil)
		if err != nil {
			t.Fatalf("%s\n gave %v", text, err)
		}
		if s := &j.Steps[0]; s.Name != want.name || s.RunsEntryPoint() != want.entryPoint || s.IsQueue() != want.queue || len(j.Warnings) > 0 {
			t.Errorf("%s\n gave %+v and %q\n want %+v", text, s, j.Warnings, want)
		}
	}
}

func TestEachPlatformGetsOnlyItsOwnImage(t *testing.T) {
	const text = `[[step]]
[step.linux]
image = "pc.tar"
[step.linux.aarch64]
image = "arm.tar"
[step.windows]
command = ["solve.exe"]`
	for on, want := range map[platform]string{linuxAMD64: "pc.tar", linuxARM64: "arm.tar", windowsAMD64: ""} {
		j, err := parseTOMLFor(on, "job.toml", []byte(text), nil)
		if err != nil {
			t.Fatal(err)
		}
		var archives []string
		for _, u := range j.Unpacks {
			archives = append(archives, string(u.Archive))
		}
		if j.Steps[0].Image != want || strings.Join(archives, " ") != want || j.HasImages() != (want != "") || len(j.Warnings) > 0 {
			t.Errorf("%v: got the image %q, the archives %q and %q; want %q", on, j.Steps[0].Image, archives, j.Warnings, want)
		}
	}
}

func TestStepsThatShareAnImageUnpackItOnce(t *testing.T) {
	j := mustParseTOML(t, `params.tools = "b.tar"
unpack = [{archive = "a.tar"}]
step = [
  {image = "a.tar"},
  {image = "${param:tools}"},
  {image = "./a.tar"},
]`, nil)
	want := []Unpack{
		{Line: 2, Archive: "a.tar", Into: "."},
		{Line: 4, Archive: "a.tar", Into: "allot_image_1", Cache: true, Image: true},
		{Line: 5, Archive: "b.tar", Into: "allot_image_2", Cache: true, Image: true},
	}
	if !reflect.DeepEqual(j.Unpacks, want) {
		t.Errorf("got %+v\nwant %+v", j.Unpacks, want)
	}
	if got, _ := j.UnpackOfImage(j.Steps[2].Image); got.Into != "allot_image_1" {
		t.Errorf("the last step would run in %+v", got)
	}
}

func TestAnAbsolutePathInAStepWithAnImageGetsAWarning(t *testing.T) {
	const inImage, ofHost = "STEP|image = 'a.tar'|", "is a file of the host"
	for text, want := range map[string]string{
		"@progress_file = '/tmp/p'": ofHost,
		"progress_pattern = '(?P<done>1)(?P<total>2)'|@progress_log = '/var/log/a'": ofHost,
		"@checkpoint_file = ['a', '/app/${threads}.cpt']":                           ofHost,
		"@stdin = '/app/in'": ofHost,
		"@stdout = '${param:log}'|[params]|log = '/app/log'": ofHost,
		"@stderr = '/dev/shm/log'":                           ofHost,
		"[step.workers]|command = ['a']|@stdout = '/log'":    ofHost,
		"@dir = '/app'": "lies in the image",
	} {
		expectWarning(t, linuxAMD64, inImage+text, want)
	}
	for _, text := range []string{
		"progress_file = '/tmp/p'\ndir = '/app'",
		"image = 'a.tar'\nprogress_file = '${slot}/p'\ncheckpoint_file = '${file:c}'\nstdin = '${project_dir}/in'\nstdout = '/dev/null'\ndir = '${slot}/work'",
	} {
		if j, err := parseTOMLFor(linuxAMD64, "job.toml", []byte(oneStep+text), nil); err != nil || len(j.Warnings) > 0 {
			t.Errorf("%s\n gave %+v, %v", text, j, err)
		}
	}
}
