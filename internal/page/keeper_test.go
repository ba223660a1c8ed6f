package page

import (
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rs/zerolog"

	"allot/internal/ending"
	"allot/internal/host"
	"allot/internal/job"
	"allot/internal/profile"
	"allot/internal/report"
	"allot/internal/state"
	"allot/internal/status"
	"allot/internal/terms"
	"allot/internal/testkit"
	"allot/internal/timeline"
	"allot/plan"
)

// keptTask is a task under a client, on a simulated clock.
type keptTask struct {
	*Keeper
	now    status.Snapshot
	log    strings.Builder
	offers []string
}

func withKeptTask(t *testing.T, test func(*testing.T, *keptTask)) {
	slot := t.TempDir()
	t.Chdir(slot)
	synctest.Test(t, func(t *testing.T) {
		k := &keptTask{now: status.Snapshot{
			Job:  &job.Job{Digest: "digest", Steps: []job.Step{{Name: "app", Command: []job.Text{"app"}, CPU: 1}}},
			Plan: plan.Plan{CPUs: 1}, State: state.State{Starts: 1},
			Terms: &terms.Terms{
				Host: host.Host{CPUs: 8, Memory: 8e9}, Folders: terms.Folders{Slot: slot},
				Restarts: terms.Restarts{KeepsState: true}, ShowsPage: true, CheckpointPeriod: time.Minute,
			},
		}}
		test(t, k)
	})
}

func (k *keptTask) open() {
	k.Keeper = NewKeeper(zerolog.New(&k.log), func(address string) { k.offers = append(k.offers, address) }, func() {})
	k.Open(k.now)
}

// run gives the keeper a status each second. It takes away the files that are written, and counts them.
func (k *keptTask) run(seconds int) (pages, records int) {
	for range seconds {
		if time.Sleep(time.Second); !k.now.Suspended && k.now.WaitsFor == "" {
			k.now.Usage.Running += time.Second
		}
		k.Keep(k.now)
		synctest.Wait()
		if k.Collect(); os.Remove(File) == nil {
			pages++
		}
		if os.Remove(timeline.File) == nil {
			records++
		}
	}
	return pages, records
}

func (k *keptTask) finish(t *testing.T, end *ending.Ending) *timeline.Timeline {
	t.Helper()
	last := k.now
	last.Ending = end
	k.Finish(last)
	synctest.Wait()
	k.Collect()
	record, err := timeline.Load(timeline.File)
	testkit.Check(t, err)
	return record
}

func TestAPageThatNobodyReadsIsWrittenOnlyWithNewsOrAge(t *testing.T) {
	withKeptTask(t, func(t *testing.T, k *keptTask) {
		expect := func(what string, seconds, wantPages, wantRecords int) {
			t.Helper()
			if pages, records := k.run(seconds); pages != wantPages || records != wantRecords {
				t.Errorf("%s: %d pages and %d timelines, want %d and %d", what, pages, records, wantPages, wantRecords)
			}
		}
		k.open()
		expect("the first second", 1, 1, 1)
		k.now.State.Progress = 0.8
		expect("two minutes", 120, 2, 2)
		k.now.State.Progress = 0.05
		expect("progress that falls back", 1, 1, 1)
		k.now.Activity.Workers = 3
		expect("other workers", 1, 1, 1)
		k.now.Plan.CPUs = 0.5
		expect("another grant", 30, 1, 1)
		k.now.Suspended = true
		expect("a pause", 120, 1, 1)
		k.now.Suspended = false
		expect("after it", 1, 1, 1)
		if len(k.offers) != 1 || !strings.HasSuffix(k.offers[0], File) {
			t.Errorf("offered %v", k.offers)
		}
	})
}

func TestARestartContinuesTheTimelineOfTheSameJobOnly(t *testing.T) {
	withKeptTask(t, func(t *testing.T, k *keptTask) {
		for _, c := range []struct {
			digest string
			want   float64
		}{{"digest", 3}, {"digest", 6}, {"another", 3}} {
			k.now.Job.Digest, k.now.Usage.Running = c.digest, 0
			k.open()
			k.run(3)
			record := k.finish(t, &ending.Ending{Reason: report.Quit})
			if got := timeline.Total(record.History).Running; got != c.want || record.Now.Report.EndReason != report.Quit {
				t.Errorf("start %d: ran for %v s, want %v; ended with %q", k.now.State.Starts, got, c.want, record.Now.Report.EndReason)
			}
			k.now.State.Starts++
		}
	})
}

