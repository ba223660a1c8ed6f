package notice

import (
	"errors"
	"os"
	"path/filepath"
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
		"no work is left":               {starvedTask(), func(s *status.Snapshot) { s.State.Shares = []float64{1} }, ""},
		"late":                          {lateTask(), nil, "miss its deadline: it needs 3.0 h more and has 2.0 h. Raise cpu_usage to 1 in"},
		"late with all that it can use": {lateTask(), func(s *status.Snapshot) { s.SecondsLeft = new(1e6) }, ""},
		"late for its heat": {lateTask(), func(s *status.Snapshot) {
			s.Terms.Temperature = terms.TemperatureLimit{Celsius: 70, Setting: "max_temperature in allot.toml"}
			s.Use.UnderGrant = cgroup.Usage{Running: time.Minute, Held: time.Minute / 2, Cooling: time.Minute / 2}
		}, "Raise max_temperature in allot.toml to 75"},
	} {
		if c.change != nil {
			c.change(&c.now)
		}
		found := problems(c.now, 0, time.Now())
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
	const hour = 3600
	queue := func(workers int) func(*status.Snapshot) {
		return func(s *status.Snapshot) {
			s.Job.Steps[0].Command = nil
			s.Job.Steps[0].Workers, s.Activity.Workers = &job.Workers{Command: []job.Text{"unit"}, Units: 9, Max: 9}, workers
		}
	}
	for name, c := range map[string]struct {
		wall, cpu, savedCPU float64
		change              func(*status.Snapshot)
		stops               bool
	}{
		"still starting up": {wall: 15, cpu: 1},
		"early":             {wall: 20, cpu: 1, stops: true},
		"early, but paying back a debt": {wall: 20, cpu: 3, change: func(s *status.Snapshot) {
			s.Use.UnderGrant = cgroup.Usage{CPU: 3 * time.Second, Running: 20 * time.Second}
		}},
		"early, but suspended":        {wall: 20, cpu: 1, change: func(s *status.Snapshot) { s.Suspended = true }},
		"early, at a terminal":        {wall: 20, cpu: 1, change: func(s *status.Snapshot) { s.Terms.Restarts.Automatic = false }},
		"early, with no exits left":   {wall: 20, cpu: 1, change: func(s *status.Snapshot) { s.State.Waits = 80 }},
		"early, with much CPU used":   {wall: 20, cpu: 31},
		"an hour with no checkpoint":  {wall: hour, cpu: 25},
		"just after a checkpoint":     {wall: hour, cpu: 180, savedCPU: 179.9, stops: true},
		"after one that took a while": {wall: hour, cpu: 180, savedCPU: 170},
		"after a queue's only unit":   {wall: hour, cpu: 180, savedCPU: 179.9, change: queue(1), stops: true},
		"while its other units run":   {wall: hour, cpu: 180, savedCPU: 179.9, change: queue(2)},
	} {
		n, now := open(t.TempDir(), nil), task(0, 0.05)
		if n.BetweenSteps(now); n.answer() != nil {
			t.Fatalf("%s: it knew before the step ran", name)
		}
		now.Activity.Step, now.Use.Sample.MainCPU = &now.Job.Steps[0], 1
		now.State.Wall, now.State.CPU, now.Saved.CheckpointCPU = c.wall, c.cpu, c.savedCPU
		if c.change != nil {
			c.change(&now)
		}
		n.DuringStep(now)
		if end := n.answer(); (end != nil) != c.stops || (end != nil && !end.Notice) {
			t.Errorf("%s: %+v", name, end)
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
