package admit

import (
	"errors"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"pgregory.net/rapid"

	"allot/gpu"
	"allot/internal/ledger"
	"allot/internal/testkit/seeded"
)

func TestALongWaitIsToldAndEndsBeforeTheDeadline(t *testing.T) {
	const day = 24 * time.Hour
	blocked := func(f *Facts) { f.OnHost = 5 * mb }
	queued := func(f *Facts) { f.Others = []ledger.Entry{running(45*mb, 0), running(45*mb, 0)} }
	for name, c := range map[string]struct {
		change        func(*Facts)
		told, givenUp time.Duration
		says          string
	}{
		"for other programs":  {blocked, 10 * time.Minute, 2 * day, "Close other programs to free 15 MB more."},
		"with work to lose":   {func(f *Facts) { blocked(f); f.HasWork = true }, 10 * time.Minute, 4 * day, "Close other"},
		"with work, and late": {func(f *Facts) { blocked(f); f.HasWork, f.Terms.Deadline = true, noon.Add(-day) }, 10 * time.Minute, day, "Close other"},
		"with an hour in all": {func(f *Facts) { queued(f); f.Terms.Deadline = noon.Add(time.Hour) }, 20 * time.Minute, 30 * time.Minute, "Set max_concurrent"},
		"for another app":     {func(f *Facts) { queued(f); f.Terms.Name.App = "mine" }, time.Hour, 4*day - time.Hour, "Suspend other tasks, to free 10 MB more."},
		"for other tasks":     {queued, time.Hour, 4*day - time.Hour, "Set max_concurrent to 2 "},
		"for the preferences": {func(f *Facts) { f.Terms.Memory = underClient(8, 15*mb).Memory }, 0, 2 * day, `of memory" to 3 in`},
	} {
		f := onIdleHost()
		f.Terms.Deadline = noon.Add(4 * day)
		c.change(&f)
		told, d := time.Duration(-1), Decide(f)
		for ; d.Verdict != Refuse && f.Now.Before(noon.Add(5*day)); d = Decide(f) {
			if d.Verdict == Wait {
				f.Now = f.Now.Add(5 * time.Minute)
				continue
			}
			if d.Ending.Cause != "" && told < 0 {
				if told = f.Now.Sub(noon); !strings.Contains(d.Ending.Message, c.says) {
					t.Errorf("%s: %s", name, d.Ending.Message)
				}
			}
			f.Now, f.Waits.Exits = f.Now.Add(d.Ending.Delay), f.Waits.Exits+1
		}
		near := func(got, want time.Duration) bool { return got >= want && got <= want+5*time.Minute }
		if !near(told, c.told) || !near(f.Now.Sub(noon), c.givenUp) || f.Waits.Exits > 80 {
			t.Errorf("%s: told after %v, and given up after %v and %d exits", name, told, f.Now.Sub(noon), f.Waits.Exits)
		}
	}
}

func TestAtATerminalATaskNeverGivesUp(t *testing.T) {
	f := onIdleHost()
	f.OnHost, f.Waits, f.Now = mb, Waits{Exits: 20}, noon.AddDate(1, 0, 0)
	if d := Decide(f); d.Verdict != Wait {
		t.Errorf("%+v", d)
	}
}

func TestEveryWaitFitsANoticeAndKeepsItsRemedy(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		name := strings.Repeat(rapid.StringN(1, 9, -1).Draw(t, "name"), rapid.IntRange(1, 200).Draw(t, "times"))
		onCard := func(f *Facts, total, free uint64) {
			f.Job.Steps[0].GPUMemory, f.Card.Card = 500*mb, gpu.Card{Name: name, UUID: "a", TotalMemory: total, FreeMemory: free}
		}
		const restart = "in app_config.xml, then restart BOINC."
		for _, c := range []struct {
			change func(*Facts)
			ends   string
		}{
			{func(f *Facts) { f.Others = []ledger.Entry{running(90*mb, 0)}; f.Others[0].App = name }, restart},
			{func(f *Facts) { f.Terms.Memory.ByVolunteer = mb }, restart},
			{func(f *Facts) { onCard(f, 900*mb, 100*mb) }, "MB more."},
			{func(f *Facts) {
				onCard(f, 900*mb, 900*mb)
				f.Others = []ledger.Entry{{State: ledger.Running, GPU: "a", Claim: ledger.Amount{GPU: 500 * mb}}}
			}, restart},
			{func(f *Facts) { onCard(f, mb, mb); f.Cards, f.HasWork = []gpu.Card{{TotalMemory: 900 * mb}}, true }, "to cc_config.xml."},
			{func(f *Facts) { f.DiskTrouble = errors.New(name) }, "let BOINC write to it."},
		} {
			f := onIdleHost()
			f.Terms.Name.App, f.Waits.Exits = name, 20
			c.change(&f)
			if end := Decide(f).Ending; len(end.Message) > 254 || !utf8.ValidString(end.Message) || !strings.HasSuffix(end.Message, c.ends) || end.Cause == "" {
				t.Fatalf("%+v", end)
			}
		}
	})
}

func TestATaskTriesItsOwnFiguresBeforeItGivesUp(t *testing.T) {
	f := onIdleHost()
	f.Learned, f.OnHost, f.Terms.Deadline = learnedWorker(50*mb), 30*mb, noon.Add(40*time.Minute)
	if d := Decide(f); d.Verdict != Postpone {
		t.Fatalf("at first: %+v", d)
	}
	f.Now, f.Waits.Exits = noon.Add(25*time.Minute), 9
	if d := Decide(f); d.Verdict != Run {
		t.Errorf("halfway to its deadline: %+v", d.Ending)
	}
}

func TestSavedWorkWaitsThreeDaysForALargerCard(t *testing.T) {
	var waited time.Duration
	for f := onIdleHost(); f.Waits.mayPostpone(); f.Waits.Exits++ {
		waited += f.postponement(f.wrongCard()).Delay
	}
	if days := waited.Hours() / 24; days < 3 || days > 3.1 {
		t.Errorf("it waits for %.2f days", days)
	}
}
