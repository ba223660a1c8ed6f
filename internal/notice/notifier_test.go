package notice

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rs/zerolog"

	"allot/cgroup"
	"allot/internal/ending"
	"allot/internal/host"
	"allot/internal/job"
	"allot/internal/profile"
	"allot/internal/status"
	"allot/internal/terms"
	"allot/internal/testkit"
	"allot/plan"
)

// task declares a need of so many CPUs, and has not begun. Its workunit allows ten times its estimate.
func task(need, grant float64) status.Snapshot {
	j := &job.Job{Steps: []job.Step{{Name: "work", Command: []job.Text{"work"}, Weight: 1, CPU: need}}}
	given := &terms.Terms{
		Host: host.Host{CPUs: 16}, Grant: plan.Grant{CPUs: grant, FpopsEstimate: 1, FpopsBound: 10},
		Restarts: terms.Restarts{Automatic: true}, Wording: terms.Wording{CPUSetting: "cpu_usage"},
	}
	return status.Snapshot{Job: j, Terms: given, Plan: plan.Make(j, given.Grant), Use: status.Use{Profile: make([]profile.Step, 1)}}
}

func starvedTask() status.Snapshot { return task(1, 0.05) }

func lateTask() status.Snapshot {
	now := task(1, 0.5)
	now.Terms.Deadline, now.SecondsLeft = time.Now().Add(2*time.Hour), new(3*3600.0)
	return now
}

func TestWhatIsWorthANotice(t *testing.T) {
	measured := func(cpus float64) func(*status.Snapshot) {
		return func(s *status.Snapshot) { s.Use.Profile[0].Samples = []profile.Sample{{MainCPU: cpus, Seconds: 100}} }
	}
	unfinished := func(seconds float64) func(*status.Snapshot) {
		return func(s *status.Snapshot) {
			s.Use.Profile[0].Unfinished = &profile.Unfinished{Sample: profile.Sample{MainCPU: 1}, Seconds: seconds}
		}
	}
	// The first step runs on the GPU for an hour. The second needs a whole CPU, and has the same weight.
	secondStep := func(finished int, seconds float64) func(*status.Snapshot) {
		return func(s *status.Snapshot) {
			s.Job.Steps, s.Plan.Steps = append(s.Job.Steps, s.Job.Steps...), append(s.Plan.Steps, s.Plan.Steps...)
			s.State.Shares = make([]float64, finished)
			s.Use.Profile = []profile.Step{{Samples: []profile.Sample{{MainCPU: 0.02, Seconds: 3600}}}, {Samples: []profile.Sample{{MainCPU: 1, Seconds: seconds}}}}
		}
	}
	ample := func(s *status.Snapshot) { s.Terms.Grant.FpopsBound = 1000 }
	for name, c := range map[string]struct {
		now    status.Snapshot
		change func(*status.Snapshot)
		says   string
	}{
		"a twentieth of its need":       {starvedTask(), nil, "time limit. Raise cpu_usage to 1 "},
		"the same, with time to spare":  {starvedTask(), ample, "20 times as long. Raise cpu_usage to 1 "},
		"a tenth, with time to spare":   {task(1, 0.1), ample, ""},
		"half":                          {task(1, 0.5), nil, ""},
		"one CPU for eight":             {task(8, 1), nil, "Raise cpu_usage to 8 "},
		"on a host that has only one":   {task(8, 1), func(s *status.Snapshot) { s.Terms.Host.CPUs = 1 }, ""},
		"no cap":                        {starvedTask(), func(s *status.Snapshot) { s.Terms.NoCPULimit = true }, ""},
		"measured to need little":       {starvedTask(), measured(0.04), ""},
		"measured to need much":         {task(0, 0.05), measured(1), "Raise cpu_usage to 1 "},
		"another task's start-up":       {task(0, 0.05), unfinished(40), ""},
		"another task's work":           {task(0, 0.05), unfinished(160), "Raise cpu_usage to 1 "},
		"a short step that needs much":  {task(0, 0.05), secondStep(0, 40), ""},
		"the same, as it begins":        {task(0, 0.05), secondStep(1, 40), ""},
		"a long step that needs much":   {task(0, 0.05), secondStep(0, 72000), "Raise cpu_usage to 1 "},
		"no work is left":               {starvedTask(), func(s *status.Snapshot) { s.State.Shares = []float64{1} }, ""},
		"late":                          {lateTask(), nil, "miss its deadline: it needs 3.0 h more and has 2.0 h. Raise cpu_usage to 1 in"},
		"late with all that it can use": {lateTask(), func(s *status.Snapshot) { s.SecondsLeft = new(1e6) }, ""},
		"at its temperature limit": {starvedTask(), func(s *status.Snapshot) {
			s.Terms.Temperature.Celsius, s.Celsius = 70, 70
			s.Use.UnderGrant = cgroup.Usage{Running: time.Minute, Held: time.Minute / 2, Cooling: time.Minute / 2}
		}, ""},
		"late for its heat": {lateTask(), func(s *status.Snapshot) {
			s.Terms.Temperature = terms.TemperatureLimit{Celsius: 70, Setting: "max_temperature in allot.toml"}
			s.Use.UnderGrant = cgroup.Usage{Running: time.Minute, Held: time.Minute / 2, Cooling: time.Minute / 2}
		}, "Raise max_temperature in allot.toml to 75"},
	} {
		if c.change != nil {
			c.change(&c.now)
		}
		found := problems(c.now, clocks{}, time.Now())
		if (c.says == "") != (len(found) == 0) || (len(found) > 0 && !strings.Contains(found[0].text, c.says)) {
			t.Errorf("%s: %q", name, found)
		}
	}
}

