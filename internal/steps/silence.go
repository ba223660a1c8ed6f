package steps

import (
	"errors"
	"slices"
	"strings"
	"time"

	"allot/internal/proc"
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
		switch {
		case !w.hasUnit || w.killed || w.exit != nil:
		case w.news.Glued:
			c.kill(w, errGluedAnswer)
		case !w.inputEnded && c.awaitsInput(w):
			c.breakDeadlock(w)
		}
	}
	// Workers that have answered before know the protocol, and are more likely in a long wait of their own.
	if !slices.ContainsFunc(c.workers, func(w *worker) bool { return w.hasAnswered || w.inputEnded }) {
		c.explainSilence()
	}
}

// awaitsInput reports whether a worker has read its unit, and each of its processes now waits for a pipe
// or for a child. Only more input can then wake it. The names are those of Linux's /proc/PID/wchan.
func (c *crew) awaitsInput(w *worker) bool {
	if w.Feed.Unread() {
		return false
	}
	group := c.activity.runner.group
	group.Sample()
	return !slices.ContainsFunc(group.Processes(), func(p proc.Info) bool {
		if p.Family != w.Family() {
			return false
		}
		doing := p.Activity()
		return !strings.Contains(doing, "pipe_read") && !strings.HasSuffix(doing, " pipe_wait") && !strings.HasSuffix(doing, " do_wait")
	})
}

// breakDeadlock ends the input of a worker that waits for its next unit while Allot waits for its answer.
// The worker then exits, and that flushes an answer that was left in its buffer.
func (c *crew) breakDeadlock(w *worker) {
	w.endInput()
	c.silence = idleWatch{first: c.silence.first} // its successor may hang in the same way
	effect := "so Allot ends its input"
	if !w.hasAnswered {
		c.oneUnitEach, effect = true, "so Allot ends its input, and from now on starts a worker for each unit"
	}
	c.warn(`%s waits for more input but has not answered for unit %d, %s; it must read one line at a time, `+
		`print the line "allot done" or "allot failed", and flush its standard output`, c.nameOf(w), w.role.Unit, effect)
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
