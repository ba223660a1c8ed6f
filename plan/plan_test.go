package plan

import (
	"math"
	"slices"
	"strings"
	"testing"

	"allot/internal/job"
)

func parse(t *testing.T, text string) *job.Job {
	t.Helper()
	j, err := job.ParseTOML("job.toml", []byte(text), nil)
	if err != nil {
		t.Fatal(err)
	}
	return j
}

func shipped(t *testing.T, name string, set map[string]string) *job.Job {
	t.Helper()
	j, err := job.Load("../configs/jobs/"+name, name, set)
	if err != nil {
		t.Fatal(err)
	}
	return j
}

func TestGPUGRID(t *testing.T) {
	j := shipped(t, "gpugrid.toml", nil)
	for _, c := range []struct {
		grant   Grant
		workers int
		by      string
		fits    bool
	}{
		{Grant{CPUs: 5, Memory: 64e9}, 32, ByMax, true},
		{Grant{CPUs: 4.99, Memory: 64e9}, 31, ByCPU, true},
		{Grant{CPUs: 4, Memory: 64e9}, 25, ByCPU, true},
		{Grant{CPUs: 1, Memory: 64e9}, 5, ByCPU, true},
		{Grant{CPUs: 0.1, Memory: 64e9}, 1, ByMin, true},
		{Grant{CPUs: 5, Memory: 8e9}, 21, ByMemory, true},
		{Grant{CPUs: 5, Memory: 4_184e6}, 1, ByMemory, true},
		{Grant{CPUs: 5, Memory: 4_184e6 - 1}, 1, ByMemory, false},
		{Grant{CPUs: 5, Memory: 4e9}, 1, ByMemory, false},
		{Grant{CPUs: 5, Memory: 8e9, MemoryLimit: 64e9}, 21, ByMemory, true},
		{Grant{CPUs: 5, Memory: 4e9, MemoryLimit: 8e9}, 21, ByMemory, true},
		{Grant{CPUs: 5, Memory: 2e9, MemoryLimit: 4e9}, 1, ByMemory, false},
		{Grant{CPUs: 5, GPUAssigned: true}, 32, ByMax, true},
		{Grant{CPUs: 5, GPU: "small", GPUMemory: 3 << 30}, 32, ByMax, false},
		{Grant{CPUs: 5, GPU: "enough", GPUMemory: 4e9}, 32, ByMax, true},
		{Grant{CPUs: 1, Workers: 12}, 12, ByRequest, true},
		{Grant{CPUs: 1, Workers: 32}, 32, ByRequest, true},
		{Grant{CPUs: 1, Workers: 99}, 32, ByMax, true},
		{Grant{CPUs: 1, Workers: 30, Memory: 8e9}, 21, ByMemory, true},
	} {
		p := Make(j, c.grant)
		if s := p.Steps[0]; s.Workers != c.workers || s.LimitedBy != c.by || p.Fits != c.fits || (s.Misfit == "") != c.fits {
			t.Errorf("%+v gave %+v; want %d workers by %s, fits %v", c.grant, s, c.workers, c.by, c.fits)
		}
	}
}

