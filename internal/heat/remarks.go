package heat

import (
	"time"

	"allot/internal/terms"
)

// remark is something that the log says once in a run.
type remark int

const (
	noCPUSensor remark = iota
	noCardSensor
	slowed
	hotAllTheSame
)

// remark says what the limit does, and where it cannot hold.
func (g *Governor) remark(limit terms.TemperatureLimit, usesCard bool, now time.Duration) {
	isNews := func(r remark, holds bool) bool {
		news := holds && !g.said[r]
		g.said[r] = g.said[r] || holds
		return news
	}
	hadTimeToAnswer := now-*g.limitedAt > readingLasts
	tooHot := g.control.smoothed > limit.Celsius
	hottest := "the CPU"
	if g.card.celsius > g.cpu.celsius {
		hottest = "the card"
	}
	if isNews(noCPUSensor, g.cpu.celsius == 0 && (hadTimeToAnswer || !g.reader.Busy())) {
		g.log.Warn().Msgf("%s does not hold for the CPU: Allot can read no sensor of its temperature here", limit.Setting)
	}
	if isNews(noCardSensor, usesCard && g.card.celsius == 0 && hadTimeToAnswer) {
		g.log.Warn().Msgf("%s does not hold for the card: Allot can read no sensor of its temperature here", limit.Setting)
	}
	if isNews(slowed, tooHot && g.control.share < 1) {
		g.log.Info().Msgf("%s is at %.0f C, and %s is %g, so the task is slowed", hottest, g.Celsius(), limit.Setting, limit.Celsius)
	}
	if isNews(hotAllTheSame, tooHot && g.control.share == leastShare) {
		g.log.Warn().Msgf("%s is still at %.0f C, though the task runs only %g%% of the time; other programs heat it, or %s is too low",
			hottest, g.Celsius(), 100*leastShare, limit.Setting)
	}
}
