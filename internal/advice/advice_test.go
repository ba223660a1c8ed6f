package advice

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"allot/gpu"
	"allot/internal/appconfig"
	"allot/internal/job"
	"allot/internal/profile"
	"allot/internal/testkit/seeded"
	"allot/plan"
)

const gb, gib = 1_000_000_000, 1 << 30

func cards(n int, memory uint64) []gpu.Card {
	return slices.Repeat([]gpu.Card{{Name: "card", TotalMemory: memory}}, n)
}

var big = Machine{CPUs: 48, Memory: 64 * gib, GPUs: cards(7, 8*gib)}

func parse(t rapid.TB, step string) *job.Job {
	j, err := job.ParseTOML("job.toml", []byte("[[step]]\ncommand = ['app']\n"+step), nil)
	if err != nil {
		t.Fatal(err)
	}
	return j
}

func summary(a Advice) string {
	return fmt.Sprintf("cpus %g, gpus %g, %d by %s, fits %t", a.CPUs, a.GPUs, a.MaxConcurrent, a.LimitedBy, a.Fits)
}

func TestJobs(t *testing.T) {
	const onGPU, workers = "gpu_memory = '4GB'\n", "[step.workers]\nunits = 32\ncpu = 0.15\n"
	const byHand = "cpus 5, gpus 1, 3 by memory, fits true"
	half := big
	half.BusyMemory, half.IdleMemory, half.CPUPercent = 0.5, 0.5, 50
	for name, c := range map[string]struct {
		step    string
		machine Machine
		want    string
	}{
		"20 GB":                 {onGPU + "memory = '20GB'\n" + workers, big, byHand},
		"with a main process":   {onGPU + "memory = '20GB'\ncpu = 0.2\n" + workers, big, byHand},
		"memory in the workers": {onGPU + "memory = '4GB'\ncpu = 0.2\n" + workers + "memory = '500MB'", big, byHand},
		"20 GiB is too much":    {onGPU + "memory = '20GiB'\n" + workers, big, "cpus 5, gpus 1, 2 by memory, fits true"},
		"just over five":        {onGPU + "cpu = 0.21\n" + workers, big, "cpus 6, gpus 1, 7 by gpu, fits true"},
		"packed is smaller":     {onGPU + "memory = '4GB'\n" + workers + "memory = '500MB'\npacked = true", big, "cpus 5, gpus 1, 7 by gpu, fits true"},
		"preferences":           {onGPU + "memory = '20GB'\n" + workers, half, "cpus 5, gpus 1, 1 by memory, fits true"},
		"narrow host":           {workers, Machine{CPUs: 3.5, Memory: gib}, "cpus 3, gpus 0, 1 by cpu, fits true"},
		"few workers fit":       {workers + "memory = '1GB'", Machine{CPUs: 16, Memory: 10 * gb}, "cpus 2, gpus 0, 1 by memory, fits true"},
		"nothing declared":      {"", big, "cpus 1, gpus 0, 48 by cpu, fits true"},
		"threads only":          {"threads = 4", big, "cpus 4, gpus 0, 12 by cpu, fits true"},
		"card named":            {"env = { DEVICE = '${gpu}' }", big, "cpus 1, gpus 1, 7 by gpu, fits true"},
		"card not named":        {"env = { DEVICE = '$${gpu}' }", big, "cpus 1, gpus 0, 48 by cpu, fits true"},
		"too large":             {"memory = '62GB'", big, "cpus 1, gpus 0, 1 by memory, fits false"},
		"cards too small":       {"gpu_memory = '9GiB'", big, "cpus 1, gpus 1, 1 by gpu, fits false"},
		"daemon": {"memory = '10GB'\ncpu = 1\n[[step]]\ncommand = ['d']\ndaemon = true\ncpu = 0.5\nmemory = '10GB'",
			big, "cpus 2, gpus 0, 3 by memory, fits true"},
	} {
		if got := summary(Decide(JobNeed(parse(t, c.step), c.machine), c.machine, false)); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestTheGrantsReason(t *testing.T) {
	for want, need := range map[string]Need{
		"cpu_usage 2: a task needs 2 CPUs": {CPUs: 2, GPU: true},
		"avg_ncpus 2: a task was measured to need 1.23 CPUs for the workers that fit here, which is rounded up to whole CPUs": {CPUs: 1.2345, Measured: true, NarrowedBy: ByMemory},
		"avg_ncpus 4: a task needs 5 CPUs, but BOINC may use only 4 here, and a wider task may never start":                   {CPUs: 5},
	} {
		if got := Decide(need, Machine{CPUs: 4}, false).Reasons[0]; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestSharing(t *testing.T) {
	two := Machine{CPUs: 16, Memory: 64 * gib, GPUs: cards(2, 8*gib)}
	for _, c := range []struct {
		cpus, use float64
		memory    uint64
		share     bool
		want      string
	}{
		{1, 0.3, gib, false, "cpus 1, gpus 1, 2 by gpu, fits true"},
		{1, 0.3, gib, true, "cpus 1, gpus 0.33, 6 by gpu, fits true"},
		{1, 0.3, 3 * gib, true, "cpus 1, gpus 0.5, 4 by gpu, fits true"},
		{1, 0.6, gib, true, "cpus 1, gpus 1, 2 by gpu, fits true"},
		{1, 0, gib, true, "cpus 1, gpus 1, 2 by gpu, fits true"},
		{1, 0.01, gib, true, "cpus 1, gpus 0.25, 8 by gpu, fits true"},
		{5, 0.1, gib, true, "cpus 5, gpus 0.5, 3 by cpu, fits true"},
		{8, 0.1, gib, true, "cpus 8, gpus 1, 2 by cpu, fits true"},
	} {
		if got := summary(Decide(Need{GPU: true, CPUs: c.cpus, GPUUse: c.use, GPUMemory: c.memory}, two, c.share)); got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func TestATaskWithSeveralCardsKeepsThemAll(t *testing.T) {
	j := parse(t, "cpu = 1\ngpu_memory = '4GB'")
	j.GPUs = 2
	for count, want := range map[int]string{
		0: "cpus 1, gpus 2, 16 by cpu, fits true", 1: "cpus 1, gpus 2, 1 by gpu, fits false", 5: "cpus 1, gpus 2, 2 by gpu, fits true",
	} {
		m := Machine{CPUs: 16, GPUs: cards(count, 8*gib)}
		measured := []profile.Step{{Samples: []profile.Sample{{MainCPU: 1, GPUMemory: gb, GPUUtilization: 0.1, Seconds: 100}}}}
		for _, need := range []Need{JobNeed(j, m), TaskNeed(j, 1, measured, m)} {
			if got := summary(Decide(need, m, true)); got != want {
				t.Errorf("with %d cards: %s, want %s", count, got, want)
			}
		}
	}
}

func TestNoiseCostsNoCPU(t *testing.T) {
	for measured, want := range map[float64]float64{0.01: 1, 1.004: 1, 1.06: 2, 4.8: 5, 5.04: 5} {
		if got := Decide(Need{CPUs: measured, Measured: true}, big, false).CPUs; got != want {
			t.Errorf("measured %g: got %g, want %g", measured, got, want)
		}
	}
}

func TestSmallCardIsNamedAndLeftOut(t *testing.T) {
	m := Machine{CPUs: 16, GPUs: append(cards(2, 8*gib), cards(1, 2*gib)...)}
	a := Decide(Need{GPU: true, GPUMemory: 4 * gb}, m, false)
	if a.MaxConcurrent != 2 || len(a.Warnings) != 1 || !strings.Contains(a.Warnings[0], "GPU 2") {
		t.Errorf("got %+v", a)
	}
}

func TestVersionsOfOneAppAgree(t *testing.T) {
	all := []Advice{
		Decide(Need{App: "a", PlanClass: "cuda1", GPU: true, CPUs: 2}, big, false),
		Decide(Need{App: "a", PlanClass: "cuda2", GPU: true, CPUs: 12}, big, false),
		Decide(Need{App: "a", CPUs: 3}, big, false),
		Decide(Need{App: "b", CPUs: 3}, big, false),
	}
	Reconcile(all)
	for i, want := range [][2]int{{12, 4}, {12, 4}, {3, 4}, {3, 16}} {
		if got := [2]int{int(all[i].CPUs), all[i].MaxConcurrent}; got != want {
			t.Errorf("version %d: got %v, want %v", i, got, want)
		}
	}
}

// The advised tasks fit side by side, one more would not, and each gets all the workers that the host could give it.
func TestAdviceFillsTheHostAndNoMore(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		draw := func(least, most int) int { return rapid.IntRange(least, most).Draw(t, "n") }
		m := Machine{CPUs: float64(draw(1, 128)), Memory: uint64(draw(2, 256)) * gib, CPUPercent: float64(draw(0, 100)), GPUs: cards(draw(1, 8), 8*gib)}
		packed := draw(0, 1) == 1
		j := parse(t, fmt.Sprintf("cpu = %d.0e-1\nmemory = '1GB'\ngpu_memory = '1GB'\n[step.workers]\nunits = %d\ncpu = %d.0e-2\nmemory = '%dMB'\npacked = %t",
			draw(0, 20), draw(1, 64), draw(1, 100), draw(1, 900), packed))
		need := JobNeed(j, m)
		need.App = "a<&>"
		a := Decide(need, m, false)
		_, room := m.usableMemory()
		at := func(cpus float64) plan.Step { return plan.Make(j, plan.Grant{CPUs: cpus, Memory: room}).Steps[0] }
		fit := func(n int) bool {
			return n*int(a.CPUs) <= m.UsableCPUs() && uint64(n)*at(a.CPUs).Memory <= room && n <= len(m.GPUs)
		}
		if a.MaxConcurrent < 1 || !fit(a.MaxConcurrent) || fit(a.MaxConcurrent+1) {
			t.Fatalf("%+v", a)
		}
		if whole := at(float64(m.UsableCPUs())); !packed && at(a.CPUs).Workers != whole.Workers {
			t.Fatalf("%d workers at the advice, %d with the whole host", at(a.CPUs).Workers, whole.Workers)
		}
		c := appconfig.Parse([]byte(appconfig.Render(Decide(need, m, false).Setting)))
		if got := c.Apply(appconfig.Version{App: need.App, GPU: true}); got.CPUs != a.CPUs || got.MaxConcurrent != a.MaxConcurrent || len(c.Findings)+len(got.Findings) > 0 {
			t.Fatalf("the snippet reads as %+v with %v", got, c.Findings)
		}
	})
}

func TestANarrowRunIsScaledToTheFullJob(t *testing.T) {
	train := profile.Step{FullWorkers: 32, Samples: []profile.Sample{
		{Workers: 5, MainCPU: 0.2, WorkerCPU: 0.151, MainMemory: 4 * gb, WorkerMemory: gb / 2, GPUMemory: gb, GPUUtilization: 0.4, Seconds: 1000},
	}}
	compile := profile.Step{Samples: []profile.Sample{{MainCPU: 12, GPUUtilization: 1, Seconds: 5}}}
	needs := ProfileNeeds([]profile.Profile{
		{App: "a", UsesGPU: true, Steps: []profile.Step{{}}},
		{App: "a", UsesGPU: true, Steps: []profile.Step{compile, train}},
		{App: "a", UsesGPU: true, Steps: []profile.Step{compile}},
	}, big)
	if len(needs) != 1 || needs[0].GPUUse != 0.4 || summary(Decide(needs[0], big, false)) != "cpus 5, gpus 1, 3 by memory, fits true" {
		t.Errorf("got %+v", needs)
	}
}

func TestWorkersThatAreThreadsAreScaledByWhatTheyDeclare(t *testing.T) {
	step := profile.Step{FullWorkers: 32, DeclaredCPU: 0.15, Samples: []profile.Sample{{MainCPU: 0.95, UnseenWorkers: 5}}}
	m := Machine{CPUs: 16}
	if got := CPUGrant(ProfileNeeds([]profile.Profile{{Steps: []profile.Step{step}}}, m)[0], m); got != 5 {
		t.Errorf("got %v CPUs, want 0.2 + 32 * 0.15", got)
	}
}

func TestAStepThatIsStillToComeCountsAsItIsDeclared(t *testing.T) {
	j, m := job.New("job.toml", job.TOML), Machine{CPUs: 16}
	j.Steps = []job.Step{{Command: []job.Text{"first"}, CPU: 8}, {Command: []job.Text{"second"}, CPU: 3}}
	ran := profile.Step{Samples: []profile.Sample{{MainCPU: 2, Seconds: 10}}}
	for finished, c := range []struct {
		steps []profile.Step
		want  float64
	}{{[]profile.Step{{}, {}}, 8}, {[]profile.Step{ran, {}}, 3}, {[]profile.Step{ran, ran}, 2}} {
		if got := CPUGrant(TaskNeed(j, finished, c.steps, m), m); got != c.want {
			t.Errorf("after %d of the steps: %v CPUs, want %v", finished, got, c.want)
		}
	}
}
