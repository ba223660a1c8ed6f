package launch

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"allot/gpu"
	"allot/internal/console"
	"allot/internal/job"
	"allot/internal/proc"
	"allot/internal/terms"
	"allot/internal/testkit"
	"allot/plan"
	"allot/scheduler"
)

// bench is a Starter that starts nothing, with a launcher and a job of one step in a slot of its own.
type bench struct {
	Setting
	launcher *Launcher
	step     *job.Step

	spec    proc.Spec // the last one that was started
	output  string    // the program writes this to both of its streams
	refusal error
}

func newBench(t *testing.T) *bench {
	slot := t.TempDir()
	t.Chdir(slot)
	touch(t, "app")
	b := &bench{Setting: Setting{
		Job: &job.Job{Steps: []job.Step{{Command: []job.Text{"app"}}}}, Scratch: slot,
		Terms: &terms.Terms{Folders: terms.Folders{Slot: slot}}, Card: gpu.Assignment{AppNumber: -1, ClientNumber: -1},
		Plan: plan.Plan{CPUs: 4.5, Steps: []plan.Step{{Workers: 3, Threads: 2, WorkerThreads: 1}}},
	}}
	screen := console.NewScreen(os.Stderr, false, 0)
	b.launcher, b.step = New(b, screen, nil), &b.Job.Steps[0]
	t.Cleanup(func() { screen.Close(true) })
	return b
}

func (b *bench) Start(spec proc.Spec) (proc.Family, error) {
	if b.spec = spec; b.output != "" {
		_, _ = spec.Stdout.WriteString(b.output)
		_, _ = spec.Stderr.WriteString(b.output)
	}
	return 1, b.refusal
}

// Place gives no CPUs, so that the spec is not changed for the stage.
func (b *bench) Place(proc.CPUShare) (cpus []int, pinned bool) { return nil, false }

func (b *bench) start(t *testing.T, role scheduler.Role) *Process {
	t.Helper()
	p, err := b.launcher.StartProgram(b.Setting, &Step{ProgressFile: "/progress"}, role, 5)
	testkit.Check(t, err)
	return p
}

// expectEnv takes NAME=VALUE for a variable that must be set, and NAME for one that must not.
func (b *bench) expectEnv(t *testing.T, entries ...string) {
	t.Helper()
	for _, want := range entries {
		name, _, set := strings.Cut(want, "=")
		i := slices.IndexFunc(b.spec.Env, func(entry string) bool { return strings.HasPrefix(entry, name+"=") })
		if i < 0 && set {
			t.Errorf("%s is missing", want)
		} else if i >= 0 && b.spec.Env[i] != want {
			t.Errorf("got %s, want %s", b.spec.Env[i], want)
		}
	}
}

func TestEachRoleGetsItsOwnCommandAndVariables(t *testing.T) {
	b := newBench(t)
	t.Setenv("ALLOT_WORKER", "of an outer Allot")
	b.Terms.Args, b.step.AppendArgs = []string{"--passed"}, true
	b.Job.Env = []job.Variable{{Name: "WHO", Value: "job"}, {Name: "MKL_NUM_THREADS", Value: "9"}}
	b.step.Command, b.step.Env = []job.Text{"app", "${workers}", "${threads}"}, []job.Variable{{Name: "WHO", Value: "step"}}
	b.step.Workers = &job.Workers{Command: []job.Text{"app", "${workers}", "${unit}"}, Env: []job.Variable{{Name: "WHO", Value: "worker ${worker}"}}}
	for role, c := range map[scheduler.Role]struct {
		args string
		env  []string
	}{
		{}: {"app 3 2 --passed", []string{"WHO=step", "OMP_NUM_THREADS=2", "MKL_NUM_THREADS=9", "PYTHON_CPU_COUNT=4", "ALLOT_CPUS=4.5", "ALLOT_WORKER"}},
		{Kind: scheduler.Server, Worker: 1, Unit: 8}:    {"app 5 8", []string{"WHO=worker 1", "OMP_NUM_THREADS=1", "PYTHON_CPU_COUNT=1", "ALLOT_WORKER=1"}},
		{Kind: scheduler.QueueUnit, Worker: 2, Unit: 7}: {"app 5 7 --passed", []string{"ALLOT_UNIT=7", "ALLOT_PROGRESS_FILE=/progress", "ALLOT_CHECKPOINT_FILE"}},
	} {
		if b.start(t, role); strings.Join(b.spec.Args, " ") != c.args {
			t.Errorf("%+v: got %q, want %s", role, b.spec.Args, c.args)
		}
		b.expectEnv(t, c.env...)
	}
}

