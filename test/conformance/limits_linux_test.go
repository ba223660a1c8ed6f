package conformance

import (
	"testing"

	"golang.org/x/sys/unix"

	"allot/internal/testkit"
)

// limitMemory lets the task use all of a host's 100 MB, although it must plan for 30.
func (s slot) limitMemory() { s.Init.HostMemory, s.Init.BusyRAM, s.Init.IdleRAM = 100e6, 30, 100 }

func TestTooMuchMemoryStopsTheWholeTask(t *testing.T) {
	t.Parallel()
	for name, script := range map[string]string{
		"one process":      "alloc 160 rest inf",
		"detached workers": "fork 4 [ setsid fork 1 [ alloc 40 rest inf ] ] rest inf",
	} {
		onEachBackend(t, name, func(t *testing.T, s slot) {
			s.limitMemory()
			s.job(s.step(script), s.step("write second yes"))
			expectMention(t, "the finish message", s.expectEnd(s.Start(), 198, "memory_limit"), "memory")
			s.expectFile("second", "")
		})
	}
}

func TestATaskThatOutgrowsAPreferenceWaitsForALargerOne(t *testing.T) {
	t.Parallel()
	onEachBackend(t, "", func(t *testing.T, s slot) {
		s.Init.HostMemory, s.Init.BusyRAM, s.Init.IdleRAM = 1e9, 10, 10
		s.job(s.step("alloc 160 await go"))
		s.expectInterrupted(s.Start(), testkit.Exit{})
		s.AssertClean()
		expectMention(t, "the temporary exit", s.Read("boinc_temporary_exit"), "memory")

		s.Init.BusyRAM, s.Init.IdleRAM = 50, 50
		s.Write("go", "")
		s.expectSuccess(s.Start())
	})
}

func TestSharedPagesCountOnce(t *testing.T) {
	t.Parallel()
	onEachBackend(t, "", func(t *testing.T, s slot) {
		s.limitMemory()
		s.job(s.step("alloc 50 fork 8 [ beat 200 rest inf ] await go"))
		task := s.Start()
		s.awaitMembers(9)
		task.AwaitStatuses(2)
		// A reading that was taken amid the forks is too low, until the next replaces it.
		task.AwaitStatus("the memory to show as wss", func(status testkit.Status) bool { return status.WSS > 48e6 })
		for _, status := range task.Statuses() {
			if status.WSS > 70e6 {
				t.Errorf("wss is %.0f for 50 MB that nine processes share", status.WSS)
			}
		}
		s.Write("go", "")
		s.expectSuccess(task)
		if peak := s.Report().PeakMemory; peak < 48e6 || peak > 100e6 {
			t.Errorf("the peak is %.0f", peak)
		}
	})
}

func TestPageCacheIsNotUse(t *testing.T) {
	t.Parallel()
	notInGuest(t)
	onEachBackend(t, "", func(t *testing.T, s slot) {
		var disk unix.Statfs_t
		testkit.Check(t, unix.Statfs(s.Dir, &disk))
		testkit.Need(t, disk.Type != unix.TMPFS_MAGIC, "point TMPDIR at a disk, as a file in tmpfs is memory")
		s.limitMemory()
		s.job(s.step("fill large 130 write filled yes await go"))
		task := s.Start()
		s.Await("filled")
		if wss := task.AwaitStatuses(2).WSS; wss > 20e6 {
			t.Errorf("wss is %.0f", wss)
		}
		s.Write("go", "")
		s.expectSuccess(task)
	})
}

func TestRunawayForkingIsStopped(t *testing.T) {
	t.Parallel()
	onEachBackend(t, "", func(t *testing.T, s slot) {
		s.job("max_processes = 50", s.step("ignore TERM bomb 8 rest inf"))
		expectMention(t, "the finish message", s.expectEnd(s.Start(), 195, "process_limit"), "max_processes")
	})
}

// One at a time, as a host may not have the pids for more.
func TestTheDefaultLimitIs4096Processes(t *testing.T) {
	notInGuest(t)
	testkit.Heavy(t, "it starts thousands of processes, one back end at a time")
	for _, backend := range backends() {
		t.Run(string(backend), func(t *testing.T) {
			s := newSlot(t, backend)
			s.Init.NCPUs = 2
			s.Init.NoPriorityChange = true // at nice 19 on a busy host, so many could take longer to die than Allot waits
			s.job(s.step("fork 4000 [ pause ] await go fork 200 [ pause ] rest inf"))
			task := s.Start()
			s.awaitMembers(4001)
			task.AwaitStatuses(2)
			s.Write("go", "")
			s.expectEnd(task, 195, "process_limit")
		})
	}
}

func TestTheProcessLimitSparesOthers(t *testing.T) {
	t.Parallel()
	for name, script := range map[string]string{
		"many threads":                "threads 300 [ pause ]",
		"many processes, few at once": "repeat 60 [ fork 5 [ rest 0 ] wait ]",
	} {
		onEachBackend(t, name, func(t *testing.T, s slot) {
			s.job("max_processes = 50", s.step(script+" await go"))
			task := s.Start()
			s.awaitMembers(301)
			task.AwaitStatuses(2)
			s.Write("go", "")
			s.expectSuccess(task)
		})
	}
}
