package job

import (
	"reflect"
	"slices"
	"strings"
	"testing"
)

var programKeys = strings.NewReplacer(
	"INPUTS|", "[[step]]|[step.workers]|inputs = 'in/*'|command = ['a', '${input}']|",
	"COUNTS|", `STEP|progress_pattern = '(?P<done>\d+)'|`,
	"SAVES|", "STEP|checkpoint_file = 'c'|",
)

func TestEachMisuseOfAProgramsKeysIsRefused(t *testing.T) {
	for text, want := range map[string]string{
		`STEP|@progress_pattern = '(?P<done>\d+)'`:                                 "or add progress_total",
		`STEP|@progress_pattern = '\d+'|progress_total = 5`:                        "no group named done",
		`STEP|progress_pattern = '(?P<done>\d+)/(?P<total>\d+)'|@progress_total=5`: "two totals",
		"STEP|@progress_total = 5":                                                 "add a progress_pattern or a progress_file",
		"COUNTS|@progress_total = 0":                                               "is 0",
		"COUNTS|@progress_total = -1":                                              "negative",
		"COUNTS|@progress_total = '5'":                                             "without quotes",
		"STEP|@progress_log = 'log'":                                               "needs a pattern",
		"STEP|progress_file = 'p'|@progress_log = 'log'":                           "two sources",
		"COUNTS|progress_total = 5|@progress_log = '*.log'":                        "one file",
		"COUNTS|progress_total = 5|@progress_log = ''":                             "is empty",
		"QUEUE|@progress_total = 5":                                                "in a queue",
		"QUEUE|@progress_log = 'log'":                                              "in a queue",
		"QUEUE|@line_buffered = true":                                              "in a queue",
		"STEP|@line_buffered = 'yes'":                                              "true or false",

		"STEP|@stop_signal = 'USR3'":                                       `did you mean "USR1"?`,
		"STEP|@stop_signal = 'SIGKILL'":                                    "no program can catch SIGKILL",
		"STEP|@stop_signal = 10":                                           `such as "USR1"`,
		"STEP|@launcher = 'mpirun'":                                        "true or false",
		"STEP|daemon = true|@launcher = true":                              "for a daemon",
		"STEP|daemon = true|@stop_signal = 'INT'":                          "for a daemon",
		"STEP|@checkpoint_file = []":                                       "lists no file",
		"STEP|checkpoint_file = ['a',|@5]":                                 "text in quotes",
		"STEP|@checkpoint_file = '*'":                                      "every file",
		"STEP|@checkpoint_file = '**/c'":                                   "a * for each level",
		"STEP|stdout = 'md.out'|@checkpoint_file = './md.*'":               `also matches "md.out"`,
		"SAVES|STEP|resume_command = ['a']|@checkpoint_file = ['b', 'c*']": "a checkpoint of step 1",
		"STEP|@resume_command = ['a']":                                     "add a line such as checkpoint_file",
		"SAVES|@resume_command = 'a -r'":                                   "write a list",
		"SAVES|@resume_command = ['a', '${worker}']":                       "[step.workers]",
		"QUEUE|@resume_command = ['a']":                                    "a queue has none",
		"[[step]]|@command = ['a', '${checkpoint}']":                       "only in resume_command",
		"SAVES|@env.FROM = '${checkpoint}'":                                "only in resume_command",
		"INPUTS|@stdin = '${checkpoint}'":                                  "only in resume_command",
		"[[step]]|@command = ['a', '${input}']":                            "[step.workers]",
		"INPUTS|@units = 5":                                                "remove units",
		"INPUTS|@even = true":                                              "remove even",
		"INPUTS|@max_failed = -1":                                          "negative",
		"INPUTS|@max_failed = 0.5":                                         "whole number",
		"STEP|[step.workers]|@max_failed = 1":                              "is for a queue",
		"STEP|[step.workers]|command=['b']|@inputs='*'":                    "a command of its own",
		"STEP|@inputs = 'in/*'":                                            "it belongs in [step.workers]",

		"[[step]]|[step.workers]|units = 2|@command = ['a', '${input_name}']":                "without inputs",
		"[[step]]|[step.workers]|command = ['a']|@inputs = ['a/*', 'b/*']":                   "one pattern",
		"[[step]]|[step.workers]|command = ['a']|@inputs = 'in/**/*.sdf'":                    "a * for each level",
		"[[step]]|[step.workers]|command = ['a']|@inputs = 'in/[a'":                          "[[]",
		"[[step]]|[step.workers]|command = ['a']|@inputs = 'in${threads}/*'":                 "under every grant",
		"[[step]]|[step.workers]|command = ['a']|@inputs = '${input}'":                       "has no value in inputs",
		"[[step]]|[step.workers]|inputs = '*'|persistent = true|@command = ['a','${input}']": "read each unit's file from standard input",
		"[[step]]|@env.N = '${units}'|[step.workers]|inputs = '*'|command = ['a']":           "counted only when the step starts",

		"[[unpack]]|archive = 'a'|@activate = 'venv'|STEP|": `give "conda" in quotes`,
		"STEP|@[step.arm64]":       "as in [step.linux.arm64]",
		"STEP|@[step.linux.arm46]": `did you mean "arm64"?`,
		"STEP|[step.linux.arm64]|cpu = 1|@[step.linux.aarch64]|cpu = 2": "one processor",
		"STEP|[step.windows.arm64]|@cpu = -1":                           "negative",
		"@[[step]]|[step.linux.arm64]|command = ['a']":                  "no command for linux on amd64",
	} {
		expectRefusal(t, platform{"linux", "amd64"}, programKeys.Replace(text), want)
	}
}

