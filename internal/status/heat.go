package status

import (
	"fmt"
	"math"

	"allot/internal/report"
	"allot/internal/terms"
)

// coolingShare is the share of the time under the present grant that the temperature limit took away, or 0
// if that is little or the limit has been lifted.
func (s Snapshot) coolingShare() float64 {
	if s.Terms.Temperature.Celsius == 0 {
		return 0
	}
	return notableShare(s.Use.UnderGrant.Cooling, s.Use.UnderGrant.Running)
}

// SlowedByHeat reports whether the temperature limit has slowed the task and is still doing so. A task
// that was hot only in the afternoon, or only started slowly, is no longer near its limit.
func (s Snapshot) SlowedByHeat() bool {
	const nearCelsius = 5
	return s.coolingShare() > 0 && s.Celsius >= s.Terms.Temperature.Celsius-nearCelsius
}

func (s Snapshot) describeCooling() string {
	limit := s.Terms.Temperature
	return fmt.Sprintf("cooling %.0f%% of the time to stay at %g C, as %s asks", 100*s.coolingShare(), limit.Celsius, limit.Setting)
}

// raiseTemperatureLimit advises a small step. How much work a degree buys depends on the host's cooling, which Allot does not know.
func (s Snapshot) raiseTemperatureLimit() string {
	limit := s.Terms.Temperature
	if limit.Celsius >= terms.HighestTemperatureLimit {
		return "the computer needs better cooling"
	}
	return fmt.Sprintf("raise %s to %g, or cool the computer better", limit.Setting, min(limit.Celsius+5, terms.HighestTemperatureLimit))
}

func (s Snapshot) temperatureReport() *report.Temperature {
	if s.Terms.Temperature.Celsius == 0 && s.State.Cooling == 0 {
		return nil
	}
	return &report.Temperature{
		LimitCelsius: s.Terms.Temperature.Celsius, PeakCelsius: math.Round(s.State.PeakCelsius), CoolingSeconds: math.Round(s.State.Cooling*1000) / 1000,
	}
}