func TestSizing(t *testing.T) {
	const step = "[[step]]\ncommand = ['a']\n"
	const daemon = "[[step]]\ncommand = ['d']\ndaemon = true\ncpu = 1\nmemory = '1GB'\n"
	for _, c := range []struct {
		job                         string
		grant                       Grant
		workers, threads, perWorker int
		by                          string
		need                        float64
	}{
		{step, Grant{CPUs: 3.9}, 0, 3, 0, ByNothing, 0},
		{step, Grant{CPUs: 0.1}, 0, 1, 0, ByNothing, 0},
		{step, Grant{CPUs: 8, MaxThreads: 2}, 0, 2, 0, ByNothing, 0},
		{step, Grant{CPUs: 2, MaxThreads: 8}, 0, 2, 0, ByNothing, 0},
		{step, Grant{CPUs: 1e300}, 0, job.MaxThreads, 0, ByNothing, 0},
		{step + "threads = 3", Grant{CPUs: 1, MaxThreads: 2}, 0, 3, 0, ByNothing, 0},
		{step + "workers = {}", Grant{CPUs: 6}, 6, 1, 1, ByCPU, 6},
		{step + "workers = {}", Grant{CPUs: 1e300}, job.MaxWorkers, job.MaxThreads, job.MaxThreads, ByMax, job.MaxWorkers},
		{step + "workers = {max = 2}", Grant{CPUs: 7}, 2, 3, 3, ByMax, 2},
		{step + "workers = {units = 4, max = 9}", Grant{CPUs: 7}, 4, 1, 1, ByMax, 4},
		{step + "workers = {cpu = 2}", Grant{CPUs: 7}, 3, 2, 2, ByCPU, 6},
		{step + "workers = {cpu = 0.1}", Grant{CPUs: 0.3}, 3, 1, 1, ByCPU, 0.3}, // 2.9999999999999996 in floating point
		{step + "workers = {cpu = 0, max = 5}", Grant{CPUs: 1}, 5, 1, 1, ByMax, 0},
		{step + "workers = {min = 4}", Grant{CPUs: 1}, 4, 1, 1, ByMin, 4},
		{step + "workers = {min = 0}", Grant{CPUs: 0.5}, 0, 1, 1, ByCPU, 0},
		{step + "workers = {units = 32, even = true}", Grant{CPUs: 15}, 8, 1, 1, ByEven, 32},
		{step + "workers = {units = 32, even = true}", Grant{CPUs: 16}, 16, 1, 1, ByCPU, 32},
		{step + "workers = {units = 32, even = true, min = 3}", Grant{CPUs: 3}, 4, 1, 1, ByEven, 32},
		{step + "workers = {units = 32, even = true, max = 20}", Grant{CPUs: 32}, 16, 2, 2, ByEven, 16},
		{step + "workers = {units = 32, packed = true, cpu = 0.15}", Grant{CPUs: 0.5}, 1, 1, 1, ByCPU, 4.8},
		{step + "cpu = 0.9\nworkers = {units = 32, packed = true}", Grant{CPUs: 2.5}, 3, 2, 1, ByCPU, 32.9},
		{step + "workers = {units = 32, packed = true, max = 2}", Grant{CPUs: 8}, 2, 8, 1, ByMax, 2},
		{step + "threads = 1\nworkers = {units = 32, packed = true}", Grant{CPUs: 4}, 4, 1, 1, ByCPU, 32},
		{"[[step]]\nworkers = {units = 10_000_000, command = ['a']}", Grant{CPUs: 2}, 2, 1, 1, ByCPU, 2},
		{step + "workers = {}\n" + daemon, Grant{CPUs: 4}, 3, 1, 1, ByCPU, 4},
		{step + "workers = {memory = '1GB'}\n" + daemon, Grant{CPUs: 4, Memory: 3e9}, 2, 1, 1, ByMemory, 3},
		{step + daemon, Grant{CPUs: 4}, 0, 3, 0, ByNothing, 1},
	} {
		s := Make(parse(t, c.job), c.grant).Steps[0]
		if s.Workers != c.workers || s.Threads != c.threads || s.WorkerThreads != c.perWorker || s.LimitedBy != c.by ||
			s.CPUNeed != c.need || s.Misfit != "" {
			t.Errorf("got %+v\nfor %+v", s, c)
		}
	}
}

func TestDaemonsCountOnceBesideEachStep(t *testing.T) {
	j := parse(t, `step = [{command = ["d"], daemon = true, memory = "2GB", gpu_memory = "1GB"},
		{command = ["a"], memory = "3GB", gpu_memory = "1GB"}]`)
	for grant, fits := range map[Grant]bool{
		{CPUs: 1, Memory: 5e9, GPUMemory: 2e9}:     true,
		{CPUs: 1, Memory: 5e9 - 1, GPUMemory: 2e9}: false,
		{CPUs: 1, Memory: 5e9, GPUMemory: 2e9 - 1}: false,
	} {
		p := Make(j, grant)
		if p.Fits != fits || p.Steps[0].Misfit != "" || p.Steps[0].Memory != 2e9 || p.Steps[1].Memory != 3e9 {
			t.Errorf("%+v gave %+v", grant, p)
		}
	}
}

func TestComputeCapability(t *testing.T) {
	j := parse(t, "[[step]]\ncommand = ['a']\ngpu_compute_capability = 7.5")
	for have, want := range map[int]string{0: "not checked", 601: "needs compute capability 7.5 and the card (X) has 6.1", 705: "", 1200: ""} {
		p := Make(j, Grant{CPUs: 1, GPU: "X", GPUMemory: 8e9, GPUCapability: have})
		said := p.Steps[0].Misfit + strings.Join(p.Warnings, "")
		if p.Fits != (have != 601) || !strings.Contains(said, want) || (said == "") != (want == "") {
			t.Errorf("a card of %d gave %+v", have, p)
		}
	}
}

func TestUnknownGrantIsOne(t *testing.T) {
	for _, grant := range []float64{0, -1, math.NaN(), math.Inf(1), math.Inf(-1)} {
		p := Make(job.Command([]string{"a"}), Grant{CPUs: grant, CPUsSource: "the BOINC client"})
		if p.CPUs != 1 || !strings.Contains(p.Reasons[0], "unknown") || len(p.Warnings) != 1 {
			t.Errorf("a grant of %v gave %+v", grant, p)
		}
	}
}

