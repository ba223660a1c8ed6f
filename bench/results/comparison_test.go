package results

import (
	"math/rand/v2"
	"strings"
	"testing"
)

func TestDifferenceTellsAShiftFromNoise(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	around := func(middle float64) (s Samples) {
		for range 150 {
			s = append(s, middle+random.NormFloat64())
		}
		return s
	}
	if f := difference(Samples.Median, around(5), around(4)); f.Low <= 0 || f.Low > 1 || f.High < 1 {
		t.Errorf("a shift of 1 gave %v", f)
	}
	if f := difference(Samples.Median, around(4), around(4)); f.Low >= 0 || f.High <= 0 {
		t.Errorf("no shift gave %v", f)
	}
}

func TestThePageComparesOnlyARunThatHadAnEarlierBuild(t *testing.T) {
	const heading = "## Beside an earlier build"
	run := example()
	if page, _ := drawn(t, run); strings.Contains(page, heading) {
		t.Error("the page has a comparison with nothing")
	}
	run.Parts = append(run.Parts, Part{Name: "compare"})
	run.Facts["earlier"] = "allot 0.0.9"
	run.Samples["compare/steps/earlier/between steps ms"] = Samples{3, 4, 9}
	run.Samples["compare/steps/signals/between steps ms"] = Samples{2.5}
	page, _ := drawn(t, run)
	for _, want := range []string{
		heading, "allot 0.0.9", "| Added between steps, ms | 4 (3 to 9) | 2.5 | -1.5 | 1 |",
		"| Suspend, ms | not measured | not measured | not measured | 0 |",
	} {
		if !strings.Contains(strings.Join(strings.Fields(page), " "), want) {
			t.Errorf("the page lacks %q", want)
		}
	}
}
