package pin

import (
	"time"

	"allot/internal/proc"
)

const (
	collisionWindow = 900 * time.Millisecond
	// A thread has collided if it waits for this share of the time, while this many of the host's CPUs are idle.
	collidedWait, collidedIdle = 0.2, 0.4
)

// collisions finds the pinned threads that wait for another program while other CPUs are idle. That
// program may be pinned too, as when a task has ended and left its CPU to nobody.
type collisions struct {
	last     look
	suspects map[int]bool  // waited in the last window
	hostIdle time.Duration // at its end; read only if there were suspects
	at       time.Time
}

// victims returns the threads to set free. idleTime is the host's running total.
func (c *collisions) victims(now look, at time.Time, idleTime func() time.Duration) (threads []proc.PinnedThread) {
	if now.runnable-c.last.runnable < collisionWindow {
		return nil
	}
	w, before := between(c.last, now), *c
	held := (now.held - c.last.held).Seconds() / w.span.Seconds()
	*c = collisions{last: now, suspects: map[int]bool{}, at: at}
	for _, thread := range now.threads {
		if _, waited := w.shares(thread); waited-held > collidedWait {
			if c.suspects[thread.ID] = true; before.suspects[thread.ID] {
				threads = append(threads, thread)
			}
		}
	}
	if len(c.suspects) > 0 {
		c.hostIdle = idleTime()
	}
	if (c.hostIdle - before.hostIdle).Seconds() < collidedIdle*at.Sub(before.at).Seconds() {
		return nil
	}
	return threads
}
