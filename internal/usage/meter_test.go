package usage

import (
	"cmp"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"allot/cgroup"
	"allot/gpu"
	"allot/internal/host"
	"allot/internal/job"
	"allot/internal/proc"
	"allot/internal/profile"
	"allot/internal/state"
	"allot/internal/status"
	"allot/internal/terms"
	"allot/plan"
)

const mainFamily, daemonFamily proc.Family = 1, 9

func notDaemon(family proc.Family) bool { return family != daemonFamily }

// fakeGroup is a Source, with the meter that reads it.
type fakeGroup struct {
	meter      *Meter
	log        strings.Builder
	usage      cgroup.Usage
	shares     []cgroup.Share
	measuredAt time.Time
}

func newFakeGroup() *fakeGroup {
	g := &fakeGroup{measuredAt: time.Now().Add(time.Hour)} // after the start of any step
	g.meter = NewMeter(g, zerolog.New(&g.log))
	return g
}

func (g *fakeGroup) Usage() cgroup.Usage                    { return g.usage }
func (g *fakeGroup) Breakdown() ([]cgroup.Share, time.Time) { return g.shares, g.measuredAt }

func (g *fakeGroup) Processes() (processes []proc.Info) {
	for _, share := range g.shares {
		processes = append(processes, share.Info)
	}
	return processes
}

func (g *fakeGroup) spend(cpu, running, held time.Duration) {
	u := &g.usage
	u.CPU, u.Running, u.Held = u.CPU+cpu*time.Second, u.Running+running*time.Second, u.Held+held*time.Second
}

// observe shows the meter a main program and its children with these sizes, and a large daemon.
func (g *fakeGroup) observe(workers int, sizes ...uint64) {
	g.shares = []cgroup.Share{process(daemonFamily, true, 1000, 1e12)}
	for i, size := range sizes {
		g.shares = append(g.shares, process(mainFamily, i == 0, 0, size))
	}
	g.meter.ObserveStep(workers, notDaemon, mainFamily)
}

func process(family proc.Family, leader bool, cpuSeconds int, memory uint64) cgroup.Share {
	return cgroup.Share{Info: proc.Info{Family: family, Leader: leader, CPU: time.Duration(cpuSeconds) * time.Second}, Memory: memory}
}

func TestTheMeterAddsThisRunToItsOwnFieldsAndTouchesNoOthers(t *testing.T) {
	got := state.State{Starts: 2, Progress: 0.5, Shares: []float64{1}, Step: state.Step{Seconds: 4, Outgrown: state.Outgrown{Times: 1}}}
	want := got
	want.CPU, want.CheckpointCPU, want.Wall, want.Held, want.PeakMemory, want.Step.Seen.Seconds = 10, 8, 20, 3, 500, 6
	g := newFakeGroup()
	g.meter.Restore(want)
	if g.meter.SaveTo(&got); !reflect.DeepEqual(got, want) {
		t.Errorf("restored: got %+v, want %+v", got, want)
	}
	g.spend(5, 6, 1)
	g.meter.Checkpointed()
	g.spend(2, 1, 0)
	g.usage.PeakMemory = 400
	want.CPU, want.CheckpointCPU, want.Wall, want.Held = 17, 15, 27, 4
	if g.meter.SaveTo(&got); !reflect.DeepEqual(got, want) {
		t.Errorf("later: got %+v, want %+v", got, want)
	}
}

