package page

import (
	"testing"

	"allot/internal/report"
)

func TestAFigureThatTheCardDoesNotGiveIsNotShownAsZero(t *testing.T) {
	for want, g := range map[string]report.GPU{
		"80% busy and 240 W on average; at most 2 GB and 58 °C":  {Utilization: 0.8, Watts: 240, PeakMemory: 2e9, PeakCelsius: 58},
		"80% busy (50% with this task) on average; at most 2 GB": {Utilization: 0.8, OwnUtilization: new(0.5), PeakMemory: 2e9},
		"80% busy on average": {Utilization: 0.8},
	} {
		if got := describeGPUUse(&g); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
