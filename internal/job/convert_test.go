package job

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"allot/internal/testkit/seeded"
)

// meaning returns j without what depends on how it was written.
func meaning(j *Job) Job {
	m := *j
	m.File, m.Format, m.Digest, m.Warnings = "", 0, "", nil
	if j.Format == XML {
		m.GPUFence = FenceOff
	}
	for i := range m.Steps {
		m.Steps[i].Line, m.Steps[i].CommandLine = 0, nil
		m.Steps[i].TimeLimit = m.Steps[i].TimeLimit.Round(time.Microsecond) // job.toml's pass through a float
		slices.SortFunc(m.Steps[i].Env, func(a, b Variable) int { return strings.Compare(a.Name, b.Name) })
	}
	for i := range m.Unpacks {
		m.Unpacks[i].Line = 0
	}
	if m.Zip != nil {
		m.Zip.Line = 0
	}
	return m
}

func joined(pieces *rapid.Generator[string], fewest, most int) *rapid.Generator[string] {
	return rapid.Map(rapid.SliceOfN(pieces, fewest, most), func(s []string) string { return strings.Join(s, "") })
}

func anyOf(choices ...string) *rapid.Generator[string] { return rapid.SampledFrom(choices) }

func inTag(names, body *rapid.Generator[string]) *rapid.Generator[string] {
	return rapid.Custom(func(t *rapid.T) string {
		return fmt.Sprintf("<%s>%s</%[1]s>\n", names.Draw(t, "tag"), body.Draw(t, "body"))
	})
}

func xmlJobs() *rapid.Generator[string] {
	value := joined(anyOf("a", "é", "😀", " ", "\n", "\t", "&#1;", "&#127;", "&#xD;", `"`, "'", `\`, "/", "=", ".", "#", "$", "{", "}", "${",
		"${slot}", "$NTHREADS", "$PWD", "$PROJECT_DIR", "$GPU_DEVICE_NUM", "&lt;", "&", "boinc_resolve(a $)", "boinc_resolve(${x})"), 0, 6)
	name := rapid.Map(value, func(s string) string { return "a" + s })
	number := rapid.OneOf(anyOf("", "0", "3", "0.0001", "-1", "1e300"), rapid.Map(rapid.Float64Range(0, 1e7), func(f float64) string { return fmt.Sprint(f) }))
	tags := joined(rapid.OneOf(
		inTag(anyOf("command_line", "exec_dir", "stdin_filename", "stdout_filename", "stderr_filename",
			"checkpoint_filename", "fraction_done_filename", "setenv"), value),
		inTag(anyOf("setenv"), rapid.Custom(func(t *rapid.T) string { return name.Draw(t, "name") + "=" + value.Draw(t, "value") })),
		inTag(anyOf("application"), name),
		inTag(anyOf("weight", "time_limit", "priority"), number),
		anyOf("<daemon/>", "<append_cmdline_args/>", "<forward_slashes/>", "<multi_process/>", "<priority>5</priority>"),
	), 0, 8)
	return inTag(anyOf("job_desc"), joined(rapid.OneOf(
		inTag(anyOf("task"), rapid.Map(tags, func(s string) string { return "<application>app</application>" + s })),
		inTag(anyOf("unzip_input"), joined(inTag(anyOf("zipfilename"), value), 0, 2)),
		inTag(anyOf("zip_output"), joined(rapid.OneOf(
			inTag(anyOf("zipfilename"), value), inTag(anyOf("filename"), anyOf("", `\.csv$`, `^(?!')"`, "a{2}"))), 0, 4)),
		anyOf("<enable_graphics_support/>"),
	), 0, 5))
}

func TestConvertedJobMeansTheSame(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		original, err := parseXML("job.xml", []byte(xmlJobs().Draw(t, "job.xml")))
		if err != nil {
			t.Fatal(err)
		}
		text, err := original.TOML()
		if err != nil {
			t.Fatal(err)
		}
		converted, err := ParseTOML("job.toml", []byte(text), nil)
		if err != nil {
			t.Fatal(err)
		}
		if got, want := meaning(converted), meaning(original); !reflect.DeepEqual(got, want) {
			t.Fatalf("%s\n got %+v %+v\nwant %+v %+v", text, got, got.Zip, want, want.Zip)
		}
	})
}

// Damage anywhere gives a job or an error with a line, and every message stays one short line.
func TestDamagedXMLGivesAJobOrALine(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		source := everyXMLTag
		for range rapid.IntRange(1, 5).Draw(t, "edits") {
			at := rapid.IntRange(0, len(source)).Draw(t, "at")
			end := min(len(source), at+rapid.IntRange(0, 12).Draw(t, "cut"))
			source = source[:at] + anyOf("", "<", ">", "/", "<>", "</>", "&#", "&;", "<!--", "<![CDATA[", "]]>", "\x00", "\xff", "\n", "(").Draw(t, "put") + source[end:]
		}
		j, err := parseXML("job.xml", []byte(source))
		messages := []string{fmt.Sprint(err)}
		if err == nil {
			messages = j.Warnings
		}
		for _, message := range messages {
			var line int
			_, err := fmt.Sscanf(message, "job.xml:%d: ", &line)
			if err != nil || line > 1+strings.Count(source, "\n") || strings.Contains(message, "\n") || strings.Contains(message, "%!") || len(message) > 500 {
				t.Fatalf("the message is %q", message)
			}
		}
	})
}

func TestConvertRefusesWhatTOMLCannotHold(t *testing.T) {
	_, err := mustParseXML(t, xmlWithTask("<command_line>caf\xe9</command_line>")).TOML()
	if want := `job.xml:2: "caf\xe9" is not UTF-8`; err == nil || !strings.HasPrefix(err.Error(), want) {
		t.Errorf("got %v, want %s", err, want)
	}
	tooMany := strings.Repeat("<task><application>a</application></task>", MaxSteps+1)
	if _, err = mustParseXML(t, "<job_desc>"+tooMany+"</job_desc>").TOML(); err == nil {
		t.Errorf("converted more than %d steps", MaxSteps)
	}
}
