package admit

import (
	"errors"
	"testing"
	"time"

	"pgregory.net/rapid"

	"allot/gpu"
	"allot/internal/job"
	"allot/internal/ledger"
	"allot/internal/profile"
	"allot/internal/terms"
	"allot/internal/testkit/seeded"
	"allot/plan"
)

const mb = 1_000_000

var noon = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)

// poolJob has one step, which needs 10 MB and 10 MB more for each of 1 to 8 workers.
func poolJob() *job.Job {
	return &job.Job{Steps: []job.Step{{
		Name: "train", Command: []job.Text{"train"}, Weight: 1, Memory: 10 * mb,
		Workers: &job.Workers{CPU: 1, Memory: 10 * mb, Min: 1, Max: 8},
	}}}
}

// underClient returns the terms of a task on a host where all tasks together may use preference.
func underClient(cpus float64, preference uint64) *terms.Terms {
	return &terms.Terms{
		Grant:    plan.Grant{CPUs: cpus, Memory: preference, MemoryLimit: preference},
		Memory:   terms.MemoryBounds{Ceiling: 1000 * mb, Shared: true, SharedAlways: preference, SharedAtMost: preference},
		Restarts: terms.Restarts{KeepsState: true, Automatic: true},
	}
}

func onIdleHost() Facts {
	return Facts{
		Task: Task{Job: poolJob(), Terms: underClient(8, 100*mb)}, Waits: Waits{Allowed: true},
		Supply: Supply{FreeKnown: true, OnHost: 1000 * mb}, WaitingSince: noon, Now: noon,
	}
}

func running(claim, used uint64) ledger.Entry {
	return ledger.Entry{State: ledger.Running, Claim: ledger.Amount{RAM: claim}, Used: ledger.Amount{RAM: used}}
}

func waiter(claim uint64, since time.Time, blocked bool) ledger.Entry {
	return ledger.Entry{State: ledger.Waiting, Claim: ledger.Amount{RAM: claim}, WaitingSince: since, Blocked: blocked}
}

func learnedWorker(memory uint64) Learned {
	return Learned{Steps: []profile.Step{{Samples: []profile.Sample{{Workers: 1, WorkerMemory: memory}}}}}
}

