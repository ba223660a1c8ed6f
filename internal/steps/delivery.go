package steps

import "time"

const (
	mentionReaderAfter = 10 * time.Second
	// A task that must stop waits this long for a reader.
	hurriedDelivery = 5 * time.Second
)

// delivery is the wait for a slow reader of the programs' output.
type delivery struct {
	since, hurriedSince time.Time
	mentioned           bool // once in a run is enough
	losses              int
}

// Delivering reports whether output of programs that have ended still waits for its reader. There is no
// limit to that wait, unless the task was asked to stop.
func (r *Runner) Delivering(askedToStop bool) bool {
	d, relays := &r.delivery, r.launcher.Relays()
	defer r.logLosses()
	if !relays.Undelivered() {
		d.since = time.Time{}
		return false
	}
	if d.since.IsZero() {
		d.since = time.Now()
	}
	if askedToStop && d.hurriedSince.IsZero() {
		d.hurriedSince = time.Now()
	}
	if askedToStop && time.Since(d.hurriedSince) > hurriedDelivery {
		relays.Abandon()
		return false
	}
	if !d.mentioned && time.Since(d.since) > mentionReaderAfter {
		d.mentioned = true
		r.log.Info().Msg("waiting for the reader of Allot's output to take the rest")
	}
	return true
}

func (r *Runner) logLosses() {
	for _, message := range r.launcher.Relays().TakeLosses() {
		r.warnOfLoss(message)
	}
}

func (r *Runner) warnOfLoss(message string) {
	const most = 20
	if r.delivery.losses++; r.delivery.losses <= most {
		r.log.Warn().Msg(message)
	} else if r.delivery.losses == most+1 {
		r.log.Warn().Msg("more output is dropped; the log names no more of it")
	}
}
