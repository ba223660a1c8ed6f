package page

import (
	"net/url"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"pgregory.net/rapid"

	"allot/internal/report"
	"allot/internal/testkit"
	"allot/internal/testkit/seeded"
	"allot/internal/timeline"
	"allot/internal/timeline/timelinetest"
)

// month is a GPU task that has met everything that a timeline can hold.
var month = sync.OnceValue(func() *timeline.Timeline {
	task := timelinetest.New()
	task.Run(5 * 24 * time.Hour)
	task.Restart(report.Waiting, 9*time.Hour)
	task.Workers, task.Grant = 26, 4.5
	task.Throttled(6*24*time.Hour, 2)
	task.Step, task.Celsius, task.LimitCelsius = "step 2 (refine)", 74, 80
	for range 6 {
		task.Restart(report.Quit, 20*time.Hour)
		task.Run(40 * time.Hour)
		task.Pause(12 * time.Hour)
	}
	task.Run(time.Hour)
	task.Now = timeline.Status{
		At: task.At, Name: "e00012a01-TRAIN_sweep_7-0-1-RND4412_0", SecondsLeft: new(2e6), FullCredit: 87500, Deadline: task.At.Add(time.Hour),
		AppConfig: "<app_config>\n  <app>\n    <name>agents</name>\n  </app>\n</app_config>\n", Reasons: []string{"a reason"},
		Report: report.Report{
			Allot: "1.0.0", App: "agents", Step: "refine", Confinement: "signals", CPUs: 4.5, CPUsUsed: 3.33, CPUsWanted: 5,
			WallSeconds: 1.5e6, HeldSeconds: 1e5, PeakMemory: 9.5e9, MemoryLimit: 14e9, Workers: 26, Starts: 8,
			FractionDone: task.Progress, Credit: 35000, GPU: &report.GPU{Name: "RTX 3070", Utilization: 0.37, Watts: 120, PeakMemory: 4e9, PeakCelsius: 71},
		},
	}
	return task.Timeline
})

func render(t testing.TB, record *timeline.Timeline, live bool) string {
	html, err := Render(record, live)
	testkit.Check(t, err)
	return string(html)
}

func TestAMonthFitsASmallPage(t *testing.T) {
	html := render(t, month(), true)
	if len(html) > 100_000 {
		t.Errorf("the page has %d bytes", len(html))
	}
	for _, want := range []string{
		"The last 10 min", "The whole task", "lowest to highest", "grant: 4.5", "limit: 14 GB", "GPU busy", "Workers",
		"step 1 (train)", "step 2 (refine)", "suspended", "waiting for memory", "restart", "23.1 days", "of 87500.00 when done",
		"miss its deadline", "held back 7% of the time. Raise its grant from 4.5 to 5 CPUs", "&lt;name&gt;agents",
	} {
		if !strings.Contains(html, want) {
			t.Errorf("the page lacks %q", want)
		}
	}
}

func TestThePageReloadsUntilTheTaskIsOver(t *testing.T) {
	for _, c := range []struct {
		end         report.Report
		live, again bool
		says        string
	}{
		{report.Report{}, true, true, ">Running<"},
		{report.Report{}, false, false, ">Running<"},
		{report.Report{EndReason: report.Quit}, true, true, "asked the task to quit"},
		{report.Report{EndReason: report.Done}, true, false, ">Done<"},
		{report.Report{EndReason: report.MemoryLimit, Error: "it used 9 GB"}, true, false, "it used 9 GB"},
		{report.Report{EndReason: "of a later version"}, false, false, "Ended: of a later version"},
	} {
		html := render(t, &timeline.Timeline{Now: timeline.Status{Report: c.end}}, c.live)
		if strings.Contains(html, `http-equiv="refresh"`) != c.again || !strings.Contains(html, c.says) {
			t.Errorf("%+v gave\n%s", c, html[strings.Index(html, "<body>"):])
		}
	}
}

func TestAnErrorDoesNotNameTheHomeFolder(t *testing.T) {
	home := filepath.FromSlash("/home/ada")
	t.Setenv("HOME", home)
	t.Setenv("USERPROFILE", home)
	end := report.Report{EndReason: report.Failed, Error: "cannot open " + filepath.Join(home, "model.bin")}
	if html := render(t, &timeline.Timeline{Now: timeline.Status{Report: end}}, false); strings.Contains(html, home) || !strings.Contains(html, "model.bin") {
		t.Error(html)
	}
}

func TestPathsFollowThePointsAndBreakAtAPause(t *testing.T) {
	at := func(cpus float64) timeline.Point { return timeline.Point{Running: 6, CPUs: timeline.Range{Mean: cpus}} }
	a := newAxis([]timeline.Point{at(1), at(1), at(0.5), {Paused: 1}, at(0.25)})
	cpus := func(p timeline.Point) float64 { return p.CPUs.Mean }
	if got, want := a.line(cpus), "M0 0V0H1920V100H2880M3040 150V150H4000"; got != want {
		t.Errorf("the line is %s, not %s", got, want)
	}
	if got, want := a.area(ground, cpus), "M0 200V0H1920V100H2880V200H0ZM3040 200V150H4000V200H3040Z"; got != want {
		t.Errorf("the area is %s, not %s", got, want)
	}
}