func TestClearEnvKeepsWhatAProgramNeedsToStartAndToFindItsCard(t *testing.T) {
	b := newBench(t)
	for name, value := range map[string]string{"PATH": "/bin", "CUDA_DEVICE_ORDER": "PCI_BUS_ID", "OTHER": "1", "HOME": "/no/such/folder"} {
		t.Setenv(name, value)
	}
	b.start(t, scheduler.Role{})
	home := filepath.Join(b.Scratch, "allot_home")
	if len(home) > longestHome {
		home = shortPath(b.Scratch, home)
	}
	b.expectEnv(t, "OTHER=1", "HOME="+home)
	b.step.ClearEnv = true
	b.start(t, scheduler.Role{})
	b.expectEnv(t, "PATH=/bin", "CUDA_DEVICE_ORDER=PCI_BUS_ID", "OTHER", "HOME")
}

func TestAHelperGetsNoVariableThatDependsOnTheTask(t *testing.T) {
	b := newBench(t)
	b.Terms.Host.CPUs, b.Job.Env = 8, []job.Variable{{Name: "PLAIN", Value: "1"}, {Name: "OF_TASK", Value: "${slot}"}}
	_, err := b.launcher.StartHelper(b.Setting, Helper{Spec: proc.Spec{Args: []string{"helper"}}})
	testkit.Check(t, err)
	b.expectEnv(t, "PLAIN=1", "OF_TASK", "GOMAXPROCS=5")
}

func TestAProgramIsAFileOfTheTaskOrElseInPATH(t *testing.T) {
	b := newBench(t)
	touch(t, "bin/app", "bin/tool", "project/real", "work/file")
	t.Setenv("PATH", "bin")
	testkit.Check(t, os.WriteFile("linked", []byte("<soft_link>project/real</soft_link>\n"), 0o666))
	for word, want := range map[job.Text]string{"app": "app", "tool": "bin/tool", "linked": "project/real", "./tool": "", "${file:tool}": "", "none": ""} {
		b.spec, b.step.Command[0] = proc.Spec{}, word
		_, err := b.launcher.StartProgram(b.Setting, &Step{}, scheduler.Role{}, 0)
		if b.spec.Path != want || errors.Is(err, ErrNoProgram) != (want == "") {
			t.Errorf("%s: got %q and %v, want %q", word, b.spec.Path, err, want)
		}
	}
	b.step.Command, b.step.Dir = []job.Text{"app", "${file:linked}"}, "work"
	b.start(t, scheduler.Role{})
	if slot := b.Scratch; b.spec.Dir != slot+"/work" || !slices.Equal(b.spec.Args, []string{slot + "/app", slot + "/project/real"}) {
		t.Errorf("in another folder: %q in %s", b.spec.Args, b.spec.Dir)
	}
}

