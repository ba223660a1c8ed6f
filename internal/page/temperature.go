package page

import (
	"fmt"
	"math"
	"strings"

	"allot/internal/console"
	"allot/internal/timeline"
)

// temperature starts its scale just below the lowest reading. From 0, a swing of ten degrees would hardly show.
func (a axis) temperature(total timeline.Point) chart {
	const step = 10
	lowest, highest := total.Celsius.Low, total.Celsius.High
	for _, p := range a.points {
		if p.LimitCelsius > 0 {
			lowest, highest = min(lowest, p.LimitCelsius), max(highest, p.LimitCelsius)
		}
	}
	bottom, top := max(0, step*math.Ceil(lowest/step)-step), step*math.Floor(highest/step)+step
	c := chart{
		Class: "temperature", Title: "Temperature", Summary: degrees(total.Celsius.Mean) + " on average, the hotter of the CPU and the card",
		Scale: []string{degrees(top), degrees((top + bottom) / 2), degrees(bottom)},
	}
	a.measure(&c, top-bottom, func(p timeline.Point) timeline.Range {
		return timeline.Range{Low: p.Celsius.Low - bottom, Mean: p.Celsius.Mean - bottom, High: p.Celsius.High - bottom}
	})
	key := "limit: " + degrees(total.LimitCelsius)
	if total.LimitCelsius == 0 {
		key = "limit, since lifted"
	}
	c.draw("limit", key, a.line(func(p timeline.Point) float64 { return (p.LimitCelsius - bottom) / (top - bottom) }))
	return c
}

func describeTemperature(now timeline.Status) string {
	t := now.Report.Temperature
	var parts []string
	add := func(known bool, text string) {
		if known {
			parts = append(parts, text)
		}
	}
	add(now.Celsius > 0 && now.Report.EndReason == "" && !now.Paused, degrees(now.Celsius)+" now")
	add(t.PeakCelsius > 0, degrees(t.PeakCelsius)+" at most")
	add(t.PeakCelsius == 0, "no sensor has given a reading")
	add(t.LimitCelsius > 0, "the limit is "+degrees(t.LimitCelsius))
	add(t.CoolingSeconds >= 1, "paused for "+console.Duration(t.CoolingSeconds)+" to cool")
	return strings.Join(parts, "; ")
}

func degrees(celsius float64) string { return fmt.Sprintf("%.0f °C", celsius) }
