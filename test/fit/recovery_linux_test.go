package fit

import (
	"encoding/json"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"

	"allot/internal/profile"
	"allot/internal/state"
	"allot/internal/testkit"
)

// Each worker takes seven times what it declares. Once there is a "go", the program ends before it can be looked at.
const understated = `[[step]]
command = ["sh", "-c", """echo $1 >> counts; [ -e go ] || exec $0 fork $1 [ alloc 35 rest inf ] \
	threads 1 [ repeat inf [ append checkpoint x rest 0.1 ] ] write allot_progress 0.99 await go""", "FAKEAPP", "${workers}"]
checkpoint_file = "checkpoint"
priority = "normal"
workers = { units = 16, cpu = 0.1, memory = "5MB" }`

// workerCounts lists how many workers each run of the understated job had.
func (s *slot) workerCounts() (counts []int) {
	for field := range strings.FieldsSeq(s.Read("counts")) {
		count, _ := strconv.Atoi(field)
		counts = append(counts, count)
	}
	return counts
}

func (s *slot) finishAtOnce(args ...string) (workerCounts []int) {
	s.Write("go", "x")
	s.start(args...)
	s.mustFinish()
	return s.workerCounts()
}

// seen returns what the task had seen its step use at the last checkpoint.
func (s *slot) seen() state.Seen {
	var saved state.State
	_ = json.Unmarshal([]byte(s.Read(state.File)), &saved) // there may be none yet
	return saved.Step.Seen
}

// awaitWorkersThatFit waits, through each retry, until the job runs within 200 MB and was seen full-grown.
func (s *slot) awaitWorkersThatFit() (seen state.Seen) {
	s.Await("counts")
	for runs, fits := 0, false; !fits; runs = len(s.workerCounts()) {
		testkit.WaitFor(s.host.t, "a retry, or workers that fit", func() bool {
			counts := s.workerCounts() // first, or the state could be that of a run before the last one
			seen = s.seen()
			if peak := seen.Memory; len(counts) > 0 {
				last := counts[len(counts)-1]
				grown := peak.Worker >= 35*mb || (peak.Workers == last && peak.Main >= 35*mb*uint64(last)) // processes, or threads
				fits = last <= 5 && grown && seen.Averages.Seconds > 1
			}
			return fits || len(counts) > runs
		})
	}
	return seen
}

func TestUnderstatedJobRetriesSmallerAndTheNextTaskStartsSo(t *testing.T) {
	for _, backend := range []string{"signals", "auto"} {
		t.Run(backend, func(t *testing.T) {
			h := newHost(t, 200*mb)
			newSlot := func() *slot {
				if backend == "signals" {
					return h.slot(understated)
				}
				s := &slot{Slot: testkit.NewSlot(t, testkit.AsIs), host: h} // the test's own user may get a kernel limit
				s.Init.HostMemory, s.Init.BusyRAM, s.Init.IdleRAM, s.Init.NCPUs = h.memory, 100, 100, 2
				s.Write("job.toml", strings.ReplaceAll(understated, "FAKEAPP", testkit.FakeApp(t)))
				return s
			}
			run := func() (*slot, []int) {
				s := newSlot()
				s.start()
				s.awaitWorkersThatFit()
				s.mustFinish()
				s.AssertClean()
				return s, s.workerCounts()
			}
			first, counts := run()
			if counts[0] != 16 || counts[len(counts)-1] < 2 {
				t.Errorf("the first task ran with %v workers", counts)
			}
			first.mustSay("stderr.txt", "outgrew its memory limit of 200 MB with 16 workers")
			t.Logf("the first task ran with %v workers", counts)
			next, counts := run()
			if len(counts) != 1 || counts[0] < 4 {
				t.Errorf("the next task ran with %v workers", counts)
			}
			next.mustSay("stderr.txt", "a worker's memory raised from 5 MB to")
			if first.Report().Credit != next.Report().Credit {
				t.Error("learning changed the credit")
			}
			if counts := newSlot().finishAtOnce("--allot-no-learn"); counts[0] != 16 {
				t.Errorf("with learning off it ran with %v workers", counts)
			}
			for _, c := range [][2]string{{"--json", `"worker_memory_bytes"`}, {"--reset", "deleted: 1"}, {"--json", `"profiles": []`}} {
				if out, _ := exec.Command(testkit.Allot(t), "profile", h.dir, c[0]).CombinedOutput(); !strings.Contains(string(out), c[1]) {
					t.Errorf("allot profile %s: %s", c[0], out)
				}
			}
		})
	}
}

func TestALastRunTooShortToSeeLosesNoLesson(t *testing.T) {
	h := newHost(t, 200*mb)
	first := h.slot(understated)
	first.start()
	seen := first.awaitWorkersThatFit()
	first.task.Quit()
	first.task.Wait()
	first.finishAtOnce()
	profiles, err := profile.List(h.dir)
	if err != nil || len(profiles) != 1 || profiles[0].Steps[0].Typical().Seconds < seen.Averages.Seconds {
		t.Errorf("after a run of %g s the profiles are %+v, %v", seen.Averages.Seconds, profiles, err)
	}
	if counts := h.slot(understated).finishAtOnce(); counts[0] < 4 || counts[0] > 5 {
		t.Errorf("the next task ran with %v workers", counts)
	}
}

func TestWorkersThatAreThreadsAreLearnedToo(t *testing.T) {
	h, job := newHost(t, 200*mb), strings.Replace(understated, "fork $1", "threads $1", 1)
	for task := 1; task <= 3; task++ { // the third goes by what one with and one without a retry left
		s := h.slot(job)
		s.start()
		s.awaitWorkersThatFit()
		s.mustFinish()
		if counts := s.workerCounts(); task > 1 && (len(counts) != 1 || counts[0] < 4) {
			t.Errorf("task %d ran with %v workers", task, counts)
		}
	}
}

func TestThreadsThatWereOnlySeenToBeTooManyAreFewerNextTime(t *testing.T) {
	h := newHost(t, 200*mb)
	const job = `[[step]]
command = ["sh", "-c", "echo $1 >> counts; [ $1 != 16 ] || exec $0 fork 1 [ pause ] threads $1 [ alloc 35 rest inf ] pause", "FAKEAPP", "${workers}"]
workers = { units = 16, cpu = 0.1, memory = "5MB" }` // the child is a helper, and no worker
	for _, want := range [][]int{{16, 12}, {14}} { // a sixteenth of the limit each, and the margin
		if counts := h.slot(job).finishAtOnce(); !slices.Equal(counts, want) {
			t.Errorf("it ran with %v workers, want %v", counts, want)
		}
	}
}

func TestOutgrowingAtTheFewestWorkers(t *testing.T) {
	const hog = "[[step]]\ncommand = ['FAKEAPP', 'alloc', '150', 'await', 'go']"
	t.Run("waits if a preference was the limit", func(t *testing.T) {
		s := newHost(t, 400*mb).slot(hog)
		s.Init.BusyRAM, s.Init.IdleRAM = 25, 25
		s.start().Wait()
		s.mustSay("boinc_temporary_exit", "needs 125 MB, and BOINC may use 100 MB")
		s.Init.IdleRAM = 90
		s.start().AwaitStatus("its full size", func(status testkit.Status) bool { return status.WSS >= 150*mb })
		s.mustFinish()
	})
	t.Run("fails if the host was", func(t *testing.T) {
		s := newHost(t, 100*mb).slot(hog)
		if exit := s.start().Wait(); exit.Code != 198 || s.Report().EndReason != "memory_limit" {
			t.Errorf("%+v", exit)
		}
	})
}