func TestAFailedStartSaysWhy(t *testing.T) {
	for want, change := range map[string]func(*bench){
		"chmod +x":              func(b *bench) { b.refusal = syscall.EACCES },
		"gone does not exist":   func(b *bench) { b.step.Dir = "gone" },
		"cannot open its input": func(b *bench) { b.step.Streams.Stdin = "gone" },
		"is a named pipe":       func(b *bench) { b.step.Streams.Stderr = "pipe"; testkit.Check(t, syscall.Mkfifo("pipe", 0o666)) },
		"cannot open its output": func(b *bench) { // the stock wrapper makes no folders
			b.step.Streams.Stdout, b.Job.Format = "logs/out", job.XML
		},
	} {
		b := newBench(t)
		change(b)
		if _, err := b.launcher.StartProgram(b.Setting, &Step{}, scheduler.Role{}, 0); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAUnitsOwnOutputIsReplacedAndSharedOutputIsAppendedTo(t *testing.T) {
	b := newBench(t)
	b.step.Workers = &job.Workers{Command: []job.Text{"app"}, Streams: job.Streams{Stdout: "out/${unit}", Stderr: "errors"}}
	var p *Process
	for _, b.output = range []string{"first\n", "sec\x00ond\n"} {
		p = b.start(t, scheduler.Role{Kind: scheduler.QueueUnit, Unit: 4})
	}
	own, _ := os.ReadFile("out/4")
	shared, _ := os.ReadFile("errors")
	if string(own) != b.output || string(shared) != "first\n"+b.output || !slices.Equal(p.LastErrors(), []string{"second"}) {
		t.Errorf("own %q, shared %q, last errors %q", own, shared, p.LastErrors())
	}
	if b.spec.Stdout.Close() == nil || b.spec.Stderr.Close() == nil {
		t.Error("our copy of a stream was left open")
	}
}

func TestOnlyAStepsMainProgramHasItsOutputFollowed(t *testing.T) {
	b := newBench(t)
	source, pipe, err := os.Pipe() // a file would be followed in any case
	testkit.Check(t, err)
	stdout := os.Stdout
	os.Stdout = pipe
	defer func() { os.Stdout = stdout; source.Close(); pipe.Close() }()
	b.step.ProgressPattern, b.step.Workers = "(?P<done>.*)", &job.Workers{Command: []job.Text{"app"}}
	followed := func(kind scheduler.RoleKind) bool { return b.start(t, scheduler.Role{Kind: kind}).stdout.Tail != nil }
	if main, worker := followed(scheduler.Main), followed(scheduler.Server); !main || worker {
		t.Errorf("followed: a main program %v, a worker %v", main, worker)
	}
}

func TestTheVolunteersPriorityComesBeforeTheJobs(t *testing.T) {
	const ours = 99
	for name, c := range map[string]struct {
		rules terms.Priority
		job   job.Priority
		gpu   bool
		want  int
	}{
		"standalone":       {terms.Priority{}, job.PriorityUnset, false, ours},
		"in a slot":        {terms.Priority{Background: true}, job.PriorityUnset, false, 19},
		"with a GPU":       {terms.Priority{Background: true}, job.PriorityUnset, true, 10},
		"the job's":        {terms.Priority{Background: true}, job.PriorityHigh, false, -10},
		"forced":           {terms.Priority{Forced: job.PriorityLow, Special: job.PriorityHigh}, job.PriorityHighest, false, 10},
		"special":          {terms.Priority{Forced: job.PriorityLow, Special: job.PriorityHigh}, job.PriorityUnset, true, -10},
		"beyond the scale": {terms.Priority{Forced: 40}, job.PriorityUnset, false, -15},
		"no change":        {terms.Priority{Keep: true, Forced: job.PriorityLow}, job.PriorityLow, false, ours},
	} {
		s := Setting{Job: &job.Job{}, Terms: &terms.Terms{Priority: c.rules}, Plan: plan.Plan{CPUs: 1}, Card: gpu.Assignment{Given: c.gpu}}
		got := ours
		if nice := s.niceness(c.job); nice != nil {
			got = *nice
		}
		if got != c.want {
			t.Errorf("%s: got %d, want %d", name, got, c.want)
		}
	}
}
