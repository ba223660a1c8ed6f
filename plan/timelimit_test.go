package plan

import (
	"strings"
	"testing"

	"allot/internal/job"
)

func TestOnlyAJobThatNearsItsBoundIsWarnedOfTheTimeLimit(t *testing.T) {
	wide := []job.Step{{CPU: 4, Weight: 1}}
	brieflyWide := []job.Step{{CPU: 64, Weight: 1}, {CPU: 1, Weight: 63}} // its slowdown is just under 2
	for name, c := range map[string]struct {
		steps                 []job.Step
		cpus, estimate, bound float64
		warned                bool
	}{
		"the bound of 'allot workunit'":  {wide, 1, 1e12, 40e12, false},
		"half of the bound":              {wide, 1, 1e12, 8e12, false},
		"over half of the bound":         {wide, 1, 1e12, 7.9e12, true},
		"a volunteer's low grant":        {wide, 0.05, 1e12, 40e12, true},
		"a short step that is wide":      {brieflyWide, 1, 1e12, 4e12, false},
		"the same, with a tight bound":   {brieflyWide, 1, 1e12, 3e12, true},
		"a tight bound, and enough CPUs": {wide, 4, 1e12, 1e12, false},
		"no bound":                       {wide, 1, 1e12, 0, true},
		"no estimate":                    {wide, 1, 0, 40e12, true},
	} {
		got := Make(&job.Job{Steps: c.steps}, Grant{CPUs: c.cpus, FpopsEstimate: c.estimate, FpopsBound: c.bound}).Warnings
		if (len(got) > 0) != c.warned || strings.Contains(strings.Join(got, ""), "time limit") != c.warned {
			t.Errorf("%s: got %q", name, got)
		}
	}
}
