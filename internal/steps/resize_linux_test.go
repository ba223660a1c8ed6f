package steps

import (
	"testing"

	"allot/internal/job"
	"allot/internal/state"
	"allot/plan"
)

// shrinkingQueue returns a queue with three running units, whose plan has just gone down to one and a tiny limit.
func shrinkingQueue(t *testing.T) *bench {
	script := "touch begun_${unit}; until [ -e release_${unit} ]; do sleep 0.02; done"
	b := newBench(t, job.Step{Workers: &job.Workers{Units: 3, Command: shell(script)}})
	b.given.Plan.Steps = []plan.Step{{Workers: 3}}
	b.limitMemory(1e10)
	b.StartStep(b.given, 0, state.Step{}, &units{total: b.given.Job.Steps[0].Workers.Units, done: map[int]bool{}})
	b.untilFile("begun_2")
	b.given.Plan.Steps = []plan.Step{{Workers: 1}}
	b.limitMemory(tiny)
	return b
}

func TestALowerMemoryLimitWaitsUntilAQueueHasShrunk(t *testing.T) {
	b := shrinkingQueue(t)
	b.until("a measurement of memory", func() bool { return b.group.Usage().Memory > tiny })
	b.write("release_0", "")
	b.until("a unit to end", func() bool { return b.current.run.Occupied() < 3 })
	if b.turn(); b.Activity().Workers != 2 || b.current.outgrew {
		t.Fatalf("it has %d workers, and was killed: %v", b.Activity().Workers, b.current.outgrew)
	}
	b.write("release_1", "")
	if o := b.expect(Outgrew); o.Workers != 1 {
		t.Errorf("it passed the new limit with %d workers", o.Workers)
	}
}

func TestAShrinkingQueueThatPassesItsOldLimitIsJudgedByAllOfItsWorkers(t *testing.T) {
	b := shrinkingQueue(t)
	b.shrinking.memoryLimit = 2 * tiny
	b.changeLimits()
	if o := b.expect(Outgrew); o.Workers != 3 {
		t.Errorf("it passed the old limit with %d workers", o.Workers)
	}
}
