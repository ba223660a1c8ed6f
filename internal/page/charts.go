package page

import (
	"fmt"
	"math"
	"slices"

	"allot/internal/console"
	"allot/internal/size"
	"allot/internal/timeline"
)

// section is a set of charts over the same stretch of time.
type section struct {
	Title, Note string
	Steps       []stepBar
	Charts      []chart
	Ticks       []string
}

type stepBar struct {
	Name        string
	Left, Width float64 // percent
}

type chart struct {
	Class, Title, Summary string
	Scale                 []string // labels, from the top down
	Shapes                []shape
}

// shape is a path. One with a key is named in the chart's legend.
type shape struct{ Class, Key, Path string }

func (c *chart) draw(class, key, path string) {
	if path != "" {
		c.Shapes = append(c.Shapes, shape{class, key, path})
	}
}

func sections(t *timeline.Timeline) []section {
	gpu := t.Now.Report.GPU != nil && !t.Now.Report.GPU.NoReadings
	switch {
	case len(t.Recent) == 0 || len(t.History) == 0:
		return nil
	case t.RecentIsAll():
		return []section{newAxis(t.Recent).section("Timeline", gpu, true)}
	}
	title := "The last " + console.Duration(timeline.Total(t.Recent).Seconds())
	return []section{newAxis(t.Recent).section(title, gpu, false), newAxis(t.History).section("The whole task", gpu, true)}
}

func (a axis) section(title string, gpu, whole bool) section {
	s, total := section{Title: title, Ticks: a.ticks(), Steps: a.steps()}, timeline.Total(a.points)
	if a.shortened {
		s.Note = "Long breaks are drawn shorter than they were."
	}
	if total.Running > 0 {
		s.Charts = append(s.Charts, a.cpu(total))
		if gpu {
			s.Charts = append(s.Charts, a.gpu(total))
		}
		if total.Celsius.High > 0 {
			s.Charts = append(s.Charts, a.temperature(total))
		}
	}
	if total.Running > 0 && whole {
		s.Charts = append(s.Charts, a.memory(total))
		if most := a.highest(func(p timeline.Point) float64 { return p.Workers }); most > 0 {
			s.Charts = append(s.Charts, a.workers(most))
		}
		if a.highest(func(p timeline.Point) float64 { return p.Progress }) > 0 { // it may have fallen back to 0
			s.Charts = append(s.Charts, a.progress())
		}
	}
	s.Charts = append(s.Charts, a.activity())
	return s
}

func (a axis) highest(of func(timeline.Point) float64) (most float64) {
	for _, p := range a.points {
		most = max(most, of(p))
	}
	return most
}

// measure draws a quantity. Where points are merged, a band spans the lowest and the highest sample.
func (a axis) measure(c *chart, top float64, of func(timeline.Point) timeline.Range) {
	mean := func(p timeline.Point) float64 { return of(p).Mean / top }
	merged := 0
	for _, p := range a.points {
		if p.Running > 2 {
			merged++
		}
	}
	if 2*merged < len(a.points) && !slices.ContainsFunc(a.points, func(p timeline.Point) bool { return p.Running > 10 }) {
		c.draw("fill", "", a.area(ground, mean))
		c.draw("line", "", a.line(mean))
		return
	}
	low, high := func(p timeline.Point) float64 { return of(p).Low / top }, func(p timeline.Point) float64 { return of(p).High / top }
	c.draw("fill", "lowest to highest", a.area(low, high))
	c.draw("line", "average", a.line(mean))
}

func (a axis) cpu(total timeline.Point) chart {
	top := roundUp(max(total.CPUs.High, 1.05*a.highest(func(p timeline.Point) float64 { return p.Grant })))
	c := chart{Class: "cpu", Title: "CPUs in use", Summary: fmt.Sprintf("%.2f on average", total.CPUs.Mean), Scale: scale(top, number)}
	a.measure(&c, top, func(p timeline.Point) timeline.Range { return p.CPUs })
	c.draw("limit", "grant: "+number(total.Grant), a.line(func(p timeline.Point) float64 { return p.Grant / top }))
	return c
}