func TestKeysThatWouldDoNothingGetAWarning(t *testing.T) {
	for text, want := range map[string]string{
		"STEP|@stop_signal = 'USR1'": "Ctrl-Break",
		"STEP|@launcher = true":      "Ctrl-Break",
		"STEP|@line_buffered = true": "only Python",
		"SAVES|resume_command = ['a', '-r']|[step.windows]|@command = ['a.exe']": "resume_command of line 4 stays",
		"[[step]]|[step.workers]|command = ['a']|@inputs = 'in/*'":               "add ${input}",
	} {
		expectWarning(t, platform{"windows", "amd64"}, programKeys.Replace(text), want)
	}
}

func TestAProcessorsTableOverridesItsSystems(t *testing.T) {
	const text = `
[[step]]
env = {A = "step", B = "step", C = "step"}
[step.linux]
env = {B = "linux", C = "linux"}
[step.linux.x86_64]
command = ["intel"]
[step.linux.ARM64]
command = ["arm"]
env.C = "arm"
[step.windows]
command = ["any.exe"]
`
	for on, want := range map[platform][]Text{
		{"linux", "amd64"}:   {"intel", "step", "linux", "linux"},
		{"linux", "arm64"}:   {"arm", "step", "linux", "arm"},
		{"windows", "arm64"}: {"any.exe", "step", "step", "step"},
	} {
		j, err := parseTOMLFor(on, "job.toml", []byte(text), nil)
		if err != nil {
			t.Fatal(err)
		}
		got := j.Steps[0].Command
		for _, variable := range j.Steps[0].Env {
			got = append(got, variable.Value)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%v has %q, want %q", on, got, want)
		}
	}
}

func TestOtherSpellingsAreTheSameJob(t *testing.T) {
	for _, pair := range [][2]string{
		{"checkpoint_file = 'c'", "checkpoint_file = ['c']"},
		{"stop_signal = 'USR1'", "stop_signal = ' sigusr1'"},
		{"", "stop_signal = 'SIGTERM'"},
	} {
		if a, b := mustParseTOML(t, oneStep+pair[0], nil), mustParseTOML(t, oneStep+pair[1], nil); !reflect.DeepEqual(a, b) {
			t.Errorf("%q differ: %+v and %+v", pair, a, b)
		}
	}
}

func TestLikelyMistakesGetAWarning(t *testing.T) {
	for text, want := range map[string]string{
		"STEP|@checkpoint_file = 'state_?.cpt'":                                    "only * is a wildcard",
		"[[step]]|command = ['a', '${file:start.rst}']|@checkpoint_file = '*.rst'": "if that is an input",
		"STEP|checkpoint_file = 's*'|@resume_command = ['a', 's*']":                "write ${checkpoint}",
		"[[step]]|@command = ['mpirun', 'a']|checkpoint_file = 'c'":                "add launcher = true",
		`STEP|progress_total = 5|@progress_pattern = 'Step\n(?P<done>\d+)'`:        "one line at a time",
		"COUNTS|progress_total = 5|progress_log = 'log'|@line_buffered = true":     "only standard output",
	} {
		expectWarning(t, platform{"linux", "amd64"}, programKeys.Replace(text), want)
	}
}
