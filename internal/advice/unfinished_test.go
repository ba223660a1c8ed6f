package advice

import (
	"slices"
	"strings"
	"testing"

	"allot/internal/profile"
)

func finishedStep(cpus, seconds float64) profile.Step {
	return profile.Step{Name: "done", Samples: []profile.Sample{{MainCPU: cpus, MainMemory: gb, Seconds: seconds}}}
}

func unfinishedStep(cpus float64, declared profile.Declared) profile.Step {
	sample := profile.Sample{MainCPU: cpus, MainMemory: gb, GPUMemory: gb, GPUUtilization: 0.05, Seconds: 12}
	return profile.Step{Name: "begun", Unfinished: &profile.Unfinished{Task: "wu_1", Sample: sample, Seconds: 12, Declared: declared}}
}

func TestWhatAnUnfinishedStepAdvises(t *testing.T) {
	var none profile.Declared
	type steps = []profile.Step
	for name, c := range map[string]struct {
		steps steps
		want  string
	}{
		"its CPUs, and no sharing of the card that it leaves idle": {steps{unfinishedStep(2, none)}, "cpus 2, gpus 1, 7 by gpu"},
		"it is not brief beside a long step":                       {steps{finishedStep(1, 1e5), unfinishedStep(3, none)}, "cpus 3,"},
		"memory that has not peaked":                               {steps{unfinishedStep(1, profile.Declared{Memory: 30 * gb})}, "2 by memory"},
		"GPU memory that has not peaked":                           {steps{unfinishedStep(1, profile.Declared{GPUMemory: 30 * gb})}, "fits false"},
		"a later step counts as declared":                          {steps{unfinishedStep(1, profile.Declared{LaterCPUs: 4}), {}}, "cpus 4,"},
		"unless it has been measured since":                        {steps{unfinishedStep(1, profile.Declared{LaterCPUs: 4}), finishedStep(2, 99)}, "cpus 2,"},
	} {
		a := Decide(ProfileNeeds([]profile.Profile{{UsesGPU: true, Steps: c.steps}}, big)[0], big, true)
		if !strings.Contains(summary(a), c.want) || !strings.Contains(a.Reasons[0], "(begun), which the task wu_1 had not finished") {
			t.Errorf("%s: got %s, want %s; %q", name, summary(a), c.want, a.Reasons)
		}
	}
}

func TestAFinishedJobOfTheSameVersionCountsUnlessItGivesTooFewCPUs(t *testing.T) {
	running := profile.Profile{AppVersion: 2, Steps: []profile.Step{unfinishedStep(2, profile.Declared{})}}
	for _, c := range []struct {
		version    int
		cpus, want float64
	}{{2, 3, 3}, {2, 1, 2}, {1, 3, 2}} {
		earlier := profile.Profile{AppVersion: c.version, Steps: []profile.Step{finishedStep(c.cpus, 60)}}
		if needs := ProfileNeeds([]profile.Profile{running, earlier}, big); len(needs) != 1 || needs[0].CPUs != c.want || needs[0].Unfinished != (c.want == 2) {
			t.Errorf("%+v: got %+v", c, needs)
		}
	}
}

func TestARunningTaskIgnoresOtherTasksUnfinishedSteps(t *testing.T) {
	j := parse(t, "[[step]]\ncommand = ['app']\ncpu = 2")
	steps := []profile.Step{finishedStep(1, 60), unfinishedStep(9, profile.Declared{})}
	before := slices.Clone(steps)
	if need := TaskNeed(j, 1, steps, big); need.CPUs != 2 || steps[1].Unfinished != before[1].Unfinished {
		t.Errorf("got %+v, and left %+v", need, steps)
	}
}