func (a axis) gpu(total timeline.Point) chart {
	c := chart{Class: "gpu", Title: "GPU busy", Summary: percent(total.GPU.Mean) + " on average, whole card", Scale: scale(1, percent)}
	a.measure(&c, 1, func(p timeline.Point) timeline.Range { return p.GPU })
	return c
}

func (a axis) memory(total timeline.Point) chart {
	peak, limit := total.MemoryMB.High, a.highest(func(p timeline.Point) float64 { return p.LimitMB })
	c := chart{Class: "memory", Title: "Memory"}
	// A limit far above the use would flatten the curve.
	top, near := roundUp(1.05*max(peak, limit)), limit <= 4*peak
	if !near {
		top, c.Summary = roundUp(1.05*max(peak, 1)), "far below the limit of "+megabytes(total.LimitMB)
	}
	c.Scale = scale(top, megabytes)
	a.measure(&c, top, func(p timeline.Point) timeline.Range { return p.MemoryMB })
	if near {
		c.draw("limit", "limit: "+megabytes(total.LimitMB), a.line(func(p timeline.Point) float64 { return p.LimitMB / top }))
	}
	return c
}

func (a axis) workers(most float64) chart {
	return a.plain("Workers", number(most), func(p timeline.Point) float64 { return p.Workers / most })
}

func (a axis) progress() chart {
	return a.plain("Progress", "100%", func(p timeline.Point) float64 { return p.Progress })
}

func (a axis) plain(title, top string, l level) chart {
	c := chart{Class: "plain", Title: title, Scale: []string{top, "0"}}
	c.draw("fill", "", a.area(ground, l))
	c.draw("line", "", a.line(l))
	return c
}

// activity stacks the shares of each point's time, so that many short pauses are a stripe and not a comb.
func (a axis) activity() chart {
	c, below := chart{Class: "activity", Title: "Activity"}, level(ground)
	for _, layer := range []struct {
		class, key string
		upTo       func(timeline.Point) float64
	}{
		{"running", "running", func(p timeline.Point) float64 { return p.Running - p.Held }},
		{"held", "held back by the grant", func(p timeline.Point) float64 { return p.Running - p.Cooling }},
		{"cooling", "cooling", func(p timeline.Point) float64 { return p.Running }},
		{"paused", "suspended", func(p timeline.Point) float64 { return p.Running + p.Paused }},
		{"waiting", "waiting for memory", func(p timeline.Point) float64 { return p.Running + p.Paused + p.Waiting }},
		{"stopped", "stopped", timeline.Point.Seconds},
	} {
		above := func(p timeline.Point) float64 { return layer.upTo(p) / max(p.Seconds(), 1e-9) }
		c.draw(layer.class, layer.key, a.area(below, above))
		below = above
	}
	c.draw("restart", "restart", a.restarts())
	return c
}

func (a axis) steps() (bars []stepBar) {
	share := func(x int) float64 { return float64(100*x) / width }
	left := 0
	for i, p := range a.points {
		if p.Step == "" {
			continue
		}
		if len(bars) == 0 || bars[len(bars)-1].Name != p.Step {
			left = a.edges[i]
			bars = append(bars, stepBar{Name: p.Step, Left: share(left)})
		}
		bars[len(bars)-1].Width = share(a.edges[i+1] - left)
	}
	return bars
}

// roundUp returns the next number that is round, and has a round half.
func roundUp(x float64) float64 {
	if x <= 0 {
		return 1
	}
	unit := math.Pow(10, math.Floor(math.Log10(x)))
	for _, multiple := range []float64{1, 1.2, 1.6, 2, 2.4, 3, 4, 5, 6, 8} {
		if multiple*unit >= x {
			return multiple * unit
		}
	}
	return 10 * unit
}

func scale(top float64, format func(float64) string) []string {
	return []string{format(top), format(top / 2), "0"}
}

func percent(share float64) string { return fmt.Sprintf("%.0f%%", 100*share) }

func megabytes(mb float64) string { return size.Format(uint64(math.Round(mb * 1e6))) }
