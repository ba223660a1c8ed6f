package job

import (
	"fmt"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"allot/internal/testkit/seeded"
)

// In each case, @ marks the line that the message must name, and | is a line break.
func marked(text string) (clean []byte, prefix string) {
	text = strings.NewReplacer("STEP|", oneStep, "QUEUE|", "[[step]]\nworkers = {units = 2, command = ['a']}\n",
		"PERSISTENT|", "[[step]]\n[step.workers]\nunits = 2\ncommand = ['a']\npersistent = true\n", "|", "\n").Replace(text)
	before, after, _ := strings.Cut(text, "@")
	return []byte(before + after), fmt.Sprintf("job.toml:%d: ", 1+strings.Count(before, "\n"))
}

var ownPlatform = platform{runtime.GOOS, runtime.GOARCH}

// expectRefusal takes a marked job. Its error must give that line, the cause and a remedy.
func expectRefusal(t *testing.T, on platform, text, want string) {
	t.Helper()
	data, prefix := marked(text)
	_, err := parseTOMLFor(on, "job.toml", data, nil)
	if err == nil || !strings.HasPrefix(err.Error(), prefix) || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "; ") {
		t.Errorf("%.200s\n gave %v\n want %s... %s", text, err, prefix, want)
	}
}

// expectWarning takes a marked job, which must be valid and get just one warning.
func expectWarning(t *testing.T, on platform, text, want string) {
	t.Helper()
	data, prefix := marked(text)
	j, err := parseTOMLFor(on, "job.toml", data, nil)
	if err != nil {
		t.Fatalf("%s\n gave %v", text, err)
	}
	if got := j.Warnings; len(got) != 1 || !strings.HasPrefix(got[0], prefix) || !strings.Contains(got[0], want) {
		t.Errorf("%s\n gave %q\n want %s... %s", text, got, prefix, want)
	}
}

