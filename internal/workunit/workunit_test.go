package workunit

import (
	"html"
	"maps"
	"math"
	"os"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"allot/internal/appconfig"
	"allot/internal/job"
	"allot/internal/testkit"
	"allot/internal/testkit/seeded"
)

func order(t *testing.T, name string, r Request) Workunit {
	t.Helper()
	var err error
	r.Job, err = job.Load("../../configs/jobs/"+name, name, r.Set)
	testkit.Check(t, err)
	w, err := Make(r)
	testkit.Check(t, err)
	return w
}

func TestFlagsFollowTheWork(t *testing.T) {
	// 5e6 steps at 0.0035 are 17,500 credits of 4.32e11 FLOPs. One CPU feeds 5 of the 32 workers.
	got := strings.Join(order(t, "gpugrid.toml", Request{App: "a", Set: map[string]string{"steps": "5000000"}, Sizes: Sizes{Slot: 10e9, Cache: 7e9, Download: 3e9}}).Args, "|")
	const want = "--appname|a|--command_line|--allot-set steps=5000000|--credit|17500|--rsc_fpops_est|7.56e+15|" +
		"--rsc_fpops_bound|4.8384e+17|--rsc_memory_bound|4920000000|--rsc_disk_bound|12000000000"
	if got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestBoundsHoldAtTheNarrowestGrant(t *testing.T) {
	for _, c := range []struct {
		job      string
		request  Request
		slowdown float64
		memory   uint64
	}{
		{"packed.toml", Request{}, 5, 4_184_000_000},
		{"packed.toml", Request{MinCPUs: 0.5}, 10, 4_184_000_000},
		{"packed.toml", Request{MinCPUs: 4, Widths: []int{8, 2}}, 2.5, 4_368_000_000},
		{"packed.toml", Request{MinCPUs: 4}, 1.25, 4_736_000_000},
		{"packed.toml", Request{MinCPUs: 2.5}, 2, 4_552_000_000},
		{"packed.toml", Request{MinCPUs: 9}, 1, 4_920_000_000},
		{"gpugrid.toml", Request{MinCPUs: 0.1}, 50, 4_184_000_000},
		{"queue.toml", Request{Widths: []int{64}}, 64, 300_000_000},
	} {
		w := order(t, c.job, c.request)
		if got := w.FpopsBound / w.FpopsEstimate / hostMargin; math.Abs(got-c.slowdown) > 1e-9 || w.MemoryBound != c.memory {
			t.Errorf("%s with %+v: allows for %g times slower, with %d bytes", c.job, c.request, got, w.MemoryBound)
		}
	}
}

func TestWarningsNameTheirCause(t *testing.T) {
	for _, c := range []struct {
		request Request
		want    string
	}{
		// 3.78e16 FLOPs at 11 cores of 5e9 are 7.95 days, and at 15 they are 5.8.
		{Request{UsesGPU: true}, "at a grant of 1 to take about 8 days"},
		{Request{UsesGPU: true, Widths: []int{5}}, ""},
		{Request{Widths: []int{5}}, "at a grant of 5 to take about 18 days"},
		{Request{Set: map[string]string{"steps": "0"}}, "credit comes to 0"},
		{Request{Fpops: 1e12, MinCPUs: 4, Widths: []int{2}}, "width 2 is below --min-cpus"},
	} {
		got := strings.Join(order(t, "gpugrid.toml", c.request).Warnings, "\n")
		if !strings.Contains(got, c.want) || (got == "") != (c.want == "") {
			t.Errorf("%+v: got %q, want %q", c.request, got, c.want)
		}
	}
}

func TestTheExampleClassesAreWhatWePrint(t *testing.T) {
	example, err := os.ReadFile("../../configs/plan_class_spec.xml")
	testkit.Check(t, err)
	if _, body, _ := strings.Cut(string(example), "-->\n"); body != order(t, "gpugrid.toml", Request{UsesGPU: true}).ClassesXML {
		t.Error("configs/plan_class_spec.xml is out of date")
	}
}

func TestASettingReachesTheTaskOrIsRefused(t *testing.T) {
	pieces := []string{"a", "1", " ", "'", `"`, `\`, "&", "amp;", "<", ">", "=", "é", "\n", "$x"}
	tried, carried := 0, 0
	seeded.Check(t, func(t *rapid.T) {
		value := func() string {
			return strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 4).Draw(t, "value"), "")
		}
		set := map[string]string{"p": value(), "q": value()}
		line, err := commandLine(set)
		if tried++; err != nil {
			return
		}
		got, words := map[string]string{}, appconfig.SplitCmdline(html.UnescapeString(line))
		for i := 1; i < len(words); i += 2 {
			name, value, _ := strings.Cut(words[i], "=")
			got[name] = value
		}
		if carried++; !maps.Equal(got, set) || strings.ContainsAny(line, `<'\`) {
			t.Fatalf("%q arrives as %q", set, got)
		}
	})
	if _, err := commandLine(map[string]string{"p": strings.Repeat("x", maxLineBytes)}); err == nil || carried == 0 || carried < tried/5 {
		t.Errorf("a line too long for create_work gave %v; %d lines were carried", err, carried)
	}
}
