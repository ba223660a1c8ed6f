package heat

import (
	"math"
	"math/rand/v2"
)

// chip is a thermal model: a die that follows its power within seconds, on a heat sink that takes minutes.
type chip struct {
	name                    string
	idle                    float64 // Celsius with no task
	dieRise, sinkRise       float64 // what all tasks together add at full load
	dieSeconds, sinkSeconds float64
	sensorLag               float64 // seconds
	noise                   float64 // the sensor's standard deviation; it also rounds to whole degrees
	readEvery               float64 // seconds
}

var chips = []chip{
	{"desktop CPU", 35, 25, 30, 1.5, 60, 1, 0.7, 1},
	{"laptop CPU", 45, 30, 35, 0.7, 25, 1, 1.5, 1},
	{"water-cooled CPU", 30, 35, 20, 1, 300, 1, 1, 1},
	{"graphics card", 35, 12, 42, 3, 40, 3, 0.5, 2},
	{"board with no fan", 50, 5, 38, 2, 150, 2, 0.5, 1},
}

// allowedShare is the steady share of full load that keeps the chip at a limit.
func (c chip) allowedShare(limit float64) float64 {
	return min(1, (limit-c.idle)/(c.dieRise+c.sinkRise))
}

// scene is a chip with tasks of equal power. Each has a controller and sensor noise of its own.
type scene struct {
	chip
	limit  float64
	starts []float64 // of each task, in seconds
	ends   []float64 // likewise; nil if all run on
	// other is the load of programs that no limit slows, as a share of the tasks' full load.
	other func(seconds float64) float64
}

// moment is the scene at one whole second.
type moment struct {
	celsius float64 // of the die, with no noise
	shares  []float64
}

type history []moment

func (s scene) run(seconds int, random *rand.Rand) (moments history) {
	const ticksPerSecond = 10
	const tick = 1.0 / ticksPerSecond
	controls, due := make([]control, len(s.starts)), append([]float64(nil), s.starts...)
	var die, sink float64
	var past []float64
	for ticks := range seconds * ticksPerSecond {
		now, load, shares := float64(ticks)*tick, 0.0, make([]float64, len(controls))
		past = append(past, s.idle+die+sink)
		for i := range controls {
			if s.ends != nil && now >= s.ends[i] {
				continue
			}
			if now >= due[i] {
				sensed := past[max(0, ticks-int(s.sensorLag*ticksPerSecond))] + s.noise*random.NormFloat64()
				controls[i], due[i] = controls[i].next(math.Round(sensed), s.limit, s.readEvery), due[i]+s.readEvery
			}
			shares[i] = controls[i].share
			load += shares[i] / float64(len(controls))
		}
		if s.other != nil {
			load += s.other(now)
		}
		die += (s.dieRise*load - die) * tick / s.dieSeconds
		sink += (s.sinkRise*load - sink) * tick / s.sinkSeconds
		if ticks%ticksPerSecond == 0 {
			moments = append(moments, moment{past[ticks], shares})
		}
	}
	return moments
}

func (h history) span(of func(moment) float64) (lowest, highest float64) {
	lowest, highest = math.Inf(1), math.Inf(-1)
	for _, m := range h {
		lowest, highest = min(lowest, of(m)), max(highest, of(m))
	}
	return lowest, highest
}

func (h history) mean(of func(moment) float64) (sum float64) {
	for _, m := range h {
		sum += of(m)
	}
	return sum / float64(len(h))
}

// settledAfter returns the second from which the chip stays within this many degrees of the limit.
func (h history) settledAfter(limit, degrees float64) (second int) {
	for i, m := range h {
		if math.Abs(m.celsius-limit) > degrees {
			second = i + 1
		}
	}
	return second
}

func celsiusOf(m moment) float64 { return m.celsius }

func loadOf(m moment) (load float64) {
	for _, share := range m.shares {
		load += share / float64(len(m.shares))
	}
	return load
}

func shareOf(task int) func(moment) float64 { return func(m moment) float64 { return m.shares[task] } }
