package fit

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"allot/internal/testkit"
)

const queueUnits = 8

// queue is a task whose step is a queue of units that declare 50 MB and take 40. Each runs until it is released.
type queue struct{ *slot }

// The two ways to run those units.
const (
	oneProcessEach = `command = ["FAKEAPP", "alloc", "40", "append", "begun", "${unit}", "await", "release_${unit}", "append", "ended", "${unit}"]`
	persistent     = `persistent = true
command = ["sh", "-c", "while read u; do $0 alloc 40 append begun $u await release_$u append ended $u; echo allot done; done", "FAKEAPP"]`
)

func (h *host) startQueue(worker string, cpus float64) queue {
	q := queue{h.slot(fmt.Sprintf("[[step]]\n[step.workers]\n%s\nunits = %d\ncpu = 1\nmemory = '50MB'", worker, queueUnits))}
	q.Init.NCPUs = cpus
	q.Init.NoPriorityChange = true // at the lowest priority a busy machine starves the units
	q.start()
	return q
}

func (q queue) begun() int { return len(strings.Fields(q.Read("begun"))) }

func (q queue) release(units ...int) {
	for _, unit := range units {
		q.Write(fmt.Sprint("release_", unit), "")
	}
}

// expect waits until this many units have begun, and the ledger shows this grant and these workers with their claim.
func (q queue) expect(begun int, cpus float64, workers int) {
	t := q.host.t
	t.Helper()
	testkit.WaitFor(t, fmt.Sprintf("%d units to have begun, and a claim for %d workers", begun, workers), func() bool {
		return q.begun() >= begun && slices.ContainsFunc(q.host.listed(), func(task listedTask) bool {
			return task.CPUs == cpus && task.Workers == workers && task.Claim.RAM == float64(workers)*50*mb
		})
	})
	if q.begun() != begun {
		t.Fatalf("%d units have begun, want %d", q.begun(), begun)
	}
}

// mustFinishOnce lets all units end, and checks that each ran exactly once.
func (q queue) mustFinishOnce(mostWorkers int) {
	t := q.host.t
	t.Helper()
	var want []string
	for unit := range queueUnits {
		q.release(unit)
		want = append(want, fmt.Sprint(unit))
	}
	q.mustFinish()
	for _, name := range []string{"begun", "ended"} {
		if got := slices.Sorted(strings.FieldsSeq(q.Read(name))); !slices.Equal(got, want) {
			t.Errorf("these units have %s: %v", name, got)
		}
	}
	if workers := q.report().Workers; workers != mostWorkers {
		t.Errorf("the report has %d workers, want %d", workers, mostWorkers)
	}
}

func TestAQueueGrowsAndShrinksWithItsGrant(t *testing.T) {
	q := newHost(t, 1000*mb).startQueue(oneProcessEach, 1)
	q.expect(1, 1, 1)
	q.Init.NCPUs = 4
	q.reread()
	q.expect(4, 4, 4)

	q.Init.NCPUs = 2
	q.reread()
	q.expect(4, 2, 4)
	q.release(0)
	q.expect(4, 2, 3)
	q.release(1, 2)
	q.expect(5, 2, 2)
	q.mustFinishOnce(4)
}

func TestAQueueFollowsTheMemoryPreferenceAndLosesNoUnit(t *testing.T) {
	t.Parallel()
	for name, worker := range map[string]string{"one process each": oneProcessEach, "persistent": persistent} {
		t.Run(name, func(t *testing.T) {
			q := newHost(t, 1000*mb).startQueue(worker, 4)
			q.expect(4, 4, 4)
			q.Init.BusyRAM, q.Init.IdleRAM = 7, 7 // 70 MB, while the units hold 160
			q.reread()
			q.awaitLog("goes from 4 to 1 unit at a time")
			q.release(0)
			q.expect(4, 4, 3)
			q.release(1, 2, 3)
			q.expect(5, 4, 1)

			q.Init.BusyRAM, q.Init.IdleRAM = 16, 16
			q.reread()
			q.expect(7, 4, 3)
			q.mustFinishOnce(4)
		})
	}
}

func TestAQueueThatIsRefusedGrowthGrowsOnceThereIsRoom(t *testing.T) {
	h := newHost(t, 200*mb)
	other := h.slot(holds(t, 100))
	other.start()
	other.admitted()
	q := h.startQueue(oneProcessEach, 1)
	q.expect(1, 1, 1)
	q.Init.NCPUs = 4
	q.reread()
	q.expect(2, 4, 2)
	other.mustFinish()
	q.expect(4, 4, 4)
	q.mustFinishOnce(4)
}
