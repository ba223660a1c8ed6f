package limits

import (
	"cmp"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/dustin/go-humanize"

	"allot/internal/testkit"
)

// A maker writes a file that has n of something.
type maker func(n int) string

func number(format string) maker { return func(n int) string { return fmt.Sprintf(format, n) } }

// repeated puts n pieces between a head and a tail. In a piece, # stands for its index.
func repeated(head, piece, tail string) maker {
	return func(n int) string {
		if !strings.Contains(piece, "#") {
			return head + strings.Repeat(piece, n) + tail
		}
		var text strings.Builder
		for i := range n {
			text.WriteString(strings.ReplaceAll(piece, "#", fmt.Sprint(i)))
		}
		return head + text.String() + tail
	}
}

func less(by int, m maker) maker { return func(n int) string { return m(n - by) } }

const (
	queue   = "[[step]]\n[step.workers]\ncommand = ['true']\n"
	xmlHead = "<job_desc><task><application>a</application>"
	groups  = "(?P<done>.)(?P<total>.)"
)

// differentPatterns gives each step a pattern of its own, of 1 KiB.
func differentPatterns(steps int) string {
	var text strings.Builder
	for i := range steps {
		fmt.Fprintf(&text, "%sprogress_pattern = '%s%0*d'\n", oneStep, groups, 1024-len(groups), i)
	}
	return text.String()
}

