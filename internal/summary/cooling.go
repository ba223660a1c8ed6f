package summary

import (
	"fmt"
	"slices"

	"allot/internal/console"
	"allot/internal/plural"
)

// withoutCooling takes the pauses for volunteers' temperature limits out of the reports' times. Left in, they would
// look like a plan class that is too narrow, CPUs that go unused, or credit that is too low. The note says so.
func withoutCooling(all []Result) (results []Result, notes []string) {
	results = slices.Clone(all)
	tasks, total := 0, 0.0
	for i, r := range results {
		if r.Report == nil || r.Report.Temperature == nil {
			continue
		}
		own := *r.Report
		if cooling := min(own.Temperature.CoolingSeconds, own.HeldSeconds, own.WallSeconds); cooling > 0 { // any host can send any number
			own.WallSeconds, own.HeldSeconds = own.WallSeconds-cooling, own.HeldSeconds-cooling
			results[i].Report, tasks, total = &own, tasks+1, total+cooling
		}
	}
	if tasks == 0 {
		return results, []string{}
	}
	return results, []string{fmt.Sprintf("temperature limits paused %s for %s in all; no figure counts that time", plural.Of(tasks, "task"), console.Duration(total))}
}
