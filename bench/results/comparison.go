package results

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"text/tabwriter"
)

// The rows of the comparison with an earlier build. A * in a path stands for the build.
var comparedFigures = []struct {
	title, path string
	typical     statistic
}{
	{"Suspend, ms", "suspend/*/suspend ms", Samples.Median},
	{"Suspend while each fsync takes 5 s, ms", "slow disk/*/suspend ms", Samples.Median},
	{"CPU used / granted, 64 workers on 0.1 CPUs", "cap/*/0.1x64/used", Samples.Median},
	{"CPU used / granted, 64 workers on 0.5 CPUs", "cap/*/0.5x64/used", Samples.Median},
	{"The worst second on 0.5 CPUs", "cap/*/0.5x64/worst second", Samples.Worst},
	{"The lead of 1,000 threads that start at once, CPU s", "burst/*/1000/lead", Samples.Median},
	{"Added before the first step, ms", "steps/*/first step ms", Samples.Median},
	{"Added between steps, ms", "steps/*/between steps ms", Samples.Median},
	{"A queue, ms a unit", "queue/*/ms a unit", Samples.Median},
	{"Own CPU beside 32 workers within their grant, mean %", "within grant/*/CPU %", Samples.Mean},
	{"Own CPU while holding back 32 workers, mean %", "held back/*/CPU %", Samples.Mean},
	{"Anonymous memory, MB", "within grant/*/anonymous MB", Samples.Median},
	{"The binary, MB", "within grant/*/binary MB", Samples.Median},
}

// Comparison returns the table of this build beside the earlier one, or "" if the run had no such part.
// It is Markdown with aligned columns, so that it serves both the page and a terminal.
func (r *Run) Comparison() string {
	if !slices.ContainsFunc(r.Parts, func(p Part) bool { return p.Name == "compare" }) {
		return ""
	}
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 1, ' ', 0)
	row := func(cells ...string) { _, _ = fmt.Fprintf(table, "| %s\t|\n", strings.Join(cells, "\t| ")) }
	row("", "earlier", "this build", "this - earlier (95% interval)", "samples")
	row("---", "---", "---", "---", "---")
	for _, figure := range comparedFigures {
		samples := r.of("compare/" + figure.path)
		earlier, current := samples("earlier"), samples("signals")
		row(figure.title, figure.typical(earlier).String(), figure.typical(current).String(),
			difference(figure.typical, current, earlier).String(), fmt.Sprint(min(len(earlier), len(current))))
	}
	_ = table.Flush() // a strings.Builder cannot fail
	return text.String()
}

// difference gives the figure for a less that for b. Its range is a 95% interval by the bootstrap: the
// difference is worked out again for many random draws from the samples. A few samples give no range.
func difference(typical statistic, a, b Samples) Figure {
	const fewestSamples, draws = 8, 2000
	count := min(len(a), len(b))
	if count == 0 {
		return Figure{}
	}
	value := typical(a).Value - typical(b).Value
	if count < fewestSamples {
		return Figure{value, value, value, count}
	}
	random := rand.New(rand.NewPCG(1, 1)) // fixed, so that the same samples give the same page
	differences := make([]float64, draws)
	for i := range differences {
		differences[i] = typical(a.draw(random)).Value - typical(b.draw(random)).Value
	}
	slices.Sort(differences)
	return Figure{value, differences[draws/40], differences[draws-1-draws/40], count}
}

// draw picks as many samples as there are, at random and with repeats.
func (s Samples) draw(random *rand.Rand) Samples {
	drawn := make(Samples, len(s))
	for i := range drawn {
		drawn[i] = s[random.IntN(len(s))]
	}
	return drawn
}
