package admit

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"allot/internal/ending"
)

func (t *testTask) outgrow(workerMemory uint64) *ending.Ending {
	return t.Outgrew(Overrun{
		Name: "train", Step: &t.now.Job.Steps[0], Workers: t.workers(), WorkerMemory: workerMemory,
		Failure: ending.Failed(errors.New("out of memory")),
	})
}

func TestRetriesShrinkAndThenWaitForALargerPreference(t *testing.T) {
	for seen, want := range map[uint64][]int{0: {8, 6, 3, 1}, 30 * mb: {8, 2, 1}} {
		task := newTestTask(t, t.TempDir(), "task", underClient(8, 100*mb))
		var got []int
		for range want {
			task.mustGet(t, Run)
			got = append(got, task.workers())
			if end := task.outgrow(seen); end != nil || task.Admitted() {
				t.Fatalf("after %v workers: ending %+v, admitted %v", got, end, task.Admitted())
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("with workers of %d bytes it tried %v, want %v", seen, got, want)
		}
		task.mustGet(t, Postpone)
		task.restart()
		task.now.Terms = underClient(8, 125*mb)
		if task.mustGet(t, Run); task.workers() != 1 || task.listed().Claim.RAM != 125*mb {
			t.Errorf("after the restart: %d workers, and %+v", task.workers(), task.listed())
		}
	}
}

func TestStepThatOutgrowsTheHostFails(t *testing.T) {
	task := newTestTask(t, t.TempDir(), "task", underClient(1, 900*mb))
	task.mustGet(t, Run)
	if end := task.outgrow(0); end == nil || !end.Final() {
		t.Errorf("got %+v", end)
	}
}

func TestACountThatIsIgnoredIsNotLowered(t *testing.T) {
	for started, ignored := range map[int]bool{16: false, 17: false, 18: true} { // for 8 workers
		task := newTestTask(t, t.TempDir(), "task", underClient(8, 100*mb))
		task.now.Terms.Memory.Ceiling = 100 * mb
		task.mustGet(t, Run)
		end := task.Outgrew(Overrun{
			Name: "train", Step: &task.now.Job.Steps[0], Workers: 8, WorkerMemory: 10 * mb, SurplusWorkers: started,
			Failure: ending.Failed(errors.New("out of memory")),
		})
		if said := end != nil && strings.Contains(end.Err.Error(), "train ignored ${workers}"); said != ignored || (task.outgrown.MostWorkers == 0) != ignored {
			t.Errorf("with %d processes: ending %+v, and at most %d workers", started, end, task.outgrown.MostWorkers)
		}
	}
}
