package cgroup

import "time"

// These are in seconds.
const (
	// A task with less than the whole of its time runs and rests about once in this cycle. That is too
	// fast for a heat sink or a fan to follow. It is no fraction of a second, so that a sensor which is read
	// once a second is not always read at the same point of the cycle.
	restCycle = 0.23
	// A shorter run or rest would cost more in signals and cold caches than it gives.
	shortestSpell = 0.01
	// If Allot woke late, the task rests for longer to make up for it, but not for longer than this.
	longestRest = 3.0
)

// rests decides when a task must rest so that it runs for only a share of its time. A lower CPU limit would
// not do: a program that keeps a card busy may use almost no CPU.
type rests struct {
	forgone float64 // the share of its time that the task must rest; 0 for none
	resting bool
	earned  float64 // seconds; it grows during a rest and shrinks during a run
}

// decide takes in the seconds since its last call, and says how long the run or rest that follows lasts.
func (r *rests) decide(elapsed float64) (wait float64) {
	if r.forgone == 0 {
		*r = rests{}
		return slowestSample.Seconds()
	}
	share := 1 - r.forgone
	portion := max(restCycle*share*r.forgone, shortestSpell*max(share, r.forgone))
	if r.resting {
		r.earned = min(r.earned+share*elapsed, 2*portion)
		r.resting = r.earned < portion
	} else {
		r.earned = max(r.earned-r.forgone*elapsed, portion-share*longestRest)
		r.resting = r.earned <= 0
	}
	if r.resting {
		return (portion - r.earned) / share
	}
	return r.earned / r.forgone
}

// SetTimeShare lets the task run for only this share of its time, from above 0 to 1, and pauses it for the rest.
// It keeps its CPU limit while it runs. Usage.Cooling counts the pauses.
func (g *Group) SetTimeShare(share float64) {
	wasWhole := g.rests.forgone == 0
	if g.rests.forgone = 1 - share; wasWhole != (share == 1) { // a smaller change can wait for the end of the spell
		g.restsAt = g.Usage().Running
		g.sampleCheaply()
	}
}

// noteRests begins or ends a rest, and says when to look again.
func (g *Group) noteRests() time.Duration {
	wait := g.rests.decide((g.usage.Running - g.restsAt).Seconds())
	g.restsAt = g.usage.Running
	return time.Duration(wait * float64(time.Second))
}

// WithoutCooling returns the usage as if the task had been suspended for the time in Cooling. What is left
// shows how the task fares under its CPU limit.
func (u Usage) WithoutCooling() Usage {
	u.Running, u.Held, u.Cooling = u.Running-u.Cooling, u.Held-u.Cooling, 0
	return u
}
