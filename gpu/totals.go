package gpu

import "math"

// totals adds up the samples of one card.
type totals struct {
	samples, utilization, watts float64
	peakMemory                  uint64
	peakCelsius                 int
}

func (t *totals) add(sample Sample, memory uint64) {
	t.samples, t.utilization, t.watts = t.samples+1, t.utilization+sample.Utilization, t.watts+sample.Watts
	t.peakMemory, t.peakCelsius = max(t.peakMemory, memory), max(t.peakCelsius, sample.Celsius)
}

// average divides one of the sums by the number of samples, to two decimals.
func (t totals) average(sum float64) float64 { return math.Round(100*sum/max(t.samples, 1)) / 100 }
