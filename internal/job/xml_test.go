package job

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"
)

// xmlWithTask puts body on line 3.
func xmlWithTask(body string) string {
	return "<job_desc>\n<task><application>app</application>\n" + body + "\n</task>\n</job_desc>\n"
}

func mustParseXML(t *testing.T, source string) *Job {
	t.Helper()
	j, err := parseXML("job.xml", []byte(source))
	if err != nil {
		t.Fatal(err)
	}
	return j
}

const everyXMLTag = `<?xml version="1.0"?>
<job_desc>
  <task>
    <application>$PROJECT_DIR/monitor</application>
    <daemon/>
  </task>
  <task>
    <application>bin/solve</application>
    <command_line>-t $NTHREADS "two
lines" boinc_resolve(in)</command_line>
    <setenv>Z=$PWD/z</setenv>
    <setenv>A=1=2</setenv>
    <exec_dir>$PROJECT_DIR/work</exec_dir>
    <stdin_filename>in</stdin_filename>
    <stdout_filename>out</stdout_filename>
    <stderr_filename>err</stderr_filename>
    <checkpoint_filename>state</checkpoint_filename>
    <fraction_done_filename>done</fraction_done_filename>
    <weight>0x10</weight>
    <time_limit>1.5e3</time_limit>
    <priority>2</priority>
    <multi_process/>
    <append_cmdline_args>1</append_cmdline_args>
    <forward_slashes>true</forward_slashes>
  </task>
  <unzip_input><zipfilename>data.zip</zipfilename></unzip_input>
  <zip_output><zipfilename>all.zip</zipfilename><filename>^(?!tmp).*\.csv$</filename></zip_output>
  <enable_graphics_support/>
</job_desc>
`

func TestXMLEveryTag(t *testing.T) {
	want := New("job.xml", XML)
	want.GraphicsStatus = true
	want.Unpacks = []Unpack{{Line: 26, Archive: "data.zip", Into: ".", Optional: true, Remove: true}}
	want.Zip = &Zip{Line: 27, Archive: "all.zip", Patterns: []string{`^(?!tmp).*\.csv$`}}
	want.Steps = []Step{
		{Name: "monitor", Line: 3, Command: []Text{"${project_dir}/monitor"}, Weight: 1, Daemon: true, Priority: PriorityLowest, NoThreadVariables: true},
		{
			Name: "solve", Line: 7, Command: []Text{"${file:bin/solve}", "-t", "${threads}", "two\nlines", "${file:in}"},
			CommandLine: []Text{"-t", " ", "${threads}", " ", "\"two\nlines\"", " ", "${file:in}"},
			Env:         []Variable{{"A", "1=2"}, {"Z", "${slot}/z"}}, ClearEnv: true, Dir: "${project_dir}/work",
			Streams: Streams{"in", "out", "err"}, CheckpointFile: "state", ProgressFile: "done",
			Weight: 16, TimeLimit: 1500 * time.Second, Priority: PriorityLow, AppendArgs: true, ForwardSlashes: true,
			NoThreadVariables: true,
		},
	}
	want.Warnings = mustParseXML(t, everyXMLTag).Warnings
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(everyXMLTag)
	if err != nil {
		t.Fatal(err)
	}
	for name, source := range map[string]string{
		"clean":  everyXMLTag,
		"BOM":    "\ufeff" + everyXMLTag,
		"CRLF":   strings.ReplaceAll(everyXMLTag, "\n", "\r\n"),
		"CR":     strings.ReplaceAll(everyXMLTag, "\n", "\r"),
		"UTF-16": utf16,
	} {
		if got := mustParseXML(t, source); !reflect.DeepEqual(got, want) {
			t.Errorf("%s:\n got %+v\nwant %+v", name, got, want)
		}
	}
}

