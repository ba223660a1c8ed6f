package fit

import (
	"strings"
	"testing"
)

func TestTheTimeLimitWarningGoesByTheWorkunitsBound(t *testing.T) {
	const bound = 1e16 // in every init_data.xml of the tests
	for name, c := range map[string]struct {
		estimate float64
		warned   bool
	}{"well within": {bound / 40, false}, "past it": {bound / 3, true}} {
		t.Run(name, func(t *testing.T) {
			s := newHost(t, 400*mb).slot("[[step]]\ncpu = 4\ncommand = ['FAKEAPP', 'await', 'go']")
			s.Init.NCPUs, s.Init.FpopsEstimate = 1, c.estimate
			s.start()
			s.mustFinish()
			if log := s.Stderr(); strings.Contains(log, "time limit") != c.warned {
				t.Errorf("the log is:\n%s", log)
			}
		})
	}
}
