package status

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"allot/cgroup"
	"allot/internal/advice"
	"allot/internal/ending"
	"allot/internal/host"
	"allot/internal/job"
	"allot/internal/profile"
	"allot/internal/report"
	"allot/internal/state"
	"allot/internal/terms"
	"allot/internal/testkit/seeded"
	"allot/plan"
)

// midway is a task with one CPU of four, half way through the last of its steps.
func midway() Snapshot {
	j := &job.Job{File: "jobs/job.toml", MaxProcesses: job.DefaultMaxProcesses, Steps: []job.Step{
		{Name: "server", Daemon: true}, {Name: "first", Weight: 1}, {Name: "last", Weight: 1, Command: []job.Text{"app"}, CPU: 2},
	}}
	return Snapshot{
		Job: j, Confinement: "signals", Activity: Activity{Step: &j.Steps[2], Index: 2},
		Terms: &terms.Terms{Host: host.Host{CPUs: 4}, Wording: terms.Wording{CPUSetting: "avg_ncpus"}},
		Plan:  plan.Plan{CPUs: 1, Credit: 100, Steps: []plan.Step{{}, {Workers: 6}, {Workers: 2, CPUNeed: 2}}},
		State: state.State{Shares: []float64{1, 0.5}, Step: state.Step{Fraction: 0.5}, Progress: 0.75, CPU: 20, Wall: 30, Starts: 2},
	}
}

func TestOnlyATaskThatIsDoneShowsAll(t *testing.T) {
	s := midway()
	s.State.Progress = 1
	for end, want := range map[*ending.Ending]float64{nil: almostDone, ending.Failed(errors.New("no")): almostDone, ending.Done(): 1} {
		if s.Ending = end; s.FractionDone() != want {
			t.Errorf("%+v: %v, want %v", end, s.FractionDone(), want)
		}
	}
}

func TestCreditIsForTheWorkThatWasCounted(t *testing.T) {
	s := midway()
	shared := []float64{1, 0.5, 7}
	if s.State.Shares = shared[:2]; s.Credit() != 50 || shared[2] != 7 {
		t.Errorf("credit %v, and the shares are now %v", s.Credit(), shared)
	}
}

func TestADaemonIsNoWorkButACheckpointIs(t *testing.T) {
	s := midway()
	finishedStep := s.HasWork()
	s.State.Shares = []float64{1}
	daemonOnly := s.HasWork()
	if s.State.CheckpointCPU = 1; !finishedStep || daemonOnly || !s.HasWork() {
		t.Errorf("a finished step: %v; a daemon: %v; a checkpoint: %v", finishedStep, daemonOnly, s.HasWork())
	}
}

func TestTheReportNamesTheStepAndBoundsTheError(t *testing.T) {
	s := midway()
	s.Ending = ending.Failed(errors.New(strings.Repeat("x", 600)))
	if r := s.Report(); r.Step != "last" || r.Workers != 6 || r.CPUsUsed != 0.667 || r.Starts != 2 || r.EndReason != report.Failed || len(r.Error) != 500 {
		t.Errorf("%+v", r)
	}
	empty := Snapshot{Job: &job.Job{}, Terms: &terms.Terms{}}
	if r := empty.Report(); r.Step != "" || r.CPUsUsed != 0 || r.EndReason != "" {
		t.Errorf("with no job: %+v", r)
	}
}

func used(cpu, running, held float64) cgroup.Usage {
	const second = float64(time.Second)
	return cgroup.Usage{CPU: time.Duration(cpu * second), Running: time.Duration(running * second), Held: time.Duration(held * second)}
}

// held is midway with a step that used this many CPUs while it could run.
func held(cpus float64, usage cgroup.Usage) Snapshot {
	s := midway()
	s.Use = Use{
		UnderGrant: usage, Profile: make([]profile.Step, 3), Step: s.Activity.Step, Settled: true,
		Sample: profile.Sample{MainCPU: cpus, Seconds: 100},
	}
	return s
}

