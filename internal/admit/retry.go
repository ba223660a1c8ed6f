package admit

import (
	"cmp"
	"fmt"

	"allot/internal/ending"
	"allot/internal/job"
	"allot/internal/plural"
	"allot/internal/profile"
	"allot/internal/size"
)

// Overrun describes a step that was killed for passing the memory limit.
type Overrun struct {
	Name         string
	Step         *job.Step
	Index        int // of that step
	Workers      int
	MainMemory   uint64
	WorkerMemory uint64 // of one; 0 if the workers could not be told from the rest
	// SurplusWorkers is how many workers the program started, if that is clearly more than Workers. Otherwise it is 0.
	SurplusWorkers int
	Failure        *ending.Ending // how the task ends if nothing can be done
}

// Outgrew takes back the task's admission, and notes how much smaller the step must be, or how much more
// memory it needs. If no retry could succeed, it returns the overrun's failure.
func (g *Gate) Outgrew(o Overrun) *ending.Ending {
	g.forgetQuestion()
	g.admitted = false
	g.outgrown.Times++
	limit := g.allotment.Plan.MemoryLimit
	if o.Step.Workers != nil && o.Workers > max(1, o.Step.Workers.Fewest()) && o.mayHeedCount() {
		g.shrink(o, limit)
		return nil
	}
	failure := *o.Failure
	if o.SurplusWorkers > 0 {
		failure.Err = fmt.Errorf("%s ignored ${workers}: it was given %d and started %s, so no lower count can help; "+
			"have the program start that many, or declare all of its memory in the step's own 'memory'. %w",
			o.Name, o.Workers, o.surplus(), failure.Err)
	}
	if g.outgrown.LeastMemory = limit + limit/4; g.outgrown.LeastMemory > g.allotment.task.Terms.Memory.Ceiling {
		return &failure
	}
	g.log.Warn().Msg(failure.Err.Error()) // the volunteer's preference was the limit, and may be raised
	return nil
}

// mayHeedCount reports whether the program may be obeying ${workers}, although it started more processes than that.
// Each worker may be two processes, and a launcher may add one. If the program does ignore the count, the retry with
// fewer workers will show that.
func (o Overrun) mayHeedCount() bool { return o.SurplusWorkers <= 2*o.Workers+1 }

func (o Overrun) surplus() string {
	return plural.Of(o.SurplusWorkers, "process") + " of about " + size.Format(o.WorkerMemory)
}

func (g *Gate) shrink(o Overrun, limit uint64) {
	declared := min(limit, g.allotment.need(o.Index, func(int) int { return 0 }).RAM) // the main program and the daemons
	if o.SurplusWorkers > 0 {
		g.log.Warn().Msgf("%s started %s though ${workers} was %d: either each worker is two processes, or it ignores that count",
			o.Name, o.surplus(), o.Workers)
		o.WorkerMemory = o.WorkerMemory * uint64(o.SurplusWorkers) / uint64(o.Workers)
	}
	fewer := fewerWorkers(o.Workers, g.outgrown.Times, limit-min(limit, max(declared, o.MainMemory)), o.WorkerMemory)
	g.outgrown.MostWorkers = max(fewer, o.Step.Workers.Fewest(), 1)

	// If the workers were not seen, each took more than an even share of what the limit left for them.
	forWorkers := limit - declared
	atLeast := cmp.Or(profile.WithMargin(o.WorkerMemory), forWorkers/uint64(o.Workers))
	g.outgrown.WorkerMemory = min(atLeast, forWorkers/uint64(g.outgrown.MostWorkers))

	each := ""
	if o.WorkerMemory > 0 {
		each = fmt.Sprintf(" of at least %s each (the job says %s)", size.Format(o.WorkerMemory), size.Format(o.Step.Workers.Memory))
	}
	g.log.Warn().Msgf("%s outgrew its memory limit of %s with %s%s; it restarts from its checkpoint with fewer",
		o.Name, size.Format(limit), plural.Of(o.Workers, "worker"), each)
}

// fewerWorkers sizes a retry. The workers were killed while they grew, so their size is only a lower
// bound. The first retry therefore gives up at least a quarter of them, and each later one half.
func fewerWorkers(workers, times int, forWorkers, each uint64) int {
	fewer := workers * 3 / 4
	if times > 1 {
		fewer = workers / 2
	}
	if each > 0 {
		fewer = int(min(uint64(fewer), forWorkers/profile.WithMargin(each)))
	}
	return fewer
}