func TestXMLArguments(t *testing.T) {
	values := &Values{
		Threads: 3, BoincGPU: -1, Slot: "/my slot", ProjectDir: `/it's`,
		File: func(name string) string { return "<" + name + ">" },
	}
	for line, want := range map[string][]string{
		" a \t b\nc ":                        {"a", "b", "c"},
		`"a b"c`:                             {"a b", "c"},
		`--x="a b"`:                          {`--x="a`, `b"`},
		`'a "b" c' "open  end`:               {`a "b" c`, "open  end"},
		`"" a ''`:                            {"", "a", ""},
		`a\ b`:                               {`a\`, "b"},
		"$PWD '$PROJECT_DIR' -j$NTHREADS_":   {"/my slot", "/it's", "-j3_"},
		"$GPU_DEVICE_NUM $HOME ${threads}":   {"$GPU_DEVICE_NUM", "$HOME", "${threads}"},
		"$$PWD $$$NTHREADS $${x} $":          {"$/my slot", "$$3", "$${x}", "$"},
		"-i=boinc_resolve(a b),$NTHREADS":    {"-i=<a b>,3"},
		"boinc_resolve($PROJECT_DIR/f) x":    {"/it's/f", "x"},
		"boinc_resolve( a ) boinc_resolve()": {"a"},
		"a&b &amp;lt; &lt;&#65;&#x41;&#256;": {"a&b", "&lt;", "<A&#x41;&#256;"},
		"<![CDATA[ a<b &amp; ]]>":            {"a<b", "&amp;"},
		"<!-- -- -->a<!-- b -->":             {"a"},
		"caf\xe9 &#233; a&#0;b c":            {"caf\xe9", "\xe9", "a"},
		"a <!-- b --> c":                     {},
		"a < b":                              {},
	} {
		j := mustParseXML(t, xmlWithTask("<command_line>"+line+"</command_line>"))
		if got := ExpandAll(j.Steps[0].Command[1:], values); !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", line, got, want)
		}
	}
	if got, want := PassedArgument("$PWD ${slot} $boinc_resolve(a)").Expand(values), "$PWD ${slot} $<a>"; got != want {
		t.Errorf("passed argument: got %q, want %q", got, want)
	}
}

func TestXMLLongCommandLineIsWhole(t *testing.T) {
	j := mustParseXML(t, xmlWithTask("<command_line>"+strings.Repeat("word ", 5000)+"</command_line>"))
	if got := len(j.Steps[0].Command); got != 5001 || len(j.Warnings) != 1 {
		t.Errorf("%d words, warnings %q", got, j.Warnings)
	}
}

func TestXMLNumbers(t *testing.T) {
	for text, want := range map[string]float64{
		"": 0, " 2.5 ": 2.5, "+1e2": 100, "0x1.8": 1.5, "010": 10, "<![CDATA[4]]>": 4,
		"2x": 1, "1,5": 1, "1_0": 1, "0b11": 1, "-1": 1, "nan": 1, "inf": 1, "1e999": 1,
	} {
		if got := mustParseXML(t, xmlWithTask("<weight>"+text+"</weight>")).Steps[0].Weight; got != want {
			t.Errorf("weight %q: got %v, want %v", text, got, want)
		}
	}
	for text, want := range map[string]Priority{"0x2": 2, "05": 5, "010": 3, "": 3, "2.0": 1, "0b10": 1, "0o2": 1} {
		if got := mustParseXML(t, xmlWithTask("<priority>"+text+"</priority>")).Steps[0].Priority; got != want {
			t.Errorf("priority %q: got %v, want %v", text, got, want)
		}
	}
	for text, want := range map[string]bool{
		"1": true, "-2": true, "99999999999999999999": true, "True": true, "0": false, "false": false, "": false, "yes": false,
	} {
		if got := mustParseXML(t, xmlWithTask("<daemon>"+text+"</daemon>")).Steps[0].Daemon; got != want {
			t.Errorf("daemon %q: got %v, want %v", text, got, want)
		}
	}
}

func TestXMLWarnsOnceWithTheLine(t *testing.T) {
	for body, want := range map[string]string{
		"<comand_line>a</comand_line>":                     "did you mean <command_line>?",
		"<Weight>2</Weight>":                               "did you mean <weight>?",
		"<virtualmachine>x</virtualmachine>":               "VM wrapper",
		"<enable_graphics_support/>":                       "directly in <job_desc>",
		"stray":                                            `the text "stray"`,
		"</stray>":                                         "closes nothing",
		"<weight>2x</weight>":                              `"2x" is not a number`,
		"<weight/>":                                        "<weight/> is ignored",
		"<weight>1</weight>\n<weight>2</weight>":           "line 4 replaces it",
		`<weight unit="s">2</weight>`:                      "attributes",
		"<priority>9</priority>":                           "counts as 3",
		"<time_limit>5</time_limit>":                       "counts as a success",
		"<time_limit>-5</time_limit>":                      "<time_limit> is ignored",
		"<multi_process>true</multi_process>":              "BOINC's own parser ignores",
		"<multi_process></multi_process>":                  "write <multi_process/>",
		"<setenv>A=1</setenv>":                             "inherits only PATH",
		"<stdout_filename>$PWD/o</stdout_filename>":        "$PWD is not replaced",
		"<exec_dir>boinc_resolve(d)</exec_dir>":            "only in <command_line>",
		"<command_line>a < b</command_line>":               `bare "<"`,
		"<command_line>a<!-- -->b</command_line>":          "breaks its value in two",
		"<command_line>a > b</command_line>":               `gets ">" as it stands`,
		"<command_line>a *.txt</command_line>":             "no shell",
		"<command_line>${HOME}/a</command_line>":           "no shell",
		`<command_line>--x="a"</command_line>`:             "groups nothing",
		`<command_line>"a"b</command_line>`:                "starts another",
		`<command_line>"a b</command_line>`:                "never closed",
		`<command_line>a\ b</command_line>`:                "escapes nothing",
		"<command_line>&nbsp;a</command_line>":             "not decoded",
		"<command_line>$NTHREADS_MAX</command_line>":       "starts with the macro $NTHREADS",
		"<exec_dir>d$GPU_DEVICE_NUM</exec_dir>":            "the client's number",
		"<command_line>boinc_resolve($PWD)</command_line>": "no link is followed",
	} {
		got := mustParseXML(t, xmlWithTask(body)).Warnings
		if len(got) != 1 || !strings.HasPrefix(got[0], "job.xml:3: ") || !strings.Contains(got[0], want) {
			t.Errorf("%s: got %q, want one warning on line 3 with %q", body, got, want)
		}
	}
}

func TestXMLWarnsOfJobWideAndVariableTraps(t *testing.T) {
	const task = "<task><application>a</application></task>"
	for source, want := range map[string]string{
		xmlWithTask("<setenv>NTHREADS=20</setenv>"):               "3: the variable NTHREADS does not change the macro",
		xmlWithTask("<setenv>PATH=$PATH:/x</setenv>"):             `3: no shell reads <setenv>, so "$PATH"`,
		xmlWithTask("<setenv>A = 1</setenv>"):                     `3: the variable's name is "A "`,
		xmlWithTask(`<setenv>A="1"</setenv>`):                     "3: the quotes are part",
		xmlWithTask("<setenv>A</setenv>"):                         `3: <setenv> "A" sets nothing`,
		xmlWithTask("<setenv>A=1</setenv>\n<setenv>A=2</setenv>"): `4: "A" is already set on line 3`,
		xmlWithTask("<daemon/><weight>2</weight>"):                "3: a daemon has no weight",
		"<job_desc></job_desc>":                                   "1: the job has no <task>",
		"<job_desc><task/></job_desc>":                            "1: <task/> is ignored",
		"<job_desc></job_desc>\n" + task:                          "2: <task> and all else after",
		"<job_desc><weight>1</weight></job_desc>":                 "1: <weight> is ignored in <job_desc>; it belongs in a <task>",
		"<job_desc><zip_output></zip_output></job_desc>":          "1: <zip_output> is ignored",

		"<job_desc><zip_output><filename>out*.txt</filename></zip_output></job_desc>": `1: "out*.txt" is a regular expression`,
	} {
		got := mustParseXML(t, source).Warnings
		if !slices.ContainsFunc(got, func(w string) bool { return strings.HasPrefix(w, "job.xml:"+want) }) {
			t.Errorf("%s: got %q, want %q", source, got, want)
		}
	}
}

func TestXMLSoundJobHasNoWarnings(t *testing.T) {
	const line = `<command_line>-c "sort $HOME/* > out" -j $NTHREADS --to=boinc_resolve(out) a&b</command_line><multi_process />`
	if got := mustParseXML(t, xmlWithTask(line)).Warnings; len(got) != 0 {
		t.Errorf("got %q", got)
	}
}

func TestXMLWarningsAreBounded(t *testing.T) {
	var body strings.Builder
	for i := range 1000 {
		fmt.Fprintf(&body, "<%s%d/>\n", strings.Repeat("x", 500), i)
	}
	got := mustParseXML(t, xmlWithTask(body.String())).Warnings
	if size := len(strings.Join(got, "\n")); size > 8000 || got[len(got)-1] != "job.xml: 970 more warnings not shown" {
		t.Errorf("%d bytes, ending in %q", size, got[len(got)-1])
	}
	got = mustParseXML(t, xmlWithTask(strings.Repeat("<x/>", 5000))).Warnings
	if len(got) != 2 || got[1] != "job.xml: 3999 more warnings not shown" {
		t.Errorf("repeats on one line gave %q", got)
	}
}

func TestXMLErrors(t *testing.T) {
	for _, c := range []struct {
		source, want string
		unresolvable bool
	}{
		{" \n", "job.xml:1: the file is empty", false},
		{"\n<!DOCTYPE x><job_desc></job_desc>", "job.xml:2: found <!DOCTYPE> where <job_desc> must be", false},
		{"hello <job_desc></job_desc>", `job.xml:1: found the text "hello"`, false},
		{`<job_desc xmlns="a://b"></job_desc>`, `job.xml:1: a "/" in an attribute`, false},
		{"<job_desc>\n<task></task>", "job.xml:1: <job_desc> is never closed", false},
		{"<job_desc>\n<task></job_desc>", "job.xml:2: <task> is never closed", false},
		{"<job_desc>\n<!-- \n</job_desc>", `job.xml:2: "<!--" is never closed`, false},
		{"<job_desc>\n\x00</job_desc>", "job.xml:2: a NUL byte", false},
		{"<job_desc><zip_output>\n<filename>*.txt</filename></zip_output></job_desc>", `job.xml:2: "*.txt" is not a regular expression`, false},
		{"<job_desc>\n<task><aplication>a</aplication></task></job_desc>", "did you mean <application>?", true},
		{xmlWithTask("<command_line>boinc_resolve(a</command_line>"), `job.xml:3: the job cannot run: "boinc_resolve(" is never closed`, true},
	} {
		_, err := parseXML("job.xml", []byte(c.source))
		if err == nil || !strings.Contains(err.Error(), c.want) || errors.Is(err, ErrUnresolvable) != c.unresolvable {
			t.Errorf("%q: got %v, want %q (unresolvable: %v)", c.source, err, c.want, c.unresolvable)
		}
	}
}

func TestPatternsAreECMAScript(t *testing.T) {
	for _, c := range [][3]string{ // the pattern, a name that it matches and one that it does not
		{`out.txt`, "my_out_txt.1", "out"},
		{`^(?!tmp).*\.csv$`, "a.csv", "tmp.csv"},
		{`(\w)\1`, "foo", "bar"},
		{`^[[:digit:]]+$`, "12", "1a"},
		{`\d{2}\b`, "a12", "12a"},
	} {
		matches, err := CompilePattern(c[0])
		if err != nil {
			t.Fatal(err)
		}
		for name, want := range map[string]bool{c[1]: true, c[2]: false} {
			if got, err := matches(name); got != want || err != nil {
				t.Errorf("%s on %s: got %v, %v", c[0], name, got, err)
			}
		}
	}
}