func TestTOMLErrorsNameLineCauseAndRemedy(t *testing.T) {
	for text, want := range map[string]string{
		// Keys
		"@":                                           "no steps",
		"STEP|[[step]]|@comand = ['a']|STEP|":         `unknown key "comand" in [[step]]; did you mean "command"?`,
		"@[[steps]]|command = ['a']":                  `did you mean "step"?`,
		"STEP|@mem = '1GB'":                           `did you mean "memory"?`,
		"STEP|[step.workers]|@max_workers = 1":        `did you mean "max"?`,
		"STEP|[credit]|@zzz = 1":                      "use one of: work, per_unit, trickle",
		"STEP|@grace = 5":                             "it belongs at the top of the file",
		"STEP|@units = 5":                             "it belongs in [step.workers]",
		"STEP|[step.workers]|@weight = 5":             "it belongs in [[step]]",
		"STEP|cpu = 1|@CPU = 2":                       "differs only in letter case from cpu on line 3",
		"STEP|@[[Step]]|command = ['b']":              "letter case",
		"STEP|workers.cpu = 1|@workers = 5":           "already given on line 3",
		"@[step]|command = ['a']":                     "[[step]]",
		"STEP|@[[step.workers]]":                      "single brackets",
		"@version = 2|future = 1":                     "newer Allot",
		"STEP|@[[step]]|name = 'x'":                   "no command",
		"STEP|@limit_cpu_count = 'true'":              `give "all" in quotes`,
		"STEP|@limit_cpu_count = 4":                   `give "all" in quotes`,
		"STEP|[step.windows]|@cpu = -1":               "negative",
		"STEP|[step.linux]|@cpu = -1":                 "negative",
		"STEP|[step.linux]|@windows.cpu = 1":          "unknown key",
		"step = [|{command = ['a']},|@{cpo = 1},|{}]": `did you mean "cpu"?`,

		// Types and ranges
		"STEP|@cpu = -0.5|STEP|cpu = 1":                              "cpu is negative",
		"STEP|@weight = nan":                                         "finite",
		"STEP|@weight = inf":                                         "finite",
		"STEP|@weight = 1e308":                                       "limit",
		"STEP|@cpu = '0.5'":                                          "without quotes",
		"STEP|@daemon = 'yes'":                                       "true or false",
		"STEP|@name = 2024-01-01":                                    "a date",
		"STEP|@workers = 4":                                          "a table",
		"STEP|@memory = 4096":                                        "no unit",
		"STEP|@memory = '4'":                                         "no unit",
		"STEP|@memory = '1,5GB'":                                     "comma",
		"STEP|@memory = ['1GB']":                                     "a size",
		"STEP|@gpu_compute_capability = 75":                          `such as "7.5"`,
		"STEP|@checkpoint_portable = false":                          "checkpoint_file",
		"STEP|@threads = 0":                                          "from 1 to 4096",
		"STEP|@workers.units = 2.5":                                  "whole number",
		"STEP|@workers.units = 100_000_001":                          "to 100000000",
		"STEP|@workers.max = 4097":                                   "to 4096",
		"STEP|@time_limit = '10'":                                    "not a duration",
		"STEP|@time_limit = '1 30m'":                                 "not a duration",
		"STEP|@time_limit = '1d-5h'":                                 "not a duration",
		"STEP|@time_limit = '-5s'":                                   "negative",
		"STEP|@time_limit = 1e17":                                    "limit",
		"@grace = 46|STEP|":                                          "at most 45s",
		"STEP|@priority = 'lowst'":                                   "did you mean",
		"STEP|@stdout = ''":                                          "empty",
		"STEP|@env = { V = 3.10 }":                                   "text in quotes",
		"STEP|@env = { 'A=B' = 'c' }":                                "environment variable",
		"STEP|@upload = ['a', 'a']":                                  "once",
		"STEP|@progress_pattern = '('":                               "RE2",
		"STEP|@progress_pattern = '(?P<done>.)'":                     "no group named total",
		"[[step]]|@command = 'python run.py'":                        `["python", "run.py"]`,
		"[[step]]|@command = []":                                     "names no program",
		"[[step]]|command = [|'a',|@5,|'b']":                         "text in quotes",
		`[[step]]|@command = ["a\u0000"]`:                            "NUL",
		"[params]|@a = [1]|STEP|":                                    "single value",
		"[params]|@a = nan|STEP|":                                    "finite",
		"[params]|a-b = 1|@A_B = 2|STEP|":                            "ALLOT_PARAM_A_B",
		"[params]|@'a b' = 1|STEP|":                                  "cannot name a parameter",
		"STEP|@[credit]|work = 5":                                    "per_unit is missing",
		"STEP|[credit]|@trickle = 0":                                 "is 0",
		"STEP|[cache]|@max_size = '0B'":                              "is 0",
		"STEP|@[[trickle]]|variety = 'v'":                            "file is missing",
		"STEP|[[trickle]]|@variety = '<v>'|file = 'f'":               "cannot be sent",
		"STEP|[zip_output]|archive = 'z'|patterns = ['a',|@'*.csv']": "not a regular expression",

		// Macros
		"[[step]]|command = [|'a', # ]|'''|''',|@'${wokers}']": "unknown macro ${wokers}; did you mean ${workers}?",
		"STEP|@dir = '${params:x}'":                            "did you mean ${param:x}?",
		"STEP|@dir = '${VIRTUAL_ENV}'":                         "$${",
		"STEP|@dir = '${slot'":                                 "does not close",
		"STEP|@dir = '${file:${slot}}'":                        "do not nest",
		"STEP|@dir = '${file}'":                                "needs a name",
		"STEP|@dir = '${slot:x}'":                              "takes no name",
		"STEP|@dir = '${dir:env}'":                             `into = "env"`,
		"STEP|@dir = '${param:n}'":                             "declare it under [params]",
		"params.steps = 1|STEP|@dir = '${steps}'":              "did you mean ${param:steps}?",
		"params.steps = 1|STEP|@dir = '${param:step}'":         `did you mean "steps"?`,
		"[[step]]|@command = ['a', '${unit}']":                 "${unit} has no value in command",
		"STEP|@workers.command = ['${units}']":                 "without units",
		"STEP|@weight = '${cpus}'":                             "only ${param:NAME}",
		"@params.a = '${cpus}'|STEP|":                          "plain value",
		"params.a = 'x'|STEP|@cpu = '${param:a}'":              "comes from ${param:a}",
		"@unpack = [{archive = '${dir:a}', into = 'a'}]|STEP|": "unpacked by then",

		// Keys that do not go together
		"STEP|[step.workers]|@min = 5|max = 4":                                             "min (5) is above max (4)",
		"STEP|[step.workers]|@min = 5|units = 4":                                           "above units",
		"STEP|@workers.min = 5|windows.workers.max = 4":                                    "above max",
		"STEP|@workers.even = true":                                                        "add units",
		"STEP|[step.workers]|units = 7|min = 2|max = 6|@even = true":                       "divides 7",
		"STEP|@workers.cpu = 0":                                                            "no bound",
		"STEP|@workers.retries = 1":                                                        "workers that Allot starts",
		"STEP|workers.command = ['w']|@workers.min = 0":                                    "1 or more",
		"[[step]]|@[step.workers]|command = ['a']":                                         "needs units",
		"QUEUE|@linux.workers.packed = true":                                               "cannot be packed",
		"STEP|workers.command = ['w']|@workers.persistent = true":                          "is for a queue",
		"PERSISTENT|@stdin = 'i'":                                                          "reads its units from there",
		"PERSISTENT|[step.windows.workers]|@command = ['a', '${unit}']":                    "cannot be used in its command",
		"PERSISTENT|env.A = '$${unit}'|@env.B = '${unit}'":                                 "cannot be used in its env",
		"PERSISTENT|[step.linux]|@wait_for_children = true":                                "end with their answers",
		"QUEUE|@stdout = 'o'":                                                              "a queue has none",
		"STEP|daemon = true|@time_limit = 5":                                               "daemon",
		"STEP|@stall_restarts = 1":                                                         "stall_timeout",
		"STEP|progress_file = 'p'|@progress_pattern = '(?P<done>.)(?P<total>.)'":           "keep one",
		"STEP|[[unpack]]|archive = 'a'|@into = 'x/../..'":                                  "leaves the slot",
		"STEP|[[unpack]]|archive = 'a'|@into = '/opt'":                                     "leaves the slot",
		`STEP|[[unpack]]|archive = 'a'|@into = '..\x'`:                                     "leaves the slot",
		"STEP|[[unpack]]|archive = 'a'|@into = 'C:x'":                                      "leaves the slot",
		"STEP|[[unpack]]|archive = 'a'|@into = 'allot_tmp'":                                "own files",
		"STEP|[[unpack]]|archive = 'a'|@cache = true":                                      "add into",
		"unpack = [{archive='a', into='e', cache=true},|@{archive='b', into='e/f'}]|STEP|": "overlaps",

		// Limits
		strings.Repeat("STEP|", MaxSteps) + "@STEP|":                                                                  "the limit is 1000",
		"params.a = '" + strings.Repeat("x", 1<<19) + "'|STEP|@name = '" + strings.Repeat("${param:a}", 40_000) + "'": "16 MiB",
	} {
		expectRefusal(t, ownPlatform, text, want)
	}
}

