package summary

import (
	"reflect"
	"testing"

	"allot/internal/report"
)

func TestPausesForHeatChangeNothingButANote(t *testing.T) {
	var cool, hot []Result
	for i := range 10 {
		free := done(4, 1, 10)
		slowed := free
		if cooling := 9 * free.WallSeconds; i < 6 {
			slowed.WallSeconds, slowed.HeldSeconds, slowed.Temperature = free.WallSeconds+cooling, cooling, &report.Temperature{CoolingSeconds: cooling}
		}
		cool, hot = append(cool, Result{Report: &free}), append(hot, Result{Report: &slowed})
	}
	want, got := Make(cool), Make(hot)
	want.Notes = []string{"temperature limits paused 6 tasks for 54.0 h in all; no figure counts that time"}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}
