package heat

import "math"

// The controller is proportional and integral, and acts on the logarithm of the share. All tasks of a host
// see one temperature and so change their shares by one factor. Four tasks therefore steer the host just as
// hard as one does, with no word between them.
const (
	// A task keeps this share even if other programs make the host too hot. It must be small: in a run of
	// 10 ms, a program can queue up a second of work for its card.
	leastShare = 0.005

	gain            = 0.025 // the change in the share's logarithm for each degree
	integralSeconds = 12.0
	smoothSeconds   = 3.0 // of the filter on the sensor's noise
	// Each task aims this much lower at a share of 1 than at 0, with the limit halfway. A task with more than
	// its fair share then finds the host too warm while the others find it too cool, and the shares meet.
	droopCelsius = 2.0

	// Each degree beyond urgentCelsius over the limit counts this many times more. Noise alone does not reach that far.
	urgency, urgentCelsius = 3.0, 1.5

	// The share can at most halve in 3 s, and double in 14 s.
	fastestFall, fastestRise = 0.23, 0.05

	// A task that starts within this distance of the limit starts with less than the whole of its time.
	cautionCelsius    = 30.0
	shareAtLimit      = 0.15
	longestGapSeconds = 5.0
)

// control is what the controller remembers. The zero value is that of a task which has seen no reading yet.
type control struct {
	share    float64 // of its time that the task may run
	smoothed float64 // Celsius
	integral float64 // the logarithm of the share that would hold the limit; at most 0
}

// next returns the control after a reading that came this many seconds after the last one.
func (c control) next(celsius, limit, seconds float64) control {
	if c.share == 0 {
		nearness := clamp(1+(celsius-limit)/cautionCelsius, 0, 1)
		share := math.Pow(shareAtLimit, nearness)
		return control{share: share, smoothed: celsius, integral: math.Log(share)}
	}
	seconds = clamp(seconds, 0, longestGapSeconds)
	c.smoothed += (celsius - c.smoothed) * -math.Expm1(-seconds/smoothSeconds)
	excess := c.smoothed - (limit + droopCelsius*(0.5-c.share))

	least, before := math.Log(leastShare), math.Log(c.share)
	pressure := excess + urgency*max(0, excess-urgentCelsius)
	c.integral = clamp(c.integral-gain*pressure*seconds/integralSeconds, least, 0)
	wanted := clamp(c.integral-gain*excess, before-fastestFall*seconds, before+fastestRise*seconds)
	c.share = clamp(math.Exp(wanted), leastShare, 1)
	return c
}

func clamp(x, least, most float64) float64 { return max(least, min(x, most)) }
