package job

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"allot/internal/testkit/seeded"
)

const oneStep = "[[step]]\ncommand = ['a']\n"

func mustParseTOML(t *testing.T, text string, set map[string]string) *Job {
	t.Helper()
	j, err := ParseTOML("job.toml", []byte(text), set)
	if err != nil {
		t.Fatal(err)
	}
	return j
}

func everyKey(t *testing.T) string {
	t.Helper()
	data, err := os.ReadFile("testdata/every_key.toml")
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestTOMLReadsEveryKey(t *testing.T) {
	got := mustParseTOML(t, everyKey(t), nil)
	want := &Job{
		File: "job.toml", Digest: got.Digest,
		Params: map[string]string{"steps": "25000000", "rate": "0.0000003", "game": "Pong", "pack": "true"},
		Env:    []Variable{{"Z", "last"}, {"A", "1"}},
		Unpacks: []Unpack{
			{Line: 16, Archive: "env.tar.gz", Into: "env", Cache: true, Setup: []Text{"${dir:env}/fix"}, Activate: true},
			{Line: 23, Archive: "data.zip", Into: ".", Optional: true, Remove: true},
		},
		Steps: []Step{
			{Name: "server", Line: 28, Command: []Text{"${file:server}"}, Weight: 1, Daemon: true},
			{
				Name: "train-Pong", Line: 32, Command: []Text{"python", "${param:steps}", ""}, Weight: 3,
				CPU: 0.2, Memory: 4e9, GPUMemory: 2 << 30, Threads: 2, GPUCapability: 705, CheckpointTiedToGPU: true,
				Workers: &Workers{
					Units: 32, Packed: true, CPU: 0.15, Memory: 184e6, Min: 2, Max: 16, Even: true,
					Command: []Text{"serve", "${unit}"}, Env: []Variable{{"ID", "${worker}"}},
					Streams: Streams{"w.in", "w.out", "w.err"}, Retries: 5,
				},
				Dir: "work", Env: []Variable{{"N", "${workers}"}}, ClearEnv: true, AppendArgs: true, ForwardSlashes: true,
				Streams: Streams{"in", "out", "err"}, Priority: PriorityLow, LimitCPUCount: true,
				ProgressFile: "progress", CheckpointFile: "checkpoint", Uploads: []string{"model"},
				WaitForChildren: true, TimeLimit: 36 * time.Hour, StallTimeout: 1500 * time.Millisecond, StallRestarts: 2,
			},
			{Name: "sum", Line: 74, Command: []Text{"bin/sum"}, Weight: 1, ProgressPattern: `(?P<done>\d+)/(?P<total>\d+)`},
		},
		Zip:      &Zip{Line: 78, Archive: "out.zip", Patterns: []string{`^(?!tmp).*\.csv$`}},
		Credit:   &Credit{Work: 25e6, PerUnit: 0.0035, Trickle: 2 * time.Hour},
		Trickles: []Trickle{{"score", "score.txt", 10 * time.Minute}},
		Cache:    Cache{5e9, 7 * 24 * time.Hour},
		Grace:    45 * time.Second, MaxProcesses: 100, GraphicsStatus: true, NoLearning: true,
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v\nworkers %+v", got, want, got.Steps[1].Workers)
	}
}

func TestTOMLDefaults(t *testing.T) {
	for text, want := range map[string]Workers{
		oneStep + "[step.workers]":                       {CPU: 1, Min: 1, Max: MaxWorkers},
		oneStep + "workers.units = 32":                   {Units: 32, CPU: 1, Min: 1, Max: 32},
		"[[step]]\nworkers = {units=1e7, command=['a']}": {Units: 1e7, CPU: 1, Min: 1, Max: MaxWorkers, Command: []Text{"a"}, Retries: 2},
		oneStep + "workers.command = ['w']": {
			CPU: 1, Min: 1, Max: MaxWorkers, Command: []Text{"w"}, Retries: 3,
			Streams: Streams{Stdout: "worker-${worker}.out", Stderr: "worker-${worker}.err"},
		},
	} {
		if s := mustParseTOML(t, text, nil).Steps[0]; !reflect.DeepEqual(*s.Workers, want) || s.Name != "a" {
			t.Errorf("%q gave %s with %+v", text, s.Name, s.Workers)
		}
	}
}

func TestSystemTablesOverrideKeyByKey(t *testing.T) {
	const text = `[[step]]
command = ["run.sh"]
env = { A = "1", B = "2" }
workers = { units = 8, memory = "1GB" }
[step.windows]
command = ['bin\run.exe']
env = { A = "3" }
workers.memory = "2GB"
`
	for system, want := range map[string]Step{
		"linux":   {Name: "run.sh", Env: []Variable{{"A", "1"}, {"B", "2"}}, Memory: 1e9},
		"windows": {Name: "run.exe", Env: []Variable{{"B", "2"}, {"A", "3"}}, Memory: 2e9},
	} {
		j, err := parseTOMLFor(platform{system, "amd64"}, "job.toml", []byte(text), nil)
		if err != nil {
			t.Fatal(err)
		}
		if s := j.Steps[0]; s.Name != want.Name || !reflect.DeepEqual(s.Env, want.Env) || s.Workers.Memory != want.Memory || s.Workers.Units != 8 {
			t.Errorf("%s got %+v with %+v", system, s, s.Workers)
		}
	}
}

func TestSetKeepsAParametersType(t *testing.T) {
	const text = "[params]\nsteps = 5\nrate = 0.5\nfast = true\ngame = 'Pong'\n" + oneStep + "weight = '${param:steps}'"
	for setting, want := range map[string]string{
		"steps=1_000": "1000", "steps=2.5e7": "25000000", "steps=010": "10", "steps=9007199254740993": "9007199254740993",
		"rate=1e-7": "0.0000001", "rate=-3": "-3", "fast=False": "false",
		"game=007": "007", "game=": "", "game=a ${workers}": "a ${workers}",
	} {
		name, value, _ := strings.Cut(setting, "=")
		if got := mustParseTOML(t, text, map[string]string{name: value}).Params[name]; got != want {
			t.Errorf("%s gave %q; want %q", setting, got, want)
		}
	}
	for setting, want := range map[string]string{
		"step=1":    `cannot set step: job.toml has no such parameter; did you mean "steps"?`,
		"steps=1.5": `cannot set steps to "1.5": job.toml:2 makes it a whole number; give a value like 5`,
		"steps=":    "a whole number", "steps=1,000": "a whole number", "steps=0x10": "a whole number",
		"rate=nan": "makes it a number", "rate=1e999": "makes it a number", "fast=1": "true or false",
		"steps=-1": "job.toml:8: weight is negative (-1); give a number above 0 (the value comes from ${param:steps})",
	} {
		name, value, _ := strings.Cut(setting, "=")
		if _, err := ParseTOML("job.toml", []byte(text), map[string]string{name: value}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v; want %q", setting, err, want)
		}
	}
}

func TestLoad(t *testing.T) {
	path := filepath.Join(t.TempDir(), "job_1.02")
	if _, err := Load(path, "job.toml", nil); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing file gave %v", err)
	}
	load := func(text, name string, set map[string]string) (*Job, error) {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		return Load(path, name, set)
	}
	digests := map[string]bool{}
	for _, program := range []string{"a\xfe", "a\xff"} {
		j, err := load("<job_desc><task><application>"+program+"</application></task></job_desc>", "JOB.XML", nil)
		if err != nil || j.Format != XML || j.File != "JOB.XML" {
			t.Fatalf("got %+v, %v", j, err)
		}
		digests[j.Digest] = true
	}
	if len(digests) != 2 {
		t.Errorf("two programs have the digests %v", digests)
	}
	if _, err := load("<job_desc></job_desc>", "job.xml", map[string]string{"n": "1"}); err == nil || !strings.Contains(err.Error(), "no parameters") {
		t.Errorf("a parameter for a job.xml gave %v", err)
	}
	if _, err := load(oneStep+strings.Repeat("#", 1<<20), "job.toml", nil); err == nil || !strings.Contains(err.Error(), "limit of 1 MiB") {
		t.Errorf("a large file gave %v", err)
	}
}