func TestTOMLWarnings(t *testing.T) {
	for text, want := range map[string]string{
		"@step = []":                                      "ends at once",
		"[[step]]|@command = ['python run.py']":           "one program's name",
		"[[step]]|@command = ['a', '>', 'out']":           "no shell",
		"STEP|@dir = '$PROJECT_DIR'|windows={cpu=1}":      "${project_dir}",
		"STEP|@env.N = '${workers}'":                      "is 0",
		"QUEUE|@progress_file = 'p'":                      "not read in a queue",
		"STEP|progress_file = 'p'|@checkpoint_file = 'p'": "saved work",
		"STEP|[zip_output]|archive = 'z'|@patterns = []":  "nothing",
	} {
		expectWarning(t, ownPlatform, text, want)
	}
}

func TestManyWarningsAreCounted(t *testing.T) {
	got := mustParseTOML(t, strings.Repeat("[[step]]\ncommand = ['a b']\n", 100), nil).Warnings
	if len(got) != 31 || got[30] != "job.toml: 70 more warnings not shown" {
		t.Errorf("got %q", got)
	}
}

func TestADamagedFileGivesAJobOrOneLocatedLine(t *testing.T) {
	lines := strings.Split(everyKey(t), "\n")
	located := regexp.MustCompile(`^job\.toml:[1-9]\d*: .+; .+$`)
	values := rapid.SampledFrom([]string{
		"0", "-1", "1e30", "nan", "true", "''", "'x'", "'${file:x}'", "'${dir:env}'", "'${param:game}'", `"a\nb"`,
		"[]", "['']", "[[1]]", "[{}]", "{}", "{a.b = 1}", "12:00:00", "", "[", "{", `"`, `"""`, "\\",
	})
	seeded.Check(t, func(t *rapid.T) {
		for range 4 {
			damaged := append([]string(nil), lines...)
			line := rapid.IntRange(0, len(lines)-1)
			at, other := line.Draw(t, "at"), line.Draw(t, "other")
			switch key, _, _ := strings.Cut(strings.Trim(lines[at], "[]"), "="); rapid.IntRange(0, 3).Draw(t, "damage") {
			case 0:
				damaged[at] = lines[other]
			case 1:
				damaged = append(damaged[:at], lines[at][:other%(len(lines[at])+1)])
			default:
				damaged[at] = key + "=" + values.Draw(t, "value")
			}
			j, err := ParseTOML("job.toml", []byte(strings.Join(damaged, "\n")), nil)
			if (j == nil) == (err == nil) || err != nil && !located.MatchString(err.Error()) {
				t.Fatalf("got %v, %v", j, err)
			}
		}
	})
}
