package drm

import (
	"math"
	"time"
)

// Sensors is what a whole card is doing. A figure that the driver does not give is 0.
type Sensors struct {
	Load      float64 // 0 to 1
	LoadKnown bool
	Watts     float64
	Celsius   int
	Early     bool // Load or Watts comes from a counter, and this is only its first value
}

// A driver gives a value at least this high when the sensor cannot be read.
const impossibleCelsius = 200

// counter turns a growing count into a rate.
type counter struct {
	value uint64
	at    time.Time // zero if there is no value
}

// perSecond takes in a value. There is no rate for the first one, nor after the count was reset.
func (c *counter) perSecond(value uint64, ok bool, now time.Time) (rate float64, known bool) {
	before := *c
	if !ok {
		*c = counter{}
		return 0, false
	}
	*c = counter{value, now}
	if before.at.IsZero() || value < before.value || !now.After(before.at) {
		return 0, false
	}
	return float64(value-before.value) / now.Sub(before.at).Seconds(), true
}

// sensorReader reads one card's sensors. Reading any of them wakes the card.
type sensorReader struct{ idle, energy counter }

func (r *sensorReader) read(c *Card, now time.Time) (s Sensors) {
	first := *r == sensorReader{}
	s.Load, s.LoadKnown = r.load(c, now)
	hwmon := c.hwmon()
	s.Watts = r.microwatts(hwmon, now) / 1e6
	s.Early = first && *r != sensorReader{}
	// temp1 is AMD's edge sensor, and i915's only one. temp2 is xe's package, and the junction of an AMD card with no edge sensor.
	if millidegrees, _ := number(hwmon, "temp1_input", "temp2_input"); millidegrees < 1000*impossibleCelsius {
		s.Celsius = int(math.Round(float64(millidegrees) / 1000))
	}
	return s
}

func (r *sensorReader) load(c *Card, now time.Time) (load float64, known bool) {
	if drivers[c.driver] == AMD {
		percent, ok := number(c.dir, "device/gpu_busy_percent")
		if !ok || percent > 100 {
			return 0, false
		}
		return float64(percent) / 100, true
	}
	// Intel's drivers count the time that the card rests. With that rest switched off, the count stands still.
	if enabled, ok := number(c.dir, "gt/gt0/rc6_enable", "power/rc6_enable"); ok && enabled == 0 {
		return 0, false
	}
	milliseconds, ok := number(c.dir, "device/tile0/gt0/gtidle/idle_residency_ms", "gt/gt0/rc6_residency_ms", "power/rc6_residency_ms")
	if idle, known := r.idle.perSecond(milliseconds, ok, now); known {
		return max(0, 1-idle/1000), true
	}
	return 0, false
}

func (r *sensorReader) microwatts(hwmon string, now time.Time) float64 {
	if microwatts, ok := number(hwmon, "power1_average", "power1_input"); ok {
		return float64(microwatts)
	}
	// Intel counts microjoules: energy1 for the whole card, and energy2 for its chip. Some cards leave energy1 at 0.
	microjoules, ok := number(hwmon, "energy1_input")
	if microjoules == 0 {
		microjoules, ok = number(hwmon, "energy2_input")
	}
	rate, _ := r.energy.perSecond(microjoules, ok, now)
	return rate
}