var counts = []struct {
	name, file string
	limit, far int
	make       maker
	refusal    string
}{
	{"steps", "job.toml", 1000, 20_000, repeated("", oneStep, ""), "limit is 1000|50000 values"},
	{"units", "job.toml", 100_000_000, 1e18, number(queue + "even = true\nunits = %d"), "to 100000000"},
	{"workers", "job.toml", 4096, 1e18, number(oneStep + "workers = {min = %d, max = 4096}"), "to 4096"},
	{"threads", "job.toml", 4096, 1e18, number(oneStep + "threads = %d"), "to 4096"},
	{"processes", "job.toml", 1 << 22, 1e18, number("max_processes = %d\n" + oneStep), "to 4194304"},
	{"grace", "job.toml", 45, 1e9, number("grace = %d\n" + oneStep), "at most 45s"},
	{"retries", "job.toml", 1000, 1e18, number(queue + "units = 1\nretries = %d"), "to 1000"},
	{"stall restarts", "job.toml", 1000, 1e18, number(oneStep + "stall_timeout = 1\nstall_restarts = %d"), "to 1000"},
	{"duration", "job.toml", 36_500, 1e18, number(oneStep + "time_limit = '%dd'"), "36500 days"},
	{"archives", "job.toml", 100, 10_000, repeated(oneStep, "[[unpack]]\narchive = 'a#'\n", ""), "limit is 100"},
	{"trickles", "job.toml", 100, 10_000, repeated(oneStep, "[[trickle]]\nvariety = 'v'\nfile = 'f#'\n", ""), "limit is 100"},
	{"words", "job.toml", 10_000, 250_000, repeated("[[step]]\ncommand = [", "'a',", "]"), "limit is 10000|50000 values"},
	{"zip patterns", "job.toml", 10_000, 40_000, repeated(oneStep+"[zip_output]\narchive = 'z'\npatterns = [", "'a',", "]"), "limit is 10000"},
	{"parameters", "job.toml", 1000, 40_000, repeated(oneStep+"[params]\n", "p# = 1\n", ""), "limit is 1000"},
	{"variables", "job.toml", 1000, 40_000, repeated(oneStep+"[env]\n", "V# = 1\n", ""), "limit is 1000"},
	{"uploads", "job.toml", 1000, 40_000, repeated(oneStep+"upload = [", "'u#',", "]"), "limit is 1000"},
	{"key", "job.toml", 128, 1e6, repeated(oneStep+"env.", "k", " = 1"), "longer than 128 bytes"},
	{"parameter's name", "job.toml", 64, 128, repeated("params.", "p", " = 1\n"+oneStep), "up to 64"},
	{"variety", "job.toml", 235, 4000, repeated(oneStep+"[[trickle]]\nfile = 'f'\nvariety = '", "v", "'"), "up to 235"},
	{"name", "job.toml", 4096, 1e6, repeated(oneStep+"name = '", "n", "'"), "limit is 4096"},
	{"progress pattern", "job.toml", 4096, 1e6, less(len(groups), repeated(oneStep+"progress_pattern = '"+groups, ".", "'")), "limit is 4096"},
	{"KiB of progress patterns", "job.toml", 32, 900, differentPatterns, "over 32768 bytes"},
	{"folded ranges", "job.toml", 32, 250, repeated(oneStep+"progress_pattern = '(?i)"+groups, `[B-\x{1e942}]`, "'"), "limit is 32"},
	{"zip pattern", "job.xml", 4096, 1e6, repeated(xmlHead+"</task><zip_output><filename>", ".", "</filename></zip_output></job_desc>"), "limit is 4096"},
	{"MiB of expansion", "job.toml", 16, 20_000, repeated("params.p = '"+strings.Repeat("x", 1<<19)+"'\n"+oneStep+"dir = '", "${param:p}${param:p}", "'"), "16 MiB"},
	{"values", "job.toml", 50_000, 99_000, less(2+24*(2+2000), func(n int) string {
		return strings.Repeat("[[step]]\ncommand=["+strings.Repeat("'a',", 2000)+"]\n", 24) + repeated("[[step]]\ncommand=[", "'a',", "]")(n)
	}), "more than 50000 values"},
	{"max_failed", "job.toml", 1_000_000, 1e18, number(queue + "inputs = 'in/*'\nmax_failed = %d"), "to 1000000"},
	{"checkpoint names", "job.toml", 16, 40_000, repeated(oneStep+"checkpoint_file = [", "'c#*',", "]"), "limit is 16"},
	{"gpus", "job.toml", 64, 1e18, number("gpus = %d\n" + oneStep), "to 64"},
	{"files", "job.toml", 1000, 40_000, repeated("files = [", "'f#',", "]\n"+oneStep), "limit is 1000"},
	{"inputs", "job.toml", 100, 10_000, repeated(oneStep, "[[input]]\nname = 'f#'\n", ""), "limit is 100"},
	{"outputs", "job.toml", 100, 10_000, repeated(oneStep, "[[output]]\nname = 'f#'\n", ""), "limit is 100"},
	{"an input's name", "job.toml", 255, 1e6, repeated(oneStep+"[[input]]\nname = '", "n", "'"), "limit is 255|limit is 4096"},
	{"paths to read", "job.toml", 100, 40_000, repeated(oneStep+"[sandbox]\nread = [", "'/opt/#',", "]"), "limit is 100"},
	{"paths to write", "job.toml", 100, 40_000, repeated(oneStep+"[sandbox]\nwrite = [", "'/opt/#',", "]"), "limit is 100"},
	{"cpus", "host.toml", 1 << 20, 1e18, number("memory = '1GB'\ncpus = %d"), "up to 1048576"},
	{"petabytes", "host.toml", 1, 1e18, number("cpus = 1\nmemory = '%dPB'"), "limit of 1 PB"},
	{"count", "host.toml", 64, 1e18, number("cpus = 1\nmemory = '1GB'\n[[gpu]]\nmemory = '1GB'\ncount = %d"), "to 64"},
	{"cards", "host.toml", 64, 20_000, repeated("cpus = 1\nmemory = '1GB'\n", "[[gpu]]\nmemory = '1GB'\n", ""), "limit is 64"},
}

func checkStated(t *testing.T, limit int) {
	manual, err := os.ReadFile("../../docs/limits.md")
	testkit.Check(t, err)
	if !strings.Contains(string(manual), "| "+humanize.Comma(int64(limit))+" ") {
		t.Errorf("docs/limits.md has no limit of %d", limit)
	}
}

func TestEachCountIsTakenAtItsLimitAndRefusedPastIt(t *testing.T) {
	for _, c := range counts {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			checkStated(t, c.limit)
			f := newFolder(t)
			f.write(c.file, c.make(c.limit))
			f.accepts(planning(c.file)...)
			near, far, _ := strings.Cut(c.refusal, "|") // far out, the file's own limit may come first
			f.write(c.file, c.make(c.limit+1))
			f.refuses(near, planning(c.file)...)
			f.write(c.file, c.make(c.far))
			f.refuses(cmp.Or(far, near), planning(c.file)...)
		})
	}
}

