package job

import (
	"reflect"
	"regexp"
	"strings"
	"testing"

	"allot/internal/testkit/fuzzing"
)

func FuzzJobTOML(f *testing.F) {
	fuzzing.SeedFiles(f, "testdata/*.toml", "../../configs/jobs/*.toml")
	f.Add("[params]\nn = 4\nt = '1h'\n[[step]]\ncommand = ['${file:a}', '$${x}${$}${param:n}']\ntime_limit = '${param:t}'\nmemory = '${param:n}GB'\n")
	f.Fuzz(func(t *testing.T, text string) {
		var j *Job
		var err error
		fuzzing.Proportionate(t, text, func() { j, err = ParseTOML("job.toml", []byte(text), nil) })
		if err != nil {
			fuzzing.Located(t, err.Error(), "job.toml", text)
			return
		}
		checkRunnable(t, j, text)
		if !strings.HasPrefix(text, "\xff\xfe") && !strings.HasPrefix(text, "\xfe\xff") {
			again, err := ParseTOML("job.toml", []byte(strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\n", "\r\n")+"\r\n# end"), nil)
			if err != nil || again.Digest != j.Digest {
				t.Fatalf("with Windows line endings and a comment it is another job: %v", err)
			}
		}
	})
}

// checkRunnable holds a job to what the planner and the scheduler take for granted.
func checkRunnable(t *testing.T, j *Job, source string) {
	for _, warning := range j.Warnings {
		fuzzing.Located(t, warning, j.File, source)
	}
	same := func(name string) string { return name }
	values := &Values{Params: j.Params, File: same, Dir: same}
	for _, s := range j.Steps {
		sound := s.Name != "" && s.Weight >= 0 && s.CPU >= 0 && s.TimeLimit >= 0 && s.StallTimeout >= 0 && (!s.IsQueue() || s.HasPool())
		if w := s.Workers; w != nil {
			sound = sound && w.Min >= 0 && w.Fewest() <= w.Max && w.Max >= 1 && w.Max <= MaxWorkers && w.Units <= MaxUnits && (w.Units > 0 || w.Inputs != "" || !s.IsQueue()) &&
				w.MaxFailed >= 0 && w.MaxFailed <= MaxInputs
		}
		if !sound || strings.Contains(strings.Join(ExpandAll(s.Command, values), ""), "\x00") {
			t.Fatalf("got %+v, %+v", s, s.Workers)
		}
	}
	for _, u := range j.Unpacks {
		if strings.HasPrefix(u.Into, "/") || strings.Contains("/"+u.Into+"/", "/../") {
			t.Fatalf("%q is outside the slot", u.Into)
		}
	}
}

func FuzzSetParameter(f *testing.F) {
	for _, text := range []string{"2.5e7", "010", "1_000", "TRUE", "9007199254740993", "1e-999", "${cpus}"} {
		f.Add(text)
	}
	const source = "params = {whole = 1, real = 1.0, flag = true, text = ''}\n" + oneStep
	f.Fuzz(func(t *testing.T, text string) {
		for _, name := range []string{"whole", "real", "flag", "text"} {
			j, err := ParseTOML("job.toml", []byte(source), map[string]string{name: text})
			if err != nil {
				fuzzing.Readable(t, err.Error(), text)
				continue
			}
			got := Text("${param:" + name + "}").Expand(&Values{Params: j.Params})
			if name == "text" && got != text {
				t.Fatalf("the text became %q", got)
			}
			if again := mustParseTOML(t, source, map[string]string{name: got}); again.Digest != j.Digest {
				t.Fatalf("%s became %q, and that became %q", name, got, again.Params[name])
			}
		}
	})
}

func FuzzLiteral(f *testing.F) {
	f.Add("$${a}$", "{b}${")
	f.Fuzz(func(t *testing.T, before, after string) {
		if got := (Literal(before) + "${slot}" + Literal(after)).Expand(&Values{Slot: "${cpus}"}); got != before+"${cpus}"+after {
			t.Fatalf("got %q", got)
		}
	})
}

func seedXML(f *testing.F) {
	f.Add(everyXMLTag)
	f.Add(xmlWithTask(`<command_line><![CDATA[a "b c"d 'e $PWD boinc_resolve($NTHREADS) >f]]></command_line><setenv>A=&#36;{B}&x;</setenv>`))
	f.Add("\ufeff<job_desc>\r<task a='/'><Weight>0x1p2</weight><daemon>true</task><!-- a --></job_desc>b")
}

func FuzzJobXML(f *testing.F) {
	seedXML(f)
	f.Fuzz(func(t *testing.T, text string) {
		var j *Job
		var err error
		fuzzing.Proportionate(t, text, func() { j, err = parseXML("job.xml", []byte(text)) })
		if err != nil {
			fuzzing.Located(t, err.Error(), "job.xml", text)
			return
		}
		checkRunnable(t, j, text)
	})
}

func FuzzConvert(f *testing.F) {
	seedXML(f)
	f.Fuzz(func(t *testing.T, text string) {
		original, err := parseXML("job.xml", []byte(text))
		if err != nil {
			return
		}
		source, err := original.TOML()
		if err != nil {
			if !strings.Contains(err.Error(), "is not UTF-8") && !strings.Contains(err.Error(), "limit") && !strings.Contains(err.Error(), "longer than") {
				t.Fatal(err)
			}
			return
		}
		if got, want := meaning(mustParseTOML(t, source, nil)), meaning(original); !reflect.DeepEqual(got, want) {
			t.Fatalf("%s\n got %+v %+v\nwant %+v %+v", source, got, got.Zip, want, want.Zip)
		}
	})
}

// Linux gets the words and Windows the line. Neither may lose or invent a character.
func FuzzCommandLine(f *testing.F) {
	f.Add(`a "b c"d 'e $PWD/f' boinc_resolve(g h) $${i} x>y&&z "`)
	f.Fuzz(func(t *testing.T, line string) {
		r := &xmlReader{job: New("job.xml", XML)}
		words, pieces := r.arguments(xmlValue[string]{line, 1})
		if strings.Contains(line, "\x00") { // it ends the file
			return
		}
		values := &Values{Slot: "$PWD", ProjectDir: "$PROJECT_DIR", BoincGPU: -1, File: func(name string) string { return name }}
		unsplit := strings.Join(ExpandAll(pieces, values), "")
		if !strings.Contains(line, "boinc_resolve(") && unsplit != strings.ReplaceAll(line, "$NTHREADS", "0") {
			t.Fatalf("the line became %q", unsplit)
		}
		bare := strings.NewReplacer(" ", "", "\t", "", "\n", "", "\v", "", "\f", "", "\r", "", `"`, "", "'", "").Replace
		if got := ExpandAll(words, values); bare(strings.Join(got, "")) != bare(unsplit) {
			t.Fatalf("%q became %q", unsplit, got)
		}
	})
}

func FuzzPatterns(f *testing.F) {
	f.Add(`^(?!a)[[:digit:]]{2,}\.(csv|\1)$`)
	f.Add(`(?P<done>\d+) of (?P<total>\pN{1,9})`)
	f.Fuzz(func(t *testing.T, pattern string) {
		fuzzing.Proportionate(t, pattern, func() {
			if _, err := CompilePattern(pattern); err != nil {
				fuzzing.Readable(t, err.Error(), pattern)
			}
		})
		// The wrapper compiles a progress pattern with no way to fail.
		if j, err := ParseTOML("job.toml", []byte(oneStep+"progress_pattern = '''"+pattern+"'''"), nil); err == nil && j.Steps[0].ProgressPattern != "" {
			if compiled := regexp.MustCompile(j.Steps[0].ProgressPattern); compiled.SubexpIndex("done") < 0 {
				t.Fatalf("%s has lost its group", compiled)
			}
		}
	})
}
