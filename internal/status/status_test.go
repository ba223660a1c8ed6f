package status

import (
	"errors"
	"strings"
	"testing"
	"time"

	"allot/cgroup"
	"allot/internal/ending"
	"allot/internal/host"
	"allot/internal/job"
	"allot/internal/report"
	"allot/internal/state"
	"allot/internal/terms"
	"allot/plan"
)

// midway is a task with one CPU of four, half way through the last of its steps.
func midway() Snapshot {
	j := &job.Job{File: "jobs/job.toml", Steps: []job.Step{
		{Name: "server", Daemon: true}, {Name: "first", Weight: 1}, {Name: "last", Weight: 1, Command: []job.Text{"app"}},
	}}
	return Snapshot{
		Job: j, Confinement: "signals", Activity: Activity{Step: &j.Steps[2], Index: 2},
		Terms: &terms.Terms{Host: host.Host{CPUs: 4}, Wording: terms.Wording{CPUSetting: "cpu_usage"}},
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

func TestATaskWantsTheCPUsThatItTakesWhileItMayRun(t *testing.T) {
	for name, c := range map[string]struct {
		usage cgroup.Usage
		want  float64
	}{
		"two threads":          {used(100, 100, 50), 2},
		"a measuring error":    {used(100.5, 100, 50), 2},
		"more than the host":   {used(100, 100, 90), 4},
		"hardly held":          {used(150, 100, 4), 0},
		"held for a moment":    {used(1, 1, 0.4), 0},
		"never let run":        {used(1, 5, 5), 0},
		"within its own grant": {used(50, 100, 50), 0},
	} {
		s := midway()
		if s.Usage = c.usage; s.WantedCPUs() != c.want || (s.HeldBack() == "") != (c.want == 0) {
			t.Errorf("%s: wants %v, and says %q", name, s.WantedCPUs(), s.HeldBack())
		}
	}
}

func TestTheSummaryGivesTheErrorOrElseTheUse(t *testing.T) {
	for want, change := range map[string]func(*Snapshot){
		"it broke":                   func(s *Snapshot) { s.Ending = ending.Failed(errors.New("it broke")) },
		"Waiting.":                   func(s *Snapshot) { s.Ending, s.Confinement = ending.Postponed(time.Minute, "Waiting."), "" },
		"credit estimate 50":         func(*Snapshot) {},
		"credit estimate 0":          func(s *Snapshot) { s.Plan.Credit, s.Terms.PaysCredit = 0, true },
		"^used 0.67 of 1 CPUs":       func(s *Snapshot) { s.Plan.Credit = 0 },
		"cpu_usage 2 would free it$": func(s *Snapshot) { s.Usage = used(100, 100, 50) },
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
		"within its need":  {400 * time.Second, false, "a cpu_usage of 1.5 would meet it"},
		"beyond its need":  {200 * time.Second, false, "cpu_usage of 3, more than the task can use"},
		"a queue":          {200 * time.Second, true, "a cpu_usage of 3 would meet it"},
		"beyond this host": {100 * time.Second, true, "cpu_usage of 6, more than the task can use"},
	} {
		s := midway()
		if s.SecondsLeft, s.Terms.Deadline = new(600.0), now.Add(c.available); c.queue {
			s.Activity.Step.Command = nil
		}
		if got := s.DeadlineWarning(now); !strings.Contains("^"+got+"$", c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
		if s.Terms.Deadline = (time.Time{}); s.DeadlineWarning(now) != "" {
			t.Errorf("%s: a warning with no deadline", name)
		}
	}
}
