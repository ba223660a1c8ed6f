package gpu

import "math"

// totals adds up the samples of one card.
type totals struct {
	samples, utilization, watts float64
	peakMemory                  uint64
	peakCelsius                 int
	shareSamples, share         float64 // of the task's own part of the card's time
}

func (t *totals) add(sample Sample, memory uint64, share *float64) {
	t.samples, t.utilization, t.watts = t.samples+1, t.utilization+sample.Utilization, t.watts+sample.Watts
	t.peakMemory, t.peakCelsius = max(t.peakMemory, memory), max(t.peakCelsius, sample.Celsius)
	if share != nil {
		t.shareSamples, t.share = t.shareSamples+1, t.share+*share
	}
}

// averageShare is nil if the driver never told.
func (t totals) averageShare() *float64 {
	if t.shareSamples == 0 {
		return nil
	}
	return new(math.Round(100*t.share/t.shareSamples) / 100)
}

// average divides one of the sums by the number of samples, to two decimals.
func (t totals) average(sum float64) float64 { return math.Round(100*sum/max(t.samples, 1)) / 100 }