type testNotifier struct {
	*Notifier
	woken chan struct{}
}

func open(dataDir string, mistake *Mistake) testNotifier {
	woken := make(chan struct{}, 10)
	given := &terms.Terms{Folders: terms.Folders{Data: dataDir}}
	return testNotifier{New(given, mistake, zerolog.Nop(), func() { woken <- struct{}{} }), woken}
}

func (n testNotifier) answer() *ending.Ending {
	if !n.Busy() {
		return nil
	}
	<-n.woken
	return n.Collect()
}

func TestAStepIsStoppedOnlyWhereLittleIsLost(t *testing.T) {
	queue := func(workers int) func(*status.Snapshot) {
		return func(s *status.Snapshot) {
			s.Job.Steps[0].Command = nil
			s.Job.Steps[0].Workers, s.Activity.Workers = &job.Workers{Command: []job.Text{"unit"}, Units: 9, Max: 9}, workers
		}
	}
	// The step has a twentieth of a CPU, and is looked at once a second. Its need shows from the second "shows" on.
	const never = 0
	for name, c := range map[string]struct {
		shows          int
		saves          []int // the seconds at which its checkpoint changes
		change         func(*status.Snapshot)
		isStoppedAfter int
	}{
		"once it is past its start-up": {isStoppedAfter: 100},
		"sooner with more CPU":         {isStoppedAfter: 25, change: func(s *status.Snapshot) { s.State.CPU = s.State.Wall / 5 }},
		"while it pays back a debt": {change: func(s *status.Snapshot) {
			s.Use.UnderGrant = cgroup.Usage{CPU: 3 * time.Second, Running: 20 * time.Second}
		}},
		"suspended":                      {change: func(s *status.Snapshot) { s.Suspended = true }},
		"at a terminal":                  {change: func(s *status.Snapshot) { s.Terms.Restarts.Automatic = false }},
		"with no exits left":             {change: func(s *status.Snapshot) { s.State.Waits = 80 }},
		"with much CPU used":             {change: func(s *status.Snapshot) { s.State.CPU = 31 }},
		"with much done on its GPU":      {change: func(s *status.Snapshot) { s.State.Held = 0 }},
		"with an output that it appends": {change: func(s *status.Snapshot) { s.Job.Steps[0].Streams.Stdout = "result" }},
		"on a busy host": {isStoppedAfter: 100, change: func(s *status.Snapshot) {
			s.State.Held, s.Usage.Starved, s.Use.Sample.MainCPU = 0.6*s.State.Wall, time.Duration(0.35*s.State.Wall*1e9), 0.125
		}},
		"with a need that is really small": {change: func(s *status.Snapshot) { s.Use.Sample.MainCPU = 0.125 }},
		"with workers that append": {change: func(s *status.Snapshot) {
			s.Job.Steps[0].Workers = &job.Workers{Command: []job.Text{"worker"}, Streams: job.Streams{Stdout: "result"}}
		}},
		"late, with no checkpoint":        {shows: 200, isStoppedAfter: never},
		"once its checkpoint is written":  {shows: 200, saves: []int{300}, isStoppedAfter: 348},
		"not while that goes on":          {shows: 200, saves: []int{300, 310, 320}, isStoppedAfter: 368},
		"not long after it":               {shows: 420, saves: []int{300}, isStoppedAfter: never},
		"not if the state is not on disk": {shows: 200, saves: []int{300}, change: func(s *status.Snapshot) { s.Saved.CheckpointCPU = 0 }},
		"after a queue's only unit":       {shows: 200, saves: []int{300}, change: queue(1), isStoppedAfter: 300},
		"not while its other units run":   {shows: 200, saves: []int{300}, change: queue(2)},
	} {
		n, now := open(t.TempDir(), nil), task(0, 0.05)
		if n.BetweenSteps(now); n.answer() != nil {
			t.Fatalf("%s: it knew before the step ran", name)
		}
		now.Activity.Step = &now.Job.Steps[0]
		stopped := never
		for second := 1; second < 500 && stopped == never; second++ {
			wall := float64(second)
			now.State.Wall, now.State.Held, now.State.CPU = wall, wall*15/16, wall/20
			if slices.Contains(c.saves, second) {
				now.State.CheckpointCPU, now.Saved.CheckpointCPU = now.State.CPU, now.State.CPU
			}
			if second >= c.shows {
				now.Use.Sample.MainCPU = 1
			}
			if c.change != nil {
				c.change(&now)
			}
			if n.DuringStep(now); n.answer() != nil {
				stopped = second
			}
		}
		if stopped != c.isStoppedAfter {
			t.Errorf("%s: stopped after %d s, want %d", name, stopped, c.isStoppedAfter)
		}
	}
}