func TestAStepsUseIsDividedBetweenItsMainProgramAndOneWorker(t *testing.T) {
	main, daemon := process(mainFamily, true, 20, 100), process(daemonFamily, true, 999, 999)
	child := process(mainFamily, false, 10, 10)
	for name, c := range map[string]struct {
		workers *job.Workers
		shares  []cgroup.Share
		want    profile.Sample
	}{
		"its own workers": {&job.Workers{}, []cgroup.Share{main, daemon, child, child},
			profile.Sample{MainCPU: 2, WorkerCPU: 1, MainMemory: 100, WorkerMemory: 10}},
		"a pool, where each has a child": {&job.Workers{Command: []job.Text{"w"}},
			[]cgroup.Share{main, daemon, child, process(2, true, 4, 30), process(2, false, 1, 5), process(3, true, 5, 30)},
			profile.Sample{MainCPU: 3, WorkerCPU: 0.5, MainMemory: 110, WorkerMemory: 35}},
		"packed units": {&job.Workers{Packed: true, Units: 8}, []cgroup.Share{process(mainFamily, true, 30, 110), child},
			profile.Sample{MainCPU: 2, WorkerCPU: 0.25, MainMemory: 100, WorkerMemory: 10}},
	} {
		g := newFakeGroup()
		g.spend(77, 77, 7) // by an earlier step
		g.meter.BeginStep(Start{Step: &job.Step{Workers: c.workers}})
		g.spend(40, 20, 10) // 4 CPUs while it may run
		g.meter.NoteGPU(gpu.Reading{Utilization: 1, Memory: 7})
		g.meter.NoteGPU(gpu.Reading{Utilization: 0.5, Memory: 3})
		g.shares = c.shares
		g.meter.ObserveStep(2, notDaemon, mainFamily)
		c.want.Workers, c.want.Seconds, c.want.GPUUtilization, c.want.GPUMemory = 2, 20, 0.75, 7
		if got := g.meter.FinishStep().Sample; got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
		var after state.State
		if g.meter.SaveTo(&after); after.Step.Seen != (state.Seen{}) {
			t.Errorf("%s: the next step inherits %+v", name, after.Step.Seen)
		}
	}
}

func TestAReadingFromBeforeAStepIsNotItsOwn(t *testing.T) {
	g := newFakeGroup()
	g.measuredAt = time.Now().Add(-time.Hour)
	g.meter.BeginStep(Start{Step: &job.Step{}})
	if g.observe(0, 500); g.meter.FinishStep().MainMemory != 0 {
		t.Error("the step was charged with an earlier one's memory")
	}
}

func TestTheLongestRunGivesTheAveragesAndAllRunsTheTime(t *testing.T) {
	for fraction, wantSeconds := range map[float64]float64{0: 110, 0.9375: 160, 0.99: 110} {
		g := newFakeGroup()
		earlier := state.Seen{Seconds: 100, Averages: state.Averages{Seconds: 100, MainCPU: 3}}
		g.meter.Restore(state.State{Step: state.Step{Seen: earlier}})
		g.meter.BeginStep(Start{Step: &job.Step{}, Fraction: fraction})
		g.spend(10, 10, 0)
		g.observe(0, 1)
		if got := g.meter.FinishStep(); got.MainCPU != 3 || got.Seconds != wantSeconds {
			t.Errorf("resumed at %v: %+v", fraction, got.Sample)
		}
	}
}

func took(seconds float64) profile.Step {
	return profile.Step{Samples: []profile.Sample{{Seconds: seconds}}}
}

func TestTimeLeftGoesByEarlierTasksUntilThereIsAPace(t *testing.T) {
	g, j := newFakeGroup(), &job.Job{Steps: []job.Step{{}, {Daemon: true}, {}}}
	learned := []profile.Step{took(100), {}, took(50)}
	expect := func(what string, want float64) {
		t.Helper()
		if got := g.meter.SecondsLeft(j, 0, learned); got == nil {
			t.Errorf("%s: unknown, want %v", what, want)
		} else if *got != want {
			t.Errorf("%s: %v, want %v", what, *got, want)
		}
	}
	if g.meter.SecondsLeft(j, 0, []profile.Step{took(100), {}, {}}) != nil {
		t.Error("it knows the time of a step that was never seen")
	}
	g.meter.Restore(state.State{Progress: 0.25})
	g.meter.BeginStep(Start{Step: &j.Steps[0], Fraction: 0.5})
	g.spend(0, 10, 0)
	expect("10 s into the second half", 90)
	g.meter.StepOutgrew()
	g.spend(0, 1000, 0)
	expect("after a long wait for memory", 150)
	for _, now := range []state.State{{Wall: 1, Progress: 0.25}, {Wall: 50, Progress: 0.5}, {Wall: 60, Progress: 0.75}, {Wall: 99, Progress: 0.75}} {
		g.meter.NotePace(now)
	}
	expect("at a quarter in 10 s", 10)
	for _, now := range []state.State{{Wall: 100, Progress: 0}, {Wall: 110, Progress: 0.25}, {Wall: 130, Progress: 0.5}} {
		g.meter.NotePace(now)
	}
	expect("after a fall, at a quarter in 20 s", 40)
}

