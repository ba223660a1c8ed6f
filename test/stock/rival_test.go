//go:build linux

package stock

import (
	"strings"
	"testing"
)

const dockerJob = "workdir = \"/app\"\nproject_dir_mount = \"/project\"\nuse_gpu = true\n"

func TestAJobTOMLThatIsNotAllotsYieldsToJobXML(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ toml, why string }{
		"the app's":        {"steps = 1000\n[solver]\ntolerance = 1e-6\n", "it has no [[step]]"},
		"docker_wrapper's": {dockerJob, "it has no [[step]], and project_dir_mount is a key of BOINC's docker_wrapper"},
		"a misspelled job": {"[[steps]]\ncommand = ['a']\n", `it has no [[step]]; if it is a job for Allot, write "step" for "steps" on line 1`},
		"a template":       {"seed = @SEED@\n", "it has no [[step]], and cannot be read (job.toml:1: "},
	} {
		t.Run(name, func(t *testing.T) {
			job := caseOf(task("app", ""), orders{"app": {}})
			job.link("job.toml", "settings_1", c.toml)
			s, want := job.forAllot(t), "job.xml is used, and not job.toml: "+c.why
			if plan, err := s.allot("plan"); err != nil || !strings.Contains(plan, want) || !strings.Contains(plan, "job.xml fits") {
				t.Errorf("the plan lacks %q: %v\n%s", want, err, plan)
			}
			s.expectExit(s.Start(), 0)
			if len(s.starts("app")) != 1 || strings.Count(s.Stderr(), want) != 1 {
				t.Errorf("the app started %d times; the log should say %q once", len(s.starts("app")), want)
			}
		})
	}
}

func TestTuneChoosesTheFileThatATaskWould(t *testing.T) {
	t.Parallel()
	job := caseOf(task("app", ""), orders{"app": {}})
	job.Slot["job.toml"] = dockerJob
	if advice, err := job.forAllot(t).allot("tune"); err != nil || !strings.Contains(advice, "<avg_ncpus>1<") {
		t.Errorf("%v\n%s", err, advice)
	}
}

func TestAllotsJobTOMLWinsEvenWithAMistake(t *testing.T) {
	t.Parallel()
	for toml, want := range map[string]string{
		"[[step]]\ncommand = ['/bin/true']\n": "",
		"[[step]]\ncomand = ['/bin/true']\n":  `job.toml:2: unknown key "comand" in [[step]]; did you mean "command"? (job.xml is not used`,
		"[[step]]\ncommand = ['/bin/true'\n":  "(job.xml is not used while job.toml is here)",
	} {
		job := caseOf(task("app", ""), orders{"app": {}})
		job.Slot["job.toml"] = toml
		s := job.forAllot(t)
		if code := s.Start().Wait().Code; (code == 0) != (want == "") || len(s.starts("app")) > 0 || !strings.Contains(s.Stderr(), want) {
			t.Errorf("%q: status %d, and %d starts of job.xml's app; want %q in the log", toml, code, len(s.starts("app")), want)
		}
	}
}

func TestDockerWrappersJobAloneIsNamed(t *testing.T) {
	t.Parallel()
	job := newCase()
	job.Slot["job.toml"] = dockerJob
	s := job.forAllot(t)
	s.expectExit(s.Start(), 144)
	if want := "job.toml:2: project_dir_mount is a key of BOINC's docker_wrapper"; !strings.Contains(s.Stderr(), want) {
		t.Errorf("the log lacks %q", want)
	}
}
