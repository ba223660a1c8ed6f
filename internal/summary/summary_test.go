package summary

import (
	"encoding/json"
	"fmt"
	"html"
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"allot/internal/report"
	"allot/internal/testkit/seeded"
)

func done(cpus, hours, credit float64) report.Report {
	return report.Report{
		Version: 1, EndReason: report.Done, CPUs: cpus, CPUSeconds: cpus * hours * 1800, WallSeconds: hours * 3600,
		Credit: credit, PeakMemory: uint64(cpus * 1e9), MemoryLimit: 8.5e9,
	}
}

func stored(message, stderr string) string {
	if message != "" {
		message = "<message>\n" + message + "</message>\n"
	}
	return "<core_client_version>7.20.5</core_client_version>\n<![CDATA[\n" + message + "<stderr_txt>\n" + stderr + "\n</stderr_txt>\n]]>\n"
}

func TestEveryFormGivesTheSameReport(t *testing.T) {
	want := done(2, 1, 10)
	want.Task = `a <b> &amp; "é" \n ` + report.LinePrefix + `{"version":1}`
	earlier := report.Report{Version: 1, EndReason: report.Quit}
	log := earlier.Line() + "\n<message>the app's own</message>\n50%" + want.Line() + "\n"
	text := stored("", log)
	whole, _ := json.MarshalIndent(want, "", " ")
	purged := "<result_archive>\n<name>r</name>\n<stderr_out>" + strings.NewReplacer("&", "&amp;", "<", "&lt;", "\n", "&#10;").Replace(text) + "</stderr_out>\n</result_archive>\n"
	row := "r\t" + strings.NewReplacer(`\`, `\\`, "\n", `\n`).Replace("\n"+text) + "\n"
	for form, c := range map[string]struct {
		text  string
		count int
	}{
		"stderr.txt": {log, 1}, "stored": {text, 1}, "report": {string(whole), 1}, "web page": {html.EscapeString(text), 1},
		"joined": {text + text, 2}, "archive": {"<archive>\n" + purged + purged + "</archive>", 2},
		"rows": {row + "empty\t\n" + row, 3}, "saved on Windows": {"\ufeff" + strings.ReplaceAll(text, "\n", "\r\n"), 1},
	} {
		results, _, err := Collect([]string{"-"}, strings.NewReader(c.text))
		if err != nil || len(results) != c.count {
			t.Errorf("%s: got %+v, %v", form, results, err)
			continue
		}
		for _, r := range results {
			if r.Source != "empty" && (!r.succeeded() || !reflect.DeepEqual(*r.Report, want)) {
				t.Errorf("%s: got %+v with %+v", form, r, r.Report)
			}
		}
	}
}

func TestFailuresAreGroupedByCause(t *testing.T) {
	crash := func(worker, code int, output string) string {
		r := report.Report{Version: 1, EndReason: report.Failed, Step: "s", Error: fmt.Sprintf("worker %d failed: app exited with code %d", worker, code)}
		return stored("process exited with code 195", "10:00:00 allot: error: | "+output+"\n"+r.Line())
	}
	aborted := report.Report{Version: 1, EndReason: report.Aborted}.Line()
	var results []Result
	for _, text := range []string{
		crash(1, 1, "no caf&#195;&#169; in /a"), crash(7, 1, "no caf&#195;&#169; in /b"), crash(2, 1, "no caf&#195;&#169; in /c"),
		stored("exceeded elapsed time limit 10.5", aborted), stored("exceeded elapsed time limit 99.1", aborted),
		crash(1, 2, "other"), stored("", done(1, 1, 1).Line()) + "<message>\nupload failure: x</message>",
		"", done(1, 1, 1).Line() + "\n" + aborted[:30], `allot_report: {"version":2}`,
	} {
		results = append(results, parseStderr("f", text))
	}
	s, got := Make(results), ""
	for _, f := range s.Failures {
		got += fmt.Sprintf("%d %s %s\n", f.Count, f.Cause, f.Example)
	}
	const want = "3 failed worker 1 failed: app exited with code 1: no café in /a\n2 client_error exceeded elapsed time limit 10.5\n" +
		"1 failed worker 1 failed: app exited with code 2: other\n1 client_error upload failure: x\n1 no_report \n1 damaged_report \n1 newer_report \n"
	if got != want || s.Done != 0 || s.Failed != 7 || s.NoReport != 3 || !strings.HasPrefix(s.Findings[0], "2 tasks ran past the client's time limit") {
		t.Errorf("got %+v\n%s", s, got)
	}
}

func TestAWideGrantIsNoOutlierButForgottenCreditIs(t *testing.T) {
	var results []Result
	add := func(r report.Report) { results = append(results, Result{Source: fmt.Sprint(len(results)), Report: &r}) }
	for range 7 {
		add(done(1, 8, 800))
	}
	for range 5 {
		add(done(8, 1, 800))
	}
	add(done(1, 0.08, 800))
	s := Make(results)
	if len(s.Outliers) != 1 || s.Outliers[0].Source != "12" || s.Outliers[0].Ratio != 100 || s.CreditPerHour != (Spread{13, 100, 100, 10000}) {
		t.Errorf("outliers %+v, rates %+v", s.Outliers, s.CreditPerHour)
	}
	if s.CPUSeconds*2 != s.GrantedCPUSeconds || s.Grants[1] != (Grant{CPUs: 8, Tasks: 5, Used: 4, Memory: 8e9, CreditPerHour: 800}) || s.NearMemoryLimit != 5 {
		t.Errorf("got %+v", s)
	}
}

func summarize(reports ...report.Report) Summary {
	var results []Result
	for i, r := range reports {
		results = append(results, Result{Source: fmt.Sprint(i), Report: &r})
	}
	return Make(results)
}

func TestASmallBatchOfMixedGrantsHasOnlyTrueOutliers(t *testing.T) {
	s := summarize(done(1, 16, 800), done(4, 4, 800), done(4, 4, 800), done(16, 1, 800), done(2, 1600, 800), done(8, 0.02, 800))
	if len(s.Outliers) != 2 || s.Outliers[0].Source != "4" || s.Outliers[1].Source != "5" {
		t.Errorf("got %+v", s.Outliers)
	}
}

func TestOnlyFinishedTasksShowThatAGrantIsTooWide(t *testing.T) {
	idle := done(5, 1, 1)
	idle.CPUSeconds = 3600
	crashed := idle
	crashed.EndReason = report.Failed
	if got := strings.Join(summarize(crashed, crashed).Findings, "\n"); strings.Contains(got, "declare less cpu") {
		t.Errorf("crashes gave %q", got)
	}
	if got := strings.Join(summarize(crashed, idle).Findings, "\n"); !strings.Contains(got, "1 task with a grant of 5 used 1.00 CPUs") {
		t.Errorf("a finished task gave %q", got)
	}
}

func TestNoHostCanSpoilTheSummary(t *testing.T) {
	figure := rapid.SampledFrom([]float64{0, 5e-324, 1e-9, 1, 3600, 1e18, 1e308, -1})
	seeded.Check(t, func(t *rapid.T) {
		var results []Result
		for range rapid.IntRange(1, 6).Draw(t, "results") {
			r := done(1, 1, 1)
			for _, f := range []*float64{&r.CPUs, &r.MeanCPUs, &r.CPUSeconds, &r.WallSeconds, &r.Credit} {
				*f = figure.Draw(t, "figure")
			}
			results = append(results, parseStderr("f", r.Line()))
		}
		s := Make(results)
		if _, err := json.Marshal(s); err != nil || s.Done+s.Failed+s.NoReport != len(results) {
			t.Fatalf("%+v: %v", s, err)
		}
	})
}

func TestAGrantThatChangedCountsByItsAverage(t *testing.T) {
	lowered := done(2, 1, 10)
	lowered.CPUs, lowered.MeanCPUs = 0.5, 2
	if s := Make([]Result{{Report: &lowered}}); s.GrantedCPUSeconds != 2*3600 {
		t.Errorf("%g CPU seconds were granted", s.GrantedCPUSeconds)
	}
}
