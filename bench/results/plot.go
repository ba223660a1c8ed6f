package results

import (
	"strings"
)

// The plot's geometry, in pixels. Its template has the sizes that only it needs.
const (
	panelWidth, panelHeight = 440, 140
	barLength, barPitch     = 220, 22
)

type panel struct {
	Title  string
	X, Y   int
	Target float64 // where its line is; 0 for none
	Bars   []bar
}

type bar struct {
	Label, Value      string
	Y                 int
	Length, Low, High float64
	Ours              bool
}

func (r *Run) panels() []panel {
	wrappers := append(backends, "stock")
	all := []panel{
		r.panel("Added before the first step, ms", Samples.Median, "overhead/32 workers/steps/*/first step ms", 10, wrappers),
		r.panel("Added between steps, ms", Samples.Median, "overhead/32 workers/steps/*/between steps ms", 5, wrappers),
		r.panel("Own CPU beside 32 workers, % of one CPU", Samples.Mean, "overhead/32 workers/within grant/*/CPU %", 0, wrappers),
		r.panel("Own anonymous memory, MB", Samples.Median, "overhead/32 workers/within grant/*/anonymous MB", 15, wrappers),
		r.panel("CPU used / granted, 64 workers on 0.5 CPUs", Samples.Median, "cap/*/0.5x64/used", 1, wrappers),
		r.panel("Time to suspend, ms", Samples.Median, "promises/suspend/*/suspend ms", 50, wrappers),
		r.panel("Unpacking 10,000 files, s", Samples.Median, "unpack/speed/*/s", 0,
			[]string{"grant 1", "grant 2", "later task=from the cache", "stock"}),
		r.panel("A queue of short units, ms a unit", Samples.Median, "queue/short/*/ms a unit", 0, []string{"allot", "xargs"}),
	}
	for i := range all {
		all[i].X, all[i].Y = i%2*panelWidth, i/2*panelHeight
	}
	return all
}

// panel has a bar for each column, which may be followed by = and a label. Its axis starts at 0.
func (r *Run) panel(title string, typical statistic, path string, goal float64, columns []string) panel {
	figures, longest := make([]Figure, len(columns)), goal
	for i, column := range columns {
		column, _, _ = strings.Cut(column, "=")
		figures[i] = typical(r.of(path)(column))
		longest = max(longest, figures[i].High)
	}
	pixels := func(value float64) float64 {
		if value <= 0 {
			return 0
		}
		return value / longest * barLength
	}
	p := panel{Title: title, Target: pixels(goal)}
	for i, f := range figures {
		label := columns[i][strings.Index(columns[i], "=")+1:]
		p.Bars = append(p.Bars, bar{
			Label: label, Value: Figure{Value: f.Value, Count: f.Count}.String(), Y: i * barPitch,
			Length: pixels(f.Value), Low: pixels(f.Low), High: pixels(f.High),
			Ours: label != "stock" && label != "xargs",
		})
	}
	return p
}
