package page

import (
	"fmt"
	"strings"

	"allot/internal/report"
	"allot/internal/size"
)

// describeGPUUse leaves out what the card's driver does not tell. An integrated GPU may have no sensor of its own.
func describeGPUUse(g *report.GPU) string {
	text := fmt.Sprintf("%.0f%% busy", 100*g.Utilization)
	if g.OwnUtilization != nil {
		text += fmt.Sprintf(" (%.0f%% with this task)", 100**g.OwnUtilization)
	}
	if g.Watts > 0 {
		text += fmt.Sprintf(" and %.0f W", g.Watts)
	}
	var peaks []string
	if g.PeakMemory > 0 {
		peaks = append(peaks, size.Format(g.PeakMemory))
	}
	if g.PeakCelsius > 0 {
		peaks = append(peaks, fmt.Sprintf("%d °C", g.PeakCelsius))
	}
	if len(peaks) == 0 {
		return text + " on average"
	}
	return text + " on average; at most " + strings.Join(peaks, " and ")
}