func TestReasons(t *testing.T) {
	j := shipped(t, "gpugrid.toml", nil)
	grant := Grant{CPUs: 4, CPUsSource: "the BOINC client", Memory: 16e9, MemoryLimit: 28e9, MemorySource: "preferences", GPU: "RTX", GPUMemory: 8e9}
	want := []string{
		"granted 4 CPUs (the BOINC client), 16 GB to 28 GB of memory (preferences), GPU RTX (8 GB)",
		"step 1 (train): 25 workers with 1 thread each, 8.6 GB; limited by CPU: 4, less 0.2, at 0.15 each",
	}
	if p := Make(j, grant); !slices.Equal(p.Reasons, want) || len(p.Warnings) > 0 {
		t.Errorf("got %q and %q", p.Reasons, p.Warnings)
	}
	misfit := "step 1 (train) does not fit: it needs 4.18 GB of memory with 1 worker and may use 4 GB (--memory); allow more memory, or use a larger host"
	if p := Make(j, Grant{CPUs: 4, Memory: 4e9, MemorySource: "--memory"}); p.Reasons[1] != misfit || p.Steps[0].Misfit != misfit {
		t.Errorf("got %q", p.Reasons)
	}
}

func TestWarnings(t *testing.T) {
	for _, c := range []struct {
		job   string
		grant Grant
		want  string
	}{
		{"gpugrid.toml", Grant{CPUs: 2.5, GPUMemory: 8e9}, ""},
		{"gpugrid.toml", Grant{CPUs: 2.49, GPUMemory: 8e9, CPUSetting: "cpu_usage"}, "can use 5 CPUs and has 2.49, so it may run past the client's time limit; raise cpu_usage"},
		{"gpugrid.toml", Grant{CPUs: 1, Memory: 8e9, GPUMemory: 8e9}, "can use 3.35 CPUs"},
		{"gpugrid.toml", Grant{CPUs: 1, GPUMemory: 8e9, Standalone: true}, "has 1, so it may take over twice as long; raise the CPU grant"},
		{"cartpole.toml", Grant{CPUs: 1}, ""},
		{"packed.toml", Grant{CPUs: 1, GPUMemory: 8e9}, "can use 5 CPUs"},
		{"gpugrid.toml", Grant{CPUs: 5}, "has no GPU"},
		{"gpugrid.toml", Grant{CPUs: 5, GPUAssigned: true}, "cannot be seen"},
		{"gpugrid.toml", Grant{CPUs: 5, GPUMemory: 8e9, Memory: 4e9, MemoryLimit: 8e9}, "planned for 8 GB"},
		{"gpugrid.toml", Grant{CPUs: 5, GPUMemory: 8e9, Workers: 40}, "gets 32 workers, not the 40 requested"},
		{"queue.toml", Grant{CPUs: 0.5}, ""},
		{"queue.toml", Grant{CPUs: 0.4}, "can use 1 CPU and"},
	} {
		got := Make(shipped(t, c.job, nil), c.grant).Warnings
		if len(got) != min(1, len(c.want)) || !strings.Contains(strings.Join(got, ""), c.want) {
			t.Errorf("%+v gave %q", c, got)
		}
	}
}

func TestCredit(t *testing.T) {
	const step = "[[step]]\ncommand = ['a']\n"
	for _, c := range []struct {
		job         *job.Job
		fpops, want float64
	}{
		{shipped(t, "gpugrid.toml", nil), 1e18, 87_500},
		{shipped(t, "gpugrid.toml", map[string]string{"steps": "50_000_000"}), 0, 175_000},
		{shipped(t, "gpugrid.toml", map[string]string{"steps": "0"}), 1e18, 0},
		{parse(t, step+"[credit]\nwork = 3\nper_unit = 0.1"), 0, 0.3},
		{parse(t, step), 86400e9, 200},
		{parse(t, step+"[credit]\ntrickle = '1h'"), 86400e9, 200},
		{parse(t, step), math.NaN(), 0},
		{parse(t, step), math.Inf(1), 0},
		{parse(t, step), -1, 0},
	} {
		if got := Make(c.job, Grant{CPUs: 1, FpopsEstimate: c.fpops}).Credit; got != c.want {
			t.Errorf("%+v with %v operations earns %v; want %v", c.job.Credit, c.fpops, got, c.want)
		}
	}
	if got := Fpops(200); got != 86400e9 {
		t.Errorf("200 credits are %v operations; want a day at 1 GFLOPS", got)
	}
}

func TestFraction(t *testing.T) {
	weighted := []job.Step{{Weight: 1}, {Weight: 9, Daemon: true}, {Weight: 3}}
	for _, c := range []struct {
		steps  []job.Step
		shares []float64
		want   float64
	}{
		{weighted, nil, 0},
		{weighted, []float64{1}, 0.25},
		{weighted, []float64{1, 1, 0.5}, 0.625},
		{weighted, []float64{7, 0, math.NaN()}, 0.25},
		{weighted, []float64{-1, 0, 1}, 0.75},
		{[]job.Step{{Weight: 0.1}, {Weight: 0.2}, {Weight: 0.7}}, []float64{1, 1, 1}, 1},
		{[]job.Step{{}, {}}, []float64{1, 0.5}, 0.75},
		{nil, nil, 1},
	} {
		if got := Fraction(&job.Job{Steps: c.steps}, c.shares); got != c.want {
			t.Errorf("shares %v gave %v; want %v", c.shares, got, c.want)
		}
	}
}
