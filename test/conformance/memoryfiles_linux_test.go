package conformance

import (
	"os"
	"testing"

	"allot/internal/testkit"
)

// giveTmpfs gives the task a tmpfs on "ram" and System V segments of its own, which end with it.
func (s slot) giveTmpfs() {
	testkit.Need(s.t, os.Getuid() == 0, "run as root, which can mount a tmpfs")
	s.Write("ram/covered", "")
	s.Prelude = "mount tmpfs ram mode=777 "
}

var memoryFiles = map[string]string{"a memfd": "memfd ", "a file on tmpfs": "hold ram/file ", "a System V segment": "segment "}

func TestMemoryThatNoProcessMapsMeetsTheLimit(t *testing.T) {
	t.Parallel()
	notInGuest(t)
	for name, verb := range memoryFiles {
		t.Run(name, func(t *testing.T) {
			s := anySlot(t)
			s.giveTmpfs()
			s.limitMemory()
			s.job(s.step("fork 1 [ setsid " + verb + "120 pause ] pause"))
			s.expectEnd(s.Start(), 198, "memory_limit")
		})
	}
}

func TestAMemoryFileCountsOnceHoweverManyHoldAndMapIt(t *testing.T) {
	t.Parallel()
	notInGuest(t)
	for name, verb := range memoryFiles {
		t.Run(name, func(t *testing.T) {
			s := anySlot(t)
			s.giveTmpfs()
			s.limitMemory()
			s.job(s.step(verb + "60 fork 2 [ map beat 200 rest inf ] alloc 15 await go"))
			task := s.Start()
			s.awaitMembers(3)
			task.AwaitStatus("the memory to show as wss", func(status testkit.Status) bool { return status.WSS > 73e6 })
			task.AwaitStatuses(2)
			s.Write("go", "")
			if s.expectSuccess(task); s.Report().PeakMemory > 85e6 {
				t.Errorf("the peak is %.0f for 75 MB", s.Report().PeakMemory)
			}
		})
	}
}

func TestAFileOnTmpfsThatTheTaskOnlyReadsIsNotItsUse(t *testing.T) {
	s := anySlot(t)
	s.giveTmpfs()
	s.Prelude += "fill ram/data 120"
	s.limitMemory()
	s.job(s.step("hold ram/data 0 alloc 20 await go"))
	task := s.Start()
	task.AwaitStatus("the memory to show as wss", func(status testkit.Status) bool { return status.WSS > 19e6 })
	s.Write("go", "")
	s.expectSuccess(task)
}