func TestATaskWantsTheCPUsThatItTakesWhileItMayRun(t *testing.T) {
	for want, s := range map[string]Snapshot{
		"held back 50% of the time by its grant of 1 CPU; raise avg_ncpus to 2": held(2.02, used(101, 100, 50)),
		"held back 60% of the time by its grant of 1 CPU; raise avg_ncpus to 3": held(2.5, used(100, 100, 60)),
		"held back 90% of the time by its grant of 1 CPU; raise avg_ncpus to 4": held(10, used(100, 100, 90)), // all that the host has
		"held back 10% of the time by its grant of 1 CPU":                       held(0.9, used(81, 100, 10)),
		"": held(1.5, used(150, 100, 4)),
	} {
		if got := s.HeldBack(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestATaskAdvisesWhatTuneWillFindInItsProfile(t *testing.T) {
	seeded.Check(t, func(rt *rapid.T) {
		sample := rapid.Custom(func(rt *rapid.T) profile.Sample {
			cpus := rapid.Float64Range(0, 3)
			return profile.Sample{
				MainCPU: cpus.Draw(rt, "main"), WorkerCPU: cpus.Draw(rt, "worker"), BurstCPU: cpus.Draw(rt, "burst"),
				Workers: rapid.IntRange(0, 3).Draw(rt, "workers"), Seconds: rapid.Float64Range(0, 100).Draw(rt, "seconds"),
			}
		})
		s := held(0, used(10, 100, 90))
		s.Plan.CPUs, s.Terms.Host.CPUs, s.Use.Sample = 0.1, 16, sample.Draw(rt, "own")
		for i := 1; i < 3; i++ {
			s.Use.Profile[i] = profile.Step{FullWorkers: 4, Samples: rapid.SliceOfN(sample, 0, 7).Draw(rt, "earlier")}
		}
		stored := profile.Profile{Steps: slices.Clone(s.Use.Profile)}
		stored.Steps[2] = stored.Steps[2].With(s.Use.Sample)
		s.Ending = ending.Done()
		tuned := advice.Decide(advice.ProfileNeeds([]profile.Profile{stored}, s.Machine())[0], s.Machine(), false).CPUs
		if got := s.Report().CPUsWanted; got != tuned || s.Remedy() != fmt.Sprint("raise avg_ncpus to ", tuned) {
			rt.Fatalf("tune gives %v, the report %v, and the log says %q", tuned, got, s.Remedy())
		}
	})
}

func TestTheSummaryGivesTheErrorOrElseTheUse(t *testing.T) {
	for want, change := range map[string]func(*Snapshot){
		"it broke":                   func(s *Snapshot) { s.Ending = ending.Failed(errors.New("it broke")) },
		"Waiting.":                   func(s *Snapshot) { s.Ending, s.Confinement = ending.Postponed(time.Minute, "Waiting."), "" },
		"credit estimate 50":         func(*Snapshot) {},
		"credit estimate 0":          func(s *Snapshot) { s.Plan.Credit, s.Terms.PaysCredit = 0, true },
		"^used 0.67 of 1 CPU for":    func(s *Snapshot) { s.Plan.Credit = 0 },
		"raise avg_ncpus to 2$":      func(s *Snapshot) { s.Use = held(2, used(100, 100, 50)).Use; s.Use.Step = &s.Job.Steps[2] },
		"used 0.67 CPUs with no cap": func(s *Snapshot) { s.Terms.NoCPULimit = true },
		"used 0.67 of 0.7 CPUs (the average of a grant that changed)": func(s *Snapshot) { s.State.MeanGrant = 0.7 },
		"in 0.1 s, too short a run to average out to 0.5 CPUs$":       func(s *Snapshot) { s.State.CPU, s.State.Wall, s.Plan.CPUs = 0.098, 0.1, 0.5 },
	} {
		s := midway()
		s.Ending = ending.Done()
		if change(&s); !strings.Contains("^"+s.Summary()+"$", want) {
			t.Errorf("got %q, want %q", s.Summary(), want)
		}
	}
}

func TestTheDeadlineWarningOffersOnlyAGrantThatTheTaskCanUse(t *testing.T) {
	now := time.Now()
	for name, c := range map[string]struct {
		available time.Duration
		queue     bool
		want      string
	}{
		"in time":          {600 * time.Second, false, "^$"},
		"passed":           {-time.Second, false, "deadline has passed"},
		"within its need":  {400 * time.Second, false, "raise avg_ncpus to 2 to meet it"},
		"beyond its need":  {200 * time.Second, false, "take 3 CPUs, more than the task can use"},
		"a queue":          {200 * time.Second, true, "raise avg_ncpus to 3 to meet it"},
		"beyond this host": {100 * time.Second, true, "take 6 CPUs, more than the task can use"},
	} {
		s := midway()
		if s.SecondsLeft, s.Terms.Deadline = new(600.0), now.Add(c.available); c.queue {
			s.Activity.Step.Command, s.Activity.Step.Workers = nil, &job.Workers{Units: 1, Min: 1, Max: 1, Command: []job.Text{"unit"}}
		}
		if got := s.DeadlineWarning(now); !strings.Contains("^"+got+"$", c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
		if s.Terms.Deadline = (time.Time{}); s.DeadlineWarning(now) != "" {
			t.Errorf("%s: a warning with no deadline", name)
		}
	}
}

func TestTheReportHasTheWorkersThatRanAndNotThoseOfALaterGrant(t *testing.T) {
	s := midway() // its plan has 6 for the finished step, and 2 for the last
	s.State.Workers = 1
	beforeTheLast := s.Report().Workers
	if s.Use.Step, s.Use.MostWorkers = s.Activity.Step, 1; beforeTheLast != 2 || s.Report().Workers != 1 {
		t.Errorf("%d before the last step, and %d in it", beforeTheLast, s.Report().Workers)
	}
}
