package summary

import (
	"encoding/json"
	"html"
	"strings"
	"testing"

	"allot/internal/report"
	"allot/internal/testkit/fuzzing"
)

func FuzzResults(f *testing.F) {
	failed := report.Report{Version: 1, EndReason: report.Failed, Error: "exit status 3", WallSeconds: 1, CPUs: 1}
	one := stored("", done(2, 1, 10).Line())
	f.Add(one + stored("", done(2, 1, 900).Line()) + stored("time limit", "09:00:00 allot: | caf&#195;&#169;\n"+failed.Line()))
	f.Add("<result_archive><name>r</name><stderr_out>" + html.EscapeString(one) + "</stderr_out></result_archive>")
	f.Add("name\tstderr_out\nr\t" + strings.ReplaceAll(one, "\n", `\n`) + "\n")
	f.Add(`{"version":1,"end_reason":"done","wall_seconds":0.001,"cpus":1e-300,"credit":1e18,"peak_memory_bytes":18446744073709551615}`)
	f.Add(asRows(true, allColumns...))
	f.Add(asRows(false, "name", "outcome", "exit_status", "stderr_out"))
	f.Add("a\t2\t0\t0\t\nb\t4\t0\t0\tNULL\n")
	f.Add(asArchive())
	f.Add(gzipped(asArchive()))
	f.Add(zipped(asArchive()))
	f.Fuzz(func(t *testing.T, text string) {
		var s Summary
		fuzzing.Proportionate(t, text, func() {
			results, _, err := Collect([]string{"-"}, strings.NewReader(text))
			if err != nil {
				fuzzing.Readable(t, err.Error(), text)
			}
			s = Make(results)
		})
		grouped := 0
		for _, failure := range s.Failures {
			grouped += failure.Count
		}
		if s.Done+s.Failed+s.NoReport+s.Unsent+s.InProgress+s.Pending != s.Results || grouped != s.Failed+s.NoReport {
			t.Fatalf("a result is lost or counted twice in %+v", s)
		}
		if _, err := json.Marshal(s); err != nil { // for a number that is not finite
			t.Fatal(err)
		}
	})
}
