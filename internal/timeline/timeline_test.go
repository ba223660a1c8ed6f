package timeline_test

import (
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"allot/internal/report"
	"allot/internal/testkit"
	"allot/internal/testkit/seeded"
	"allot/internal/timeline"
	"allot/internal/timeline/timelinetest"
)

func near(a, b float64) bool { return math.Abs(a-b) <= 0.002+1e-6*math.Abs(b) }

func store(t testing.TB, data string) string {
	path := filepath.Join(t.TempDir(), timeline.File)
	testkit.Check(t, os.WriteFile(path, []byte(data), 0o666))
	return path
}

func reload(t testing.TB, task *timelinetest.Task) (size int) {
	data, err := task.Encode()
	testkit.Check(t, err)
	task.Timeline, err = timeline.Load(store(t, string(data)))
	testkit.Check(t, err)
	return len(data)
}

func TestAMonthStaysSmallAndKeepsItsPhases(t *testing.T) {
	testkit.Heavy(t, "a month of points is slow with -race")
	task := timelinetest.New()
	for day := range 30 {
		task.Run(10 * time.Hour)
		task.Pause(2 * time.Hour)
		task.Throttled(10*time.Hour, 2)
		if size := reload(t, task); size > 120_000 {
			t.Fatalf("the file has %d bytes on day %d", size, day+1)
		}
		task.Restart(report.Quit, 2*time.Hour)
	}
	total := timeline.Total(task.History)
	if !near(total.Running, 30*15*3600) || !near(total.Paused, 30*7*3600) || !near(total.Stopped, 30*2*3600) || total.Restarts != 29 {
		t.Errorf("the month adds up to %+v", total)
	}
	if len(task.History) < 100 {
		t.Errorf("only %d points are left", len(task.History))
	}
	for _, p := range task.History {
		if p.Running >= 60 && (p.CPUs.Low != timelinetest.LearnCPUs || p.CPUs.High != timelinetest.CollectCPUs || p.GPU.High != 0.9) {
			t.Fatalf("a merged point has lost the phases: %+v", p)
		}
	}
	changes, last := 0, 0.0
	for _, p := range task.Recent {
		if p.Running > 0 && p.CPUs.Mean != last {
			changes, last = changes+1, p.CPUs.Mean
		}
		if p.Running > 1 || p.CPUs.Low != p.CPUs.High {
			t.Fatalf("a recent point is merged: %+v", p)
		}
	}
	if changes < 10 { // ten minutes at half speed are five rounds
		t.Errorf("the recent points show %d phases", changes)
	}
}

func TestALongPauseDoesNotPushOutTheRecentPoints(t *testing.T) {
	task := timelinetest.New()
	task.Run(time.Minute)
	task.Pause(24 * time.Hour)
	if len(task.Recent) != 61 || len(task.History) != 61 {
		t.Errorf("want 61 points; got %d recent and %d in all", len(task.Recent), len(task.History))
	}
}

func TestWaitsCountInARunAndBetweenRuns(t *testing.T) {
	task := timelinetest.New()
	task.Waiting = true
	task.Pause(3 * time.Second)
	task.Restart(report.Waiting, 20*time.Second)
	task.Pause(2 * time.Second)
	task.Waiting = false
	task.Pause(time.Second)
	task.Run(4 * time.Second)
	if total := timeline.Total(task.History); total.Waiting != 26 || total.Running != 4 || total.Seconds() != 30 || total.Restarts != 0 {
		t.Errorf("got %+v", total)
	}
}

func TestASliverOfRunningMakesNoSpike(t *testing.T) {
	task := timelinetest.New()
	task.Run(5 * time.Second)
	task.At, task.Running, task.CPU = task.At.Add(time.Second), task.Running+time.Millisecond, task.CPU+50*time.Millisecond
	task.Add(task.Sample)
	if high := timeline.Total(task.History).CPUs.High; high != timelinetest.CollectCPUs {
		t.Errorf("the peak is %g CPUs", high)
	}
}

func TestAClockThatIsSetBackLosesNothing(t *testing.T) {
	task := timelinetest.New()
	task.Run(time.Minute)
	task.Restart(report.Quit, -time.Hour)
	task.Run(time.Minute)
	reload(t, task)
	if total := timeline.Total(task.History); total.Seconds() != 120 || total.Restarts != 1 {
		t.Errorf("got %+v", total)
	}
}