func TestAWaitLastsUntilTheRunEndsAndItsPageIsNotOfferedThen(t *testing.T) {
	withKeptTask(t, func(t *testing.T, k *keptTask) {
		k.open()
		k.now.WaitsFor = "Waiting for memory."
		k.Keep(k.now)
		time.Sleep(20 * time.Second)
		record := k.finish(t, ending.Postponed(time.Minute, k.now.WaitsFor))
		if got := timeline.Total(record.History).Waiting; got != 20 || record.Now.WaitsFor == "" || len(k.offers) > 0 {
			t.Errorf("waited %v s for %q, and offered %v", got, record.Now.WaitsFor, k.offers)
		}
	})
}

func TestOneProgramWritesLateAndNeverOverAnUnfinishedJob(t *testing.T) {
	withKeptTask(t, func(t *testing.T, k *keptTask) {
		k.now.Terms.Restarts.KeepsState, k.now.Terms.ShowsPage = false, false
		k.open()
		_, early := k.run(9)
		if pages, records := k.run(1); early != 0 || pages != 0 || records != 1 {
			t.Errorf("%d timelines in 9 s, then %d and %d pages", early, records, pages)
		}
		testkit.Check(t, state.State{Job: "another"}.Save())
		k.open()
		_, records := k.run(30)
		if k.Finish(k.now); records != 0 || k.Busy() {
			t.Error("it wrote over the job's timeline")
		}
	})
}

func TestAPageThatCannotBeWrittenIsWarnedOfOnceAndNotOffered(t *testing.T) {
	withKeptTask(t, func(t *testing.T, k *keptTask) {
		testkit.Check(t, os.MkdirAll(File+"/in the way", 0o777))
		k.open()
		if k.run(30); strings.Count(k.log.String(), "cannot keep") != 1 || len(k.offers) > 0 {
			t.Errorf("offered %v, and logged %s", k.offers, &k.log)
		}
	})
}

func TestTheAdviceFollowsTheMeasuredUseOnceThatHasSettled(t *testing.T) {
	withKeptTask(t, func(t *testing.T, k *keptTask) {
		k.now.Use = status.Use{Profile: make([]profile.Step, 1), Step: &k.now.Job.Steps[0], Sample: profile.Sample{MainCPU: 4}}
		early := statusOf(k.now, false).AppConfig
		k.now.Use.Settled = true
		if late := statusOf(k.now, false).AppConfig; !strings.Contains(early, "ncpus>1<") || !strings.Contains(late, "ncpus>4<") {
			t.Errorf("at first:\n%s\nlater:\n%s", early, late)
		}
	})
}

func TestThePageSaysWhatHoldsNow(t *testing.T) {
	withKeptTask(t, func(t *testing.T, k *keptTask) {
		expect := func(wanted ...string) {
			t.Helper()
			k.run(10)
			html := render(t, k.record, true)
			for _, want := range wanted {
				if !strings.Contains(html, want) {
					t.Errorf("want %q in\n%s", want, html[strings.Index(html, "<body>"):])
				}
			}
		}
		k.open()
		k.now.Plan = plan.Plan{CPUs: 2, Steps: []plan.Step{{Workers: 4}}}
		k.now.State = state.State{CPU: 193, Wall: 100, Progress: 0.8}
		k.now.Activity.Workers, k.now.Use.RecentCPUs = 4, new(1.93)
		expect("<b>1.93</b>of 2 granted", "<dt>Workers</dt><dd>4<", "<b>80%</b>")
		k.now.Plan, k.now.Use.RecentCPUs = plan.Plan{CPUs: 0.5, Steps: []plan.Step{{Workers: 1}}}, nil
		expect("<b>not known yet</b>0.5 granted", "<dt>Workers</dt><dd>4<") // a running program keeps its own
		k.now.Activity.Workers, k.now.Use.RecentCPUs, k.now.State.Progress = 1, new(0.49), 0.05
		expect("<b>0.49</b>of 0.5 granted", "<dt>Workers</dt><dd>1<", "<b>5%</b>")
		if got := timeline.Total(k.record.History).Progress; got != 0.05 {
			t.Errorf("the timeline ends at %v", got)
		}
		k.now.Suspended = true
		expect(">Suspended<", "<b>0.00</b>of 0.5 granted")
		k.now.State.MeanGrant = 1.95
		html := render(t, k.finish(t, ending.Done()), true)
		if !strings.Contains(html, "<b>1.93</b>of 1.95 granted on average") || !strings.Contains(html, "<dt>Workers</dt><dd>4<") {
			t.Errorf("at the end:\n%s", html[strings.Index(html, "<body>"):])
		}
	})
}