func TestDecide(t *testing.T) {
	earlier, later := noon.Add(-time.Minute), noon.Add(time.Minute)
	beside := func(others ...ledger.Entry) func(*Facts) { return func(f *Facts) { f.Others = others } }
	onCard := func(f *Facts, total, free uint64) {
		f.Job.Steps[0].GPUMemory = 500 * mb
		f.Card.Card = gpu.Card{Name: "card", UUID: "a", TotalMemory: total, FreeMemory: free}
	}
	hold := func(f *Facts, claim, used uint64) {
		f.Holding = &Holding{Claim: ledger.Amount{RAM: claim}, Used: ledger.Amount{RAM: used}}
	}
	type outcome struct {
		verdict          Verdict
		workers          int // after Run, or for a running task
		of               Resource
		lasting, blocked bool
	}
	for _, c := range []struct {
		name   string
		change func(*Facts)
		want   outcome
	}{
		{"an idle host", func(*Facts) {}, outcome{workers: 8}},
		{"a claim counts before it is used", beside(running(60*mb, 0)), outcome{workers: 3}},
		{"use counts beyond the claim", beside(running(10*mb, 60*mb)), outcome{workers: 3}},
		{"other programs use the host's memory", func(f *Facts) { f.OnHost = 30 * mb }, outcome{workers: 2}},
		{"free memory is unknown", func(f *Facts) { f.Supply = Supply{} }, outcome{workers: 8}},
		{"the enclosing cgroup is nearly full", func(f *Facts) { f.Terms.Host.MemoryCgroup, f.InCgroup = "/job", 50*mb }, outcome{workers: 4}},
		{"the smaller preference sizes the plan", func(f *Facts) { f.Terms.Memory.SharedAlways = 40 * mb }, outcome{workers: 3}},
		{"another task has it all", beside(running(90*mb, 90*mb)), outcome{verdict: Postpone, of: RAM}},
		{"an older waiter goes first", beside(waiter(90*mb, earlier, false)), outcome{verdict: Postpone, of: RAM}},
		{"a younger waiter does not", beside(waiter(90*mb, later, false)), outcome{workers: 8}},
		{"nor does a blocked one", beside(waiter(90*mb, earlier, true)), outcome{workers: 8}},
		{"other programs have it all", func(f *Facts) { f.OnHost = mb }, outcome{verdict: Postpone, of: RAM, blocked: true}},
		{"the preference is too small", func(f *Facts) { f.Terms = underClient(8, 15*mb) }, outcome{verdict: Postpone, of: RAM, lasting: true, blocked: true}},
		{"nothing would restart the task", func(f *Facts) { f.OnHost, f.Waits = mb, Waits{} }, outcome{verdict: Wait, of: RAM, blocked: true}},
		{"the temporary exits are used up", func(f *Facts) { f.OnHost, f.Waits.Exits = mb, 80 }, outcome{verdict: Wait, of: RAM, blocked: true}},
		{"the host is too small", func(f *Facts) { f.Terms.Memory.Ceiling = 15 * mb }, outcome{verdict: Refuse}},
		{"the step that is too large is finished", func(f *Facts) {
			f.Job.Steps, f.Finished = append([]job.Step{{Name: "big", Memory: 2000 * mb}}, f.Job.Steps...), 1
		}, outcome{workers: 8}},
		{"a daemon takes its share", func(f *Facts) {
			f.Job.Steps = append([]job.Step{{Name: "daemon", Daemon: true, Memory: 85 * mb}}, f.Job.Steps...)
		}, outcome{verdict: Postpone, of: RAM, lasting: true, blocked: true}},
		{"the disk is full", func(f *Facts) { f.DiskTrouble = errors.New("full") }, outcome{verdict: Postpone, of: DiskSpace}},
		{"a task that cannot wait tries a full disk", func(f *Facts) { f.DiskTrouble, f.Waits = errors.New("full"), Waits{} }, outcome{workers: 8}},

		{"the card has room", func(f *Facts) { onCard(f, 1000*mb, 600*mb) }, outcome{workers: 8}},
		{"another task has claimed the card", func(f *Facts) {
			onCard(f, 1000*mb, 600*mb)
			f.Others = []ledger.Entry{{State: ledger.Running, GPU: "a", Claim: ledger.Amount{GPU: 200 * mb}}}
		}, outcome{verdict: Postpone, of: GPUMemory}},
		{"a claim on another card does not count", func(f *Facts) {
			onCard(f, 1000*mb, 600*mb)
			f.Others = []ledger.Entry{{State: ledger.Running, GPU: "b", Claim: ledger.Amount{GPU: 200 * mb}}}
		}, outcome{workers: 8}},
		{"the desktop holds some of a card that the task needs all of", func(f *Facts) { onCard(f, 500*mb, 440*mb) }, outcome{workers: 8}},
		{"a game holds most of it", func(f *Facts) { onCard(f, 500*mb, 200*mb) }, outcome{verdict: Postpone, of: GPUMemory, blocked: true}},
		{"two such tasks do not share it", func(f *Facts) {
			onCard(f, 500*mb, 440*mb)
			f.Others = []ledger.Entry{{State: ledger.Running, GPU: "a", Claim: ledger.Amount{GPU: 10 * mb}}}
		}, outcome{verdict: Postpone, of: GPUMemory}},
		{"nobody knows how much of the card is free", func(f *Facts) { onCard(f, 900*mb, 0); f.Card.FreeUnknown = true }, outcome{workers: 8}},
		{"another task's use counts all the same", func(f *Facts) {
			onCard(f, 900*mb, 0)
			f.Card.FreeUnknown, f.Others = true, []ledger.Entry{{State: ledger.Running, GPU: "a", Used: ledger.Amount{GPU: 500 * mb}}}
		}, outcome{verdict: Postpone, of: GPUMemory}},
		{"the volunteer's flag allows too little", func(f *Facts) { f.Terms.Memory.ByVolunteer = 15 * mb }, outcome{verdict: Postpone, of: RAM, lasting: true, blocked: true}},
		{"the card is too small", func(f *Facts) { onCard(f, 100*mb, 100*mb); f.Cards = []gpu.Card{{TotalMemory: 1000 * mb}} }, outcome{verdict: Refuse}},
		{"saved work waits for a larger card", func(f *Facts) {
			onCard(f, 100*mb, 100*mb)
			f.Cards, f.HasWork = []gpu.Card{{TotalMemory: 1000 * mb}}, true
		}, outcome{verdict: Postpone, of: Card, lasting: true}},

		{"learned figures size the plan", func(f *Facts) { f.Learned = learnedWorker(30 * mb) }, outcome{workers: 2}},
		{"learned figures refuse no task", func(f *Facts) { f.Learned = learnedWorker(5000 * mb) }, outcome{workers: 1}},
		{"learned figures are waited for", func(f *Facts) { f.Learned, f.OnHost = learnedWorker(50*mb), 30*mb }, outcome{verdict: Postpone, of: RAM, blocked: true}},
		{"but not for ever", func(f *Facts) { f.Learned, f.OnHost, f.Now = learnedWorker(50*mb), 30*mb, noon.Add(2*time.Hour) }, outcome{workers: 1}},
		{"a retry needs what the step outgrew", func(f *Facts) { f.Outgrown.LeastMemory = 125 * mb }, outcome{verdict: Postpone, of: RAM, lasting: true, blocked: true}},

		{"a running task may count its own use as free", func(f *Facts) { hold(f, 50*mb, 50*mb); f.OnHost = 0 }, outcome{workers: 4}},
		{"it keeps its claim before a waiter, but does not grow", func(f *Facts) {
			hold(f, 50*mb, 0)
			f.Others = []ledger.Entry{waiter(90*mb, earlier, false)}
		}, outcome{workers: 4}},
		{"it is not postponed", func(f *Facts) { hold(f, 50*mb, 0); f.Terms = underClient(8, 15*mb) }, outcome{Wait, 1, RAM, true, true}},
		{"it does not grow when it no longer fits the host", func(f *Facts) { hold(f, 20*mb, 0); f.Terms.Memory.Ceiling = 15 * mb }, outcome{Wait, 1, RAM, true, true}},
	} {
		f := onIdleHost()
		c.change(&f)
		d := Decide(f)
		got := outcome{d.Verdict, 0, d.Shortage.Of, d.Shortage.Lasting, d.Shortage.Blocked}
		if steps := d.Allotment.Plan.Steps; d.Verdict == Run || f.Holding != nil {
			got.workers = steps[len(steps)-1].Workers
		}
		if got != c.want {
			t.Errorf("%s: got %+v, want %+v", c.name, got, c.want)
		}
		if ends := d.Verdict == Postpone || d.Verdict == Refuse; ends != (d.Ending != nil) || (ends && d.Ending.Final() != (d.Verdict == Refuse)) {
			t.Errorf("%s: verdict %d has the ending %+v", c.name, d.Verdict, d.Ending)
		}
		if len(d.Shortage.Message) > 254 {
			t.Errorf("%s: the client would cut %q", c.name, d.Shortage.Message)
		}
	}
}