func TestAStepWhoseEndIsNotSavedIsNotPutAtRisk(t *testing.T) {
	n, now := open(t.TempDir(), nil), starvedTask()
	now.Job.Steps, now.Plan.Steps = append(now.Job.Steps, now.Job.Steps...), append(now.Plan.Steps, now.Plan.Steps...)
	now.State.Shares, now.Use.Profile = []float64{1}, make([]profile.Step, 2)
	for _, saved := range [][]float64{nil, {1}} {
		now.Saved.Shares = saved
		if n.BetweenSteps(now); (n.answer() != nil) != (saved != nil) {
			t.Errorf("with %v saved", saved)
		}
	}
}

func TestAWaitGoesByTheRecordOrElseByItsOwnCount(t *testing.T) {
	good, broken := t.TempDir(), t.TempDir()
	testkit.Check(t, os.WriteFile(filepath.Join(broken, "allot_ledger"), nil, 0o644))
	for i, c := range []struct {
		dir         string
		first, want bool
	}{{good, false, true}, {good, true, false}, {broken, true, true}, {broken, false, false}} {
		n, end := open(c.dir, nil), &ending.Ending{Cause: Disk, Notice: c.first}
		n.Settle(end)
		n.answer()
		if settled, done := n.Settle(end); !done || settled.Notice != c.want {
			t.Errorf("wait %d: %+v, %v", i, settled, done)
		}
	}
}

func TestAMistakeIsWaitedOutUntilTheDeadline(t *testing.T) {
	file := filepath.Join(t.TempDir(), "allot.toml")
	synctest.Test(t, func(t *testing.T) {
		n, now := open("", InSettings(file, errors.New("bad"))), task(1, 1)
		now.Terms.Deadline = time.Now().Add(30 * 24 * time.Hour)
		for ; now.State.Waits < MostTemporaryExits; now.State.Waits++ {
			time.Sleep(n.AwaitCorrection(now).Delay)
		}
		if end := n.AwaitCorrection(now); end != nil {
			t.Fatalf("with no exits left: %+v", end)
		}
		testkit.Check(t, os.WriteFile(file, nil, 0o644))
		time.Sleep(lookEvery)
		if end := n.AwaitCorrection(now); end == nil || end.Delay != briefDelay {
			t.Fatalf("after a change of the file: %+v", end)
		}
		now.State.Waits, now.Terms.Deadline = 20, time.Now().Add(ReportMargin+time.Hour)
		time.Sleep(n.AwaitCorrection(now).Delay)
		if end := n.AwaitCorrection(now); !end.Final() || time.Until(now.Terms.Deadline) < ReportMargin {
			t.Errorf("%v before the deadline: %+v", time.Until(now.Terms.Deadline), end)
		}
	})
}

func TestALateTaskStillLeavesTimeToCorrectAMistake(t *testing.T) {
	for checkpointCPU, least := range map[float64]time.Duration{0: 30 * time.Minute, 3600: LeastWaitWithWork} {
		n, now := open("", InSettings("allot.toml", errors.New("bad"))), task(1, 1)
		now.Terms.Deadline, now.State.CheckpointCPU = time.Now(), checkpointCPU
		var waited time.Duration
		for end := n.AwaitCorrection(now); !end.Final(); end = n.AwaitCorrection(now) {
			waited, now.State.Waits = waited+end.Delay, now.State.Waits+1
		}
		if waited < least || waited > 2*least {
			t.Errorf("with %g s saved, it waited for %v", checkpointCPU, waited)
		}
	}
}

func TestAGrantThatShrinksBetweenStepsIsJudgedAgain(t *testing.T) {
	n, now := open(t.TempDir(), nil), task(1, 1)
	if n.BetweenSteps(now); n.answer() != nil {
		t.Fatal("a whole CPU got a notice")
	}
	now.Plan = starvedTask().Plan
	if n.BetweenSteps(now); n.answer() == nil {
		t.Error("a twentieth of a CPU got none")
	}
}
