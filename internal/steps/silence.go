package steps

import (
	"errors"
	"slices"
	"time"

	"allot/scheduler"
)

// The log first tells of workers that neither compute nor answer after this time.
const firstSilenceNotice = 10 * time.Second

var errGluedAnswer = errors.New("printed its answer at the end of a line of output, and then waited; " +
	"print a line break or a NUL before the answer")

// watchSilence notices that Allot and a worker may be waiting for each other.
func (c *crew) watchSilence(now scheduler.Clock) {
	a := c.activity
	signs := signsOfLife{cpu: a.runner.group.Usage().CPU, units: a.follower.units.Count()}
	if _, due := c.silence.check(now.Work, signs); !due || !c.working() {
		return
	}
	for _, w := range c.workers {
		if w.hasUnit && w.news.Glued && !w.killed {
			c.kill(w, errGluedAnswer)
		}
	}
	// Workers that have answered before know the protocol, and are more likely in a long wait of their own.
	if !slices.ContainsFunc(c.workers, func(w *worker) bool { return w.hasAnswered }) {
		c.explainSilence()
	}
}

// explainSilence gives the likely reason for the first worker that owes an answer. It ends none, since a
// worker that waits for its GPU looks the same.
func (c *crew) explainSilence() {
	if c == nil {
		return
	}
	for _, w := range c.workers {
		if !w.hasUnit || w.killed || w.exit != nil {
			continue
		}
		switch r := c.activity.runner; {
		case !r.repeats.silences.Within(2):
		case w.news.Glued:
			r.log.Warn().Msgf("%s %v", c.nameOf(w), errGluedAnswer)
		case w.Feed.Unread():
			r.log.Warn().Msgf("%s has not read unit %d; a persistent worker must read each unit's number from standard input",
				c.nameOf(w), w.role.Unit)
		default:
			r.log.Warn().Msgf(`%s has not answered for unit %d; if that is finished, it must print the line "allot done" `+
				"and flush its standard output", c.nameOf(w), w.role.Unit)
		}
		return
	}
}