func TestLiteralsStayTextBesideMacros(t *testing.T) {
	word := rapid.StringOf(rapid.RuneFrom([]rune("$${}a: ")))
	seeded.Check(t, func(t *rapid.T) {
		a, b, c := word.Draw(t, "a"), word.Draw(t, "b"), word.Draw(t, "c")
		j, err := ParseTOML("job.toml", []byte("[[step]]\ncommand = ['x', '"+Literal(a)+"${cpus}"+Literal(b)+Literal(c)+"']"), nil)
		if err != nil {
			t.Fatal(err)
		}
		if got := j.Steps[0].Command[1].Expand(&Values{CPUs: 1.5}); got != a+"1.5"+b+c {
			t.Fatalf("got %q", got)
		}
	})
}

func TestEveryKnownMacroExpands(t *testing.T) {
	values := &Values{
		Workers: 1, Threads: 2, CPUs: 0.5, GPU: 3, BoincGPU: 4, Slot: "s", ProjectDir: "p", Params: map[string]string{"x": "${slot}"},
		File: strings.ToUpper, Dir: func(name string) string { return "/" + name }, Worker: 5, Units: 6, Unit: 7,
		Input: "i.x", InputName: "i", Checkpoint: "c", GPUs: []int{3, 8}, GPUVendor: "amd", OpenCLDevice: 9,
	}
	var got []string
	for _, name := range macroNames {
		if takesArgument(name) {
			name += ":x"
		}
		got = append(got, Text("${"+name+"}").Expand(values))
	}
	if want := "1 2 0.5 3 4 s p ${slot} X /x 5 6 7 i.x i c 3,8 amd 9"; strings.Join(got, " ") != want || len(macroScopes) != len(macroNames)+1 {
		t.Errorf("got %q; want %s", got, want)
	}
}