func TestOnlyAStartGivesUpLearnedFigures(t *testing.T) {
	f := onIdleHost()
	f.Learned, f.Terms.Memory.SharedAtMost = learnedWorker(50*mb), 30*mb
	if d := Decide(f); d.Verdict != Run || !d.Allotment.task.OwnFigures {
		t.Errorf("a start got verdict %d, and own figures %v", d.Verdict, d.Allotment.task.OwnFigures)
	}
	if f.Holding = (&Holding{}); Decide(f).Allotment.task.OwnFigures {
		t.Error("a changed grant made a running task forget what was learned")
	}
}

func TestDelaysGrowAndOnlyTheFirstGivesNotice(t *testing.T) {
	for _, c := range []struct {
		waits        int
		memory, disk time.Duration
	}{{0, 10 * time.Second, time.Minute}, {2, 40 * time.Second, 4 * time.Minute}, {79, 5 * time.Minute, time.Hour}} {
		f := onIdleHost()
		f.Terms, f.Waits = underClient(8, 15*mb), Waits{Allowed: true, Exits: c.waits, ForDisk: c.waits}
		memory := Decide(f).Ending
		f.DiskTrouble = errors.New("full")
		disk := Decide(f).Ending
		if first := c.waits == 0; memory.Delay != c.memory || disk.Delay != c.disk || memory.Notice != first || disk.Notice != first {
			t.Errorf("after %d waits: %+v for memory, %+v for the disk", c.waits, memory, disk)
		}
	}
}

func megabytes(t *rapid.T, label string, least, most uint64) uint64 {
	return rapid.Uint64Range(least, most).Draw(t, label) * mb
}

func TestRunNeverClaimsMoreThanIsFree(t *testing.T) {
	runs := 0
	seeded.Check(t, func(t *rapid.T) {
		for range 5 {
			f, preference := onIdleHost(), megabytes(t, "preference", 20, 300)
			f.Terms, f.OnHost = underClient(float64(rapid.IntRange(1, 8).Draw(t, "cpus")), preference), megabytes(t, "free", 20, 300)
			f.Terms.Memory.SharedAlways = min(preference, megabytes(t, "always", 1, 300))
			f.Terms.Grant.Memory, f.Terms.Grant.Workers = f.Terms.Memory.SharedAlways, rapid.IntRange(0, 8).Draw(t, "requested")
			f.Job.Steps[0].Workers.Min = rapid.IntRange(1, 3).Draw(t, "min")
			f.Job.Steps = append(f.Job.Steps, job.Step{Name: "other", Memory: megabytes(t, "other", 0, 40), Daemon: rapid.Bool().Draw(t, "daemon")})
			f.Learned = learnedWorker(megabytes(t, "learned", 0, 40))
			claim, used := megabytes(t, "claim", 0, 100), megabytes(t, "used", 0, 100)
			f.Others = []ledger.Entry{running(claim, used)}

			free := min(f.OnHost-min(f.OnHost, claim-min(claim, used)), preference-min(preference, max(claim, used)))
			switch d := Decide(f); {
			case d.Verdict == Run && d.Allotment.claim(0).RAM > free:
				t.Fatalf("it claims %d of %d", d.Allotment.claim(0).RAM, free)
			case d.Verdict == Run:
				runs++
			case d.Allotment.least().RAM <= free:
				t.Fatalf("it waits for %d, and %d is free", d.Allotment.least().RAM, free)
			}
		}
	})
	if runs == 0 {
		t.Error("no case was admitted")
	}
}
