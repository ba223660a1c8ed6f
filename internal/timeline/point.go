package timeline

import "cmp"

// Range is a quantity over the running part of a Point.
type Range struct{ Low, Mean, High float64 }

func steady(value float64) Range { return Range{value, value, value} }

// Point is a stretch of the task's life: one sample, or many that were merged.
type Point struct {
	End float64 // Unix time. Only labels use it, so a clock that is set back does no harm.

	// How the stretch was spent, in seconds.
	Running, Paused, Waiting, Stopped float64
	Held                              float64 // the part of Running that the CPU limit or the temperature limit took away
	Cooling                           float64 // the part of Held that the temperature limit took

	CPUs     Range
	MemoryMB Range
	GPU      Range // the share of the time that the card was busy
	Celsius  Range // of the hotter of the CPU and the card; 0 with no temperature limit or no sensor

	// As at the end of its running part.
	Grant, LimitMB, LimitCelsius, Workers, Progress float64
	Step                                            string

	Restarts float64
}

// Seconds is the length of the stretch.
func (p Point) Seconds() float64 { return p.Running + p.Paused + p.Waiting + p.Stopped }

// idleLike reports whether both points are wholly paused, wholly waiting or wholly stopped.
func (p Point) idleLike(q Point) bool {
	both := p.Seconds() + q.Seconds()
	return p.Paused+q.Paused == both || p.Waiting+q.Waiting == both || p.Stopped+q.Stopped == both
}

// merge returns p followed by q, as one point.
func merge(p, q Point) Point {
	m := q
	if q.Running == 0 && p.Running > 0 {
		m = p
	}
	m.End, m.Restarts, m.Held, m.Cooling = q.End, p.Restarts+q.Restarts, p.Held+q.Held, p.Cooling+q.Cooling
	m.Running, m.Paused, m.Waiting, m.Stopped = p.Running+q.Running, p.Paused+q.Paused, p.Waiting+q.Waiting, p.Stopped+q.Stopped
	if p.Running > 0 && q.Running > 0 {
		join := func(a, b Range) Range {
			return Range{min(a.Low, b.Low), a.Mean + (b.Mean-a.Mean)*q.Running/m.Running, max(a.High, b.High)}
		}
		m.CPUs, m.MemoryMB, m.GPU = join(p.CPUs, q.CPUs), join(p.MemoryMB, q.MemoryMB), join(p.GPU, q.GPU)
		// A stretch with no reading must not pull the other down.
		m.Celsius = join(cmp.Or(p.Celsius, q.Celsius), cmp.Or(q.Celsius, p.Celsius))
	}
	return m
}

// extend adds a point. It joins the last one if they fit in span together, or are one idle stretch.
func extend(points []Point, p Point, span float64) []Point {
	if last := len(points) - 1; last >= 0 && (points[last].Seconds()+p.Seconds() <= span || points[last].idleLike(p)) {
		points[last] = merge(points[last], p)
		return points
	}
	return append(points, p)
}

// Total merges points into one.
func Total(points []Point) (total Point) {
	for _, p := range points {
		total = merge(total, p)
	}
	return total
}