func TestEachWarningWaitsForSettledFiguresAndComesOnce(t *testing.T) {
	g := newFakeGroup()
	now := status.Snapshot{
		Terms: &terms.Terms{Host: host.Host{CPUs: 4}, Deadline: time.Now().Add(-time.Hour)}, Plan: plan.Plan{CPUs: 1},
		Job:      &job.Job{Steps: []job.Step{{Command: []job.Text{"app"}, CPU: 2}}},
		Activity: status.Activity{Step: &job.Step{}}, SecondsLeft: new(100.0),
	}
	for second := 1; second <= 20; second++ {
		now.Usage.Running = time.Duration(second) * time.Second
		now.Usage.CPU, now.Usage.Held = now.Usage.Running, now.Usage.Running/2
		now.Use.UnderGrant, now.Use.Settled = now.Usage, second >= 11
		g.meter.NotePace(state.State{Wall: float64(second), Progress: float64(second) / 100})
		g.meter.Warn(now)
		for text, from := range map[string]int{"deadline has passed": 6, "held back": 11} {
			if got, want := strings.Count(g.log.String(), text), min(1, second/from); got != want {
				t.Fatalf("after %d s, %q was said %d times", second, text, got)
			}
		}
	}
}

func TestHelpersAreNotTakenForWorkers(t *testing.T) {
	g := newFakeGroup()
	g.meter.BeginStep(Start{Step: &job.Step{Workers: &job.Workers{Memory: 50e6}}})
	g.spend(20, 20, 0)
	g.shares = []cgroup.Share{process(mainFamily, true, 20, 100e6), process(mainFamily, false, 0, 1e6), process(mainFamily, false, 0, 1e6)}
	g.meter.ObserveStep(2, notDaemon, mainFamily)
	if got, want := g.meter.FinishStep().Sample, (profile.Sample{MainCPU: 1, MainMemory: 102e6, Seconds: 20, UnseenWorkers: 2}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestUseUnderOneGrantIsNotSetAgainstAnother(t *testing.T) {
	g := newFakeGroup()
	run := func(grant float64, seconds int, cpus time.Duration) *float64 {
		g.meter.NoteGrant(grant)
		for range seconds {
			g.spend(cpus, 1, 0)
			g.meter.NoteRate()
		}
		return g.meter.Use(nil).RecentCPUs
	}
	if rate := run(4, 30, 4); rate == nil || *rate != 4 {
		t.Errorf("under the first grant: %v", rate)
	}
	if rate := run(1, 3, 1); rate != nil {
		t.Errorf("just after the change: %v", *rate)
	}
	if rate := run(1, 27, 1); rate == nil || *rate != 1 {
		t.Errorf("under the second grant: %v", rate)
	}
	var now state.State
	if g.meter.SaveTo(&now); now.MeanGrant != 2.5 {
		t.Errorf("the mean grant is %v", now.MeanGrant)
	}
}

func TestAQueueThatWasResizedTeachesTheUseOfOneWorker(t *testing.T) {
	g := newFakeGroup()
	g.meter.BeginStep(Start{Step: &job.Step{Workers: &job.Workers{Command: []job.Text{"unit"}}}})
	for _, workers := range []int{4, 1} {
		g.meter.ObserveStep(workers, notDaemon, proc.Unclaimed)
		g.spend(time.Duration(10*workers), 10, 0)
	}
	g.meter.ObserveStep(1, notDaemon, proc.Unclaimed)
	got := g.meter.FinishStep()
	var saved state.State
	if g.meter.SaveTo(&saved); got.WorkerCPU != 1 || saved.Workers != 4 {
		t.Errorf("it learned %+v, and saved %d workers", got.Sample, saved.Workers)
	}
}

func TestPausesForHeatCountInTheTimeLeftButNotInWhatIsLearned(t *testing.T) {
	g, j := newFakeGroup(), &job.Job{Steps: []job.Step{{}}}
	g.meter.BeginStep(Start{Step: &j.Steps[0]})
	g.spend(50, 200, 150)
	g.usage.Cooling = 150 * time.Second
	g.meter.NoteGPU(gpu.Reading{Utilization: 0.2})
	g.observe(0, 1e6)
	if left := g.meter.SecondsLeft(j, 0, []profile.Step{took(100)}); left == nil || *left != 200 {
		t.Errorf("halfway after 200 s, it has %v s left", *cmp.Or(left, new(0.0)))
	}
	if s := g.meter.FinishStep(); s.Seconds != 50 || s.MainCPU != 1 || s.GPUUtilization != 0.8 {
		t.Errorf("it learned %+v", s.Sample)
	}
}