func TestTOMLNesting(t *testing.T) {
	for name, nested := range map[string]maker{
		"lists":         func(n int) string { return "a=" + strings.Repeat("[", n-1) + "1" + strings.Repeat("]", n-1) },
		"inline tables": func(n int) string { return strings.Repeat("a={", n-1) + "a=1" + strings.Repeat("}", n-1) },
		"dotted keys":   less(1, repeated("", "a.", "a=1")),
		"a header":      less(1, repeated("[", "a.", "a]")),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFolder(t)
			for depth, want := range map[int]string{16: `unknown key "a"`, 17: "more than 16 deep", 250_000: "more than 16 deep"} {
				f.write("job.toml", nested(depth))
				f.refuses(want, planning("job.toml")...)
			}
		})
	}
}

// Each of these files is within 1 MiB, and is made to cost far more than its size.
func TestCostlyFiles(t *testing.T) {
	longName := strings.Repeat("n", 500_000)
	for name, c := range map[string]struct{ file, text, refusal string }{
		"tables made by dots":   {"job.toml", repeated("", "a#.a.a.a.a.a.a.a.a.a.a.a.a.a.a=1\n", "")(27_000), "more than 50000 values"},
		"nesting behind a BOM":  {"job.toml", "\ufeff\ufeff#a='''\na=" + strings.Repeat("[", 1e6), "invisible character"},
		"a number above 10^18":  {"job.toml", oneStep + "weight = 1.1e18", "limit is 1e+18"},
		"a name from a macro":   {"job.toml", "params.p = '" + longName + "'\n" + oneStep + "name = '" + strings.Repeat("${param:p}", 30) + "'\n" + strings.Repeat(oneStep, 999), "limit is 4096"},
		"one wide row":          {"job.toml", "[[step]]\ncommand = ['" + longName + "']\n" + strings.Repeat(oneStep, 999), ""},
		"repetitions":           {"job.toml", strings.Repeat(oneStep+"progress_pattern = '"+groups+strings.Repeat(".{999}", 150)+"'\n", 1000), ""},
		"many checkpoints":      {"job.toml", repeated("", oneStep+"resume_command = ['true']\ncheckpoint_file = ["+strings.Repeat("'#_*.cpt',", 16)+"]\n", "")(1000), ""},
		"nested tags":           {"job.xml", xmlHead + strings.Repeat("<a>", 340_000) + "</task></job_desc>", ""},
		"many tasks":            {"job.xml", "<job_desc>" + strings.Repeat("<task><application>a</application></task>", 25_000) + "</job_desc>", ""},
		"entities":              {"job.xml", `<!DOCTYPE j [<!ENTITY a "aa"><!ENTITY b "&a;&a;">]><job_desc>&b;</job_desc>`, "where <job_desc> must be"},
		"nested tags, client's": {"app_config.xml", "<app_config>" + strings.Repeat("<a>", 340_000), "never finds"},
		"many plan classes":     {"app_config.xml", repeated("<app_config>", "<app_version><app_name>a</app_name><plan_class>#</plan_class></app_version>", "</app_config>")(12_000), ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFolder(t)
			if f.write(c.file, c.text); c.refusal != "" {
				f.refuses(c.refusal, planning(c.file)...)
			} else if output := f.accepts(planning(c.file)...); len(output) > 5*len(c.text) {
				t.Errorf("%d bytes gave a plan of %d", len(c.text), len(output))
			}
		})
	}
}

func TestTheLongestQueueStarts(t *testing.T) {
	t.Parallel()
	f := newFolder(t)
	f.write("job.toml", "[[step]]\n[step.workers]\ncommand = ['false']\nunits = 100_000_000\nretries = 0\nmax = 1\n")
	if status, output := f.allot("run"); status != 1 || !strings.Contains(output, "unit 0") {
		t.Errorf("exit %d: %.1000s", status, output)
	}
}

func TestFlags(t *testing.T) {
	t.Parallel()
	f := newFolder(t)
	f.accepts("plan", "--host", "host.toml", "--workers", "4096", "--memory", "1PB")
	f.refuses("to 4096", "plan", "--workers", "4097")
	f.refuses("limit of 1 PB", "plan", "--memory", "1001TB")
}
