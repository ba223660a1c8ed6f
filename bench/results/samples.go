package results

import (
	"math"
	"slices"
	"strconv"

	"github.com/dustin/go-humanize"
)

// Samples are the values of one figure, in the order of the rounds that gave them.
type Samples []float64

// A Figure is a typical value and the range around it. Its Count is 0 if nothing was measured.
type Figure struct {
	Value, Low, High float64
	Count            int
}

func (s Samples) figure(value func(sorted []float64) float64) Figure {
	if len(s) == 0 {
		return Figure{}
	}
	sorted := slices.Sorted(slices.Values(s))
	return Figure{value(sorted), sorted[0], sorted[len(s)-1], len(s)}
}

// Median is for timings, which the host disturbs now and then.
func (s Samples) Median() Figure {
	return s.figure(func(v []float64) float64 { return (v[(len(v)-1)/2] + v[len(v)/2]) / 2 })
}

// Mean is for costs, of which a median would hide the rare ones.
func (s Samples) Mean() Figure {
	return s.figure(func(v []float64) (mean float64) {
		for _, value := range v {
			mean += value / float64(len(v))
		}
		return mean
	})
}

// Worst is for promises that must hold every time.
func (s Samples) Worst() Figure {
	return s.figure(func(v []float64) float64 { return v[len(v)-1] })
}

// Percentile is for many delays, of which a person notices the long ones. It is the least sample that so
// many percent of them do not exceed, and has no range.
func (s Samples) Percentile(percent int) Figure {
	f := s.figure(func(v []float64) float64 { return v[(percent*len(v)+99)/100-1] })
	f.Low, f.High = f.Value, f.Value
	return f
}

// Over divides round by round, so that a host whose speed drifts treats both sides alike.
func (s Samples) Over(other Samples) (ratios Samples) {
	for i := range min(len(s), len(other)) {
		if other[i] != 0 {
			ratios = append(ratios, s[i]/other[i])
		}
	}
	return ratios
}

// String gives the value and, if the samples differ, their range.
func (f Figure) String() string {
	if f.Count == 0 {
		return "not measured"
	}
	if low, high := number(f.Low), number(f.High); low != high {
		return number(f.Value) + " (" + low + " to " + high + ")"
	}
	return number(f.Value)
}

// number keeps all whole digits and at least three in all; four near 1, where the targets are tight.
func number(value float64) string {
	digits := 3
	switch size := math.Abs(value); {
	case size >= 100:
		return humanize.Comma(int64(math.Round(value)))
	case size >= 1 && size < 1.1:
		digits = 4
	}
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(value, 'g', digits, 64), 64)
	return strconv.FormatFloat(rounded, 'f', -1, 64)
}
