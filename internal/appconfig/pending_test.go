package appconfig

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"allot/internal/testkit/seeded"
)

func TestWhatIsNotYetInForce(t *testing.T) {
	config := Parse([]byte(`<app_config>
<app><name>a</name><gpu_versions><gpu_usage>0.3333333</gpu_usage><cpu_usage>2</cpu_usage></gpu_versions></app>
<app_version><app_name>a</app_name><plan_class>mt</plan_class><avg_ncpus>3</avg_ncpus><cmdline>--allot-set "x=a b"</cmdline></app_version>
<app_version><app_name>a</app_name><plan_class>cuda</plan_class><ngpus>1</ngpus></app_version>
</app_config>`))
	mt := func(arguments string) Version {
		return Version{App: "a", PlanClass: "mt", CPUs: 3, Cmdline: CmdlineTail(arguments)}
	}
	const newCmdline = `[{cmdline 3 --allot-set "x=a b" }]`
	for name, c := range map[string]struct {
		task Task
		want string
	}{
		"as the client rounds it":   {Task{Version: Version{App: "a", GPU: true, CPUs: 2, GPUs: 0.333333}}, "[]"},
		"both figures":              {Task{Version: Version{App: "a", GPU: true, CPUs: 0.05, GPUs: 1}}, "[{cpu_usage 2 2 0.05} {gpu_usage 2 0.3333333 1}]"},
		"its class's own share":     {Task{Version: Version{App: "a", PlanClass: "cuda", GPU: true, CPUs: 2, GPUs: 0.5}}, "[{ngpus 4 1 0.5}]"},
		"an unknown grant":          {Task{Version: Version{App: "a", PlanClass: "cuda", GPU: true, GPUs: 1}}, "[]"},
		"a CPU version":             {Task{Version: Version{App: "a", CPUs: 1}}, "[]"},
		"another app":               {Task{Version: Version{App: "b", PlanClass: "mt", CPUs: 1}}, "[]"},
		"the same words":            {Task{mt("--seed 1 --allot-set x=a b --device 0 --device 1"), new("--seed 1")}, "[]"},
		"the same end":              {Task{mt("--seed 1 --allot-set x=a b"), nil}, "[]"},
		"other words":               {Task{mt("--seed 1 --allot-set x=a"), nil}, newCmdline},
		"a first word is taken out": {Task{mt("--seed 1 --allot-sandbox --allot-set x=a b"), new("--seed 1")}, newCmdline},
	} {
		if got := fmt.Sprint(config.Pending(c.task)); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestATasksArgumentsMatchTheLineThatTheyCameFrom(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		line := strings.Join(rapid.SliceOfN(rapid.StringMatching(`[a-c"' é\t]{1,40}`), 0, 30).Draw(t, "parts"), "")
		arguments := append(SplitCmdline(line), "--device", "0")
		if got, want := CmdlineTail(strings.Join(arguments, " ")), CmdlineTail(line); got != want {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}