func TestProgressThatFellBackToNothingIsStillDrawn(t *testing.T) {
	points := []timeline.Point{{Running: 5, Progress: 0.8}, {Running: 5, Restarts: 1}}
	if html := render(t, &timeline.Timeline{History: points, Recent: points}, false); !strings.Contains(html, "Progress over time") {
		t.Error("the page has no chart of progress")
	}
}

func TestANightOffLeavesRoomForTheWork(t *testing.T) {
	a := newAxis([]timeline.Point{{End: 60, Running: 60}, {End: 36060, Stopped: 36000}, {End: 36120, Running: 60}})
	if gap := a.edges[2] - a.edges[1]; !a.shortened || gap > width/10 {
		t.Errorf("the gap is %d wide", gap)
	}
	if ticks, want := a.ticks(), clockTime(36120).Format("15:04"); ticks[len(ticks)-1] != want {
		t.Errorf("want the last tick at %s; got %v", want, ticks)
	}
}

func TestAnyStoredPointsCanBeDrawn(t *testing.T) {
	broken := regexp.MustCompile(`NaN|Inf\b|Zgotmpl|[MHV ]-\d+[MHVZ"]`)
	number := rapid.SampledFrom([]float64{0, 0, 0.001, 1, 7.5, 1e12})
	seeded.Check(t, func(r *rapid.T) {
		n := func() float64 { return number.Draw(r, "number") }
		spread := func() timeline.Range { return timeline.Range{Low: n(), Mean: n(), High: n()} }
		record := &timeline.Timeline{Now: timeline.Status{Report: report.Report{GPU: &report.GPU{}, FractionDone: n()}}}
		for range rapid.IntRange(0, 5).Draw(r, "points") {
			record.Recent = append(record.Recent, timeline.Point{
				End: n(), Running: n(), Paused: n(), Waiting: n(), Stopped: n(), Held: n(), CPUs: spread(), MemoryMB: spread(), GPU: spread(),
				Grant: n(), LimitMB: n(), Workers: n(), Progress: n(), Restarts: n(), Step: "s",
			})
		}
		record.History = record.Recent
		if found := broken.FindString(render(t, record, false)); found != "" {
			r.Fatalf("the page holds %s", found)
		}
	})
}

func TestTheAddressSurvivesTheClient(t *testing.T) {
	for _, dir := range []string{"/var/lib/boinc/slots/0", "/R&D <x>/50% #1?/données 日本/'a\"", "/a&amp;b", "C:/Program Data/slots/1"} {
		address, err := URL(dir)
		testkit.Check(t, err)
		parsed, err := url.Parse(address)
		testkit.Check(t, err)
		if !regexp.MustCompile(`^file:///[\w/%.:;]+$`).MatchString(address) || !strings.HasSuffix(parsed.Path, dir+"/"+File) {
			t.Errorf("%s became %s", dir, address)
		}
	}
	if address, err := URL("/" + strings.Repeat("é", 40)); err == nil {
		t.Errorf("the client would cut %s", address)
	}
}

func BenchmarkRenderAMonth(b *testing.B) {
	record := month()
	for b.Loop() {
		b.ReportMetric(float64(len(render(b, record, true))), "bytes")
	}
}

func BenchmarkEncodeAMonth(b *testing.B) {
	record := month()
	for b.Loop() {
		data, err := record.Encode()
		testkit.Check(b, err)
		b.ReportMetric(float64(len(data)), "bytes")
	}
}

// hotTask warms up to its limit, and is then paused for a third of its time.
func hotTask() *timeline.Timeline {
	task := timelinetest.New()
	task.LimitCelsius = 75
	for second := range 300 {
		if task.Celsius = min(45+float64(second)/2, 75+float64(second%3)); task.Celsius >= 75 {
			task.Held, task.Cooling = task.Held+time.Second/3, task.Cooling+time.Second/3
		}
		task.Run(time.Second)
	}
	task.Now = timeline.Status{At: task.At, Celsius: 76, Report: report.Report{
		CPUs: 5, WallSeconds: 300, HeldSeconds: 80, Temperature: &report.Temperature{LimitCelsius: 75, PeakCelsius: 77, CoolingSeconds: 80},
	}}
	return task.Timeline
}

func TestThePageShowsTheTemperatureOnlyUnderALimit(t *testing.T) {
	html := render(t, hotTask(), true)
	for _, want := range []string{
		"limit: 75 °C", "cooling<", "<span>80 °C</span><span>60 °C</span><span>40 °C</span>",
		"76 °C now; 77 °C at most; the limit is 75 °C; paused for 80.0 s to cool",
	} {
		if !strings.Contains(html, want) {
			t.Errorf("the page lacks %q", want)
		}
	}
	if strings.Contains(strings.ToLower(html), "held back") {
		t.Error("the page blames the grant")
	}
	plain := timelinetest.New()
	plain.Run(time.Minute)
	if html := render(t, plain.Timeline, true); strings.Contains(html, "Temperature") {
		t.Error("the page of a task with no limit speaks of its temperature")
	}
}