func TestMergingKeepsTotalsAndExtremes(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		task := timelinetest.New()
		began, cpu, low, high := task.At, 0.0, math.Inf(1), 0.0
		for range rapid.IntRange(1, 12).Draw(t, "stretches") {
			cpus, seconds := rapid.Float64Range(0, 64).Draw(t, "cpus"), rapid.IntRange(1, 900).Draw(t, "seconds")
			for range seconds {
				task.At, task.Running, task.CPU = task.At.Add(time.Second), task.Running+time.Second, task.CPU+time.Duration(cpus*1e9)
				task.Add(task.Sample)
			}
			cpu, low, high = cpu+cpus*float64(seconds), min(low, cpus), max(high, cpus)
			if gap := time.Duration(rapid.IntRange(0, 2000).Draw(t, "gap")) * time.Second; rapid.Bool().Draw(t, "quits") {
				task.Restart(report.Quit, gap)
			} else {
				task.Pause(gap)
			}
		}
		total := timeline.Total(task.History)
		if !near(total.Seconds(), task.At.Sub(began).Seconds()) || !near(total.CPUs.Mean*total.Running, cpu) ||
			!near(total.CPUs.Low, low) || !near(total.CPUs.High, high) || len(task.History) > 400 || len(task.Recent) > 600 {
			t.Fatalf("want %g CPU seconds at %g to %g CPUs; %d points give %+v", cpu, low, high, len(task.History), total)
		}
	})
}

const version1 = `{"version":1,"job":"j","now":{"at":"2026-03-01T09:00:02Z","name":"n"},"span_seconds":1.2,"steps":["a"],
"history":[[0,1772355602,1,2,3,4,0.5,5,6,7,8,9,10,0.1,0.2,0.3,11,12,13,0.4,1]],"recent":[]}`

func TestVersion1ReadsHoweverItWasSaved(t *testing.T) {
	want := timeline.Point{
		End: 1772355602, Running: 1, Paused: 2, Waiting: 3, Stopped: 4, Held: 0.5,
		CPUs: timeline.Range{Low: 5, Mean: 6, High: 7}, MemoryMB: timeline.Range{Low: 8, Mean: 9, High: 10},
		GPU: timeline.Range{Low: 0.1, Mean: 0.2, High: 0.3}, Grant: 11, LimitMB: 12, Workers: 13, Progress: 0.4, Step: "a", Restarts: 1,
	}
	for _, text := range []string{
		version1, "\ufeff" + strings.ReplaceAll(version1, "\n", "\r\n"), strings.Replace(version1, ",1]]", ",1,0,0,0,0,0,99]],\"later\":1", 1),
	} {
		if got, err := timeline.Load(store(t, text)); err != nil || len(got.History) != 1 || got.History[0] != want {
			t.Errorf("%q gave %+v, %v", text, got, err)
		}
	}
}

func TestABadFileIsRefusedWithItsCause(t *testing.T) {
	for _, c := range []struct{ old, new, want string }{
		{`"version":1`, `"version":2,"history":"new"`, "a newer Allot"},
		{`"version":1,`, ``, "no version"},
		{version1, ``, "damaged"},
		{`"recent":[]}`, ``, "damaged"},
		{`[0,1772355602`, `[1,1772355602`, "damaged"},
		{`,0.4,1]`, `]`, "damaged"},
		{`,11,`, `,-11,`, "damaged"},
		{`,11,`, `,1e300,`, "damaged"},
		{`"recent":[]`, `"recent":[null]`, "damaged"},
		{`"j"`, `"` + strings.Repeat("j", 5e6) + `"`, "4 MB"},
	} {
		if _, err := timeline.Load(store(t, strings.Replace(version1, c.old, c.new, 1))); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("with %.40q for %.40q, want %q; got %v", c.new, c.old, c.want, err)
		}
	}
}

func TestASlowStartUpUsesNoCPU(t *testing.T) {
	var record timeline.Timeline
	began := time.Unix(1e9, 0)
	record.Begin(began)
	record.Add(timeline.Sample{At: began.Add(4 * time.Second), Running: time.Second, CPU: time.Second, Step: "a"})
	if total := timeline.Total(record.History); !near(total.CPUs.Mean*total.Running, 1) {
		t.Errorf("one CPU second became %+v", total)
	}
}
