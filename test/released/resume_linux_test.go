package released

import (
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"allot/internal/profile"
	"allot/internal/report"
	"allot/internal/testkit"
	"allot/internal/timeline"
)

func TestARecordedTaskOfTheReleaseIsFinished(t *testing.T) {
	t.Parallel()
	s, client := restoreTask(t)
	checkFinishes(t, s, client)
}

func TestALiveTaskOfTheReleaseIsFinished(t *testing.T) {
	if *releasedBinary == "" {
		t.Skip("-released names no binary")
	}
	t.Parallel()
	s := newSlot(t)
	checkFinishes(t, s, runReleaseHalfway(t, s, func() {}))
}

// checkFinishes lets this tree's binary finish a task that the release has quit.
func checkFinishes(t *testing.T, s *testkit.Slot, client clientMemory) {
	before := readJSON[report.Report](t, s.Path("allot_report.json"))
	logBefore, programsBefore := s.Stderr(), s.Ledger.CPU()
	cachedData := onlyMatch(t, cacheDir(dataDir(s))+"/*/data.txt")
	unpackedAt := stat(t, cachedData).Ctim
	profileFile := onlyMatch(t, s.ProjectDir+"/allot_profiles/*.json")
	if got := finishedUnits(s); got != "0 1 3 4" {
		t.Fatalf("the release finished the units %s", got)
	}

	// Until there is a file "go" no unit can end, so the first status shows only what was restored.
	task := s.Start()
	task.AwaitStatus("the first status", func(testkit.Status) bool { return true })
	first := task.Statuses()[0]
	trickles := finish(t, s, task, client)
	after := readJSON[report.Report](t, s.Path("allot_report.json"))

	if !near(first.Fraction, client.Fraction) || after.FractionDone != 1 || after.Starts != 2 {
		t.Errorf("progress went from %v to %v and %v, in %d starts", client.Fraction, first.Fraction, after.FractionDone, after.Starts)
	}
	if first.CPU < client.CPU || first.CheckpointCPU < client.CheckpointCPU {
		t.Errorf("the client knew %v s of CPU time, %v s of it saved, and was told %q", client.CPU, client.CheckpointCPU, first.Text)
	}
	// The total also holds the shells and Allot itself. Counting the first run twice would add all of it.
	programs := s.Ledger.CPU() - programsBefore
	if extra := after.CPUSeconds - before.CPUSeconds - programs; extra < -0.05 || extra > 0.75*before.CPUSeconds {
		t.Errorf("CPU time went from %v s to %v s, while the programs used %v s", before.CPUSeconds, after.CPUSeconds, programs)
	}
	if !near(after.Credit, fullCredit) {
		t.Errorf("the report has a credit of %v", after.Credit)
	}

	if log := strings.TrimPrefix(s.Stderr(), logBefore); !strings.Contains(log, "env.tar is in the cache") {
		t.Error("the log tells of no hit in the cache")
	}
	if now := onlyMatch(t, cacheDir(dataDir(s))+"/*/data.txt"); stat(t, now).Ctim != unpackedAt || s.Read("env/setup.log") != "once\n" {
		t.Error("the archive was unpacked or set up again")
	}
	checkHistoryIsKept(t, s, profileFile, before)
	t.Logf("progress %.4f, then %.4f; CPU time %.3f s (%.3f s saved), then %.3f s, and %.3f s at the end, of which the new programs used %.3f s; "+
		"credit trickled %v before and %v in all, in %d trickles",
		client.Fraction, first.Fraction, client.CPU, client.CheckpointCPU, first.CPU, after.CPUSeconds, programs,
		testkit.Sum(client.Trickles, "credit"), testkit.Sum(trickles, "credit"), len(trickles))
}

// finish lets the queue run to its end, and checks that all work was done and paid exactly once.
// It returns the trickles of both runs.
func finish(t *testing.T, s *testkit.Slot, task *testkit.Task, client clientMemory) []string {
	t.Helper()
	s.Write("go", "")
	exit := task.Wait()
	if status, _, called := s.Finish(); exit != (testkit.Exit{}) || status != 0 || !called {
		t.Fatalf("the task ended with %+v; finish file: %t, with status %d", exit, called, status)
	}
	if got := s.Read("prepare.log"); got != "once\n" {
		t.Errorf("the finished step ran again: its log is %q", got)
	}
	if got := finishedUnits(s); got != "0 1 2 3 4 5 6 7" {
		t.Errorf("the units that ran to their end are %s", got)
	}
	trickles := slices.Concat(client.Trickles, task.Trickles())
	if credit := testkit.Sum(trickles, "credit"); !near(credit, fullCredit) || len(scores(trickles)) != 1 {
		t.Errorf("the trickles pay %v and give the score %d times: %q", credit, len(scores(trickles)), trickles)
	}
	s.AwaitClean()
	return trickles
}

func checkHistoryIsKept(t *testing.T, s *testkit.Slot, profileFile string, before report.Report) {
	record, err := timeline.Load(s.Path("allot_timeline.json"))
	testkit.Check(t, err)
	if total := timeline.Total(record.History); total.Restarts != 1 || total.Running < before.WallSeconds {
		t.Errorf("the timeline has lost the first run's %v s: %+v", before.WallSeconds, total)
	}
	// With another name for the job's profile, the second run would have begun a file of its own.
	onlyMatch(t, filepath.Dir(profileFile)+"/*.json")
	for _, step := range readJSON[profile.Profile](t, profileFile).Steps {
		if len(step.Samples) != 1 {
			t.Errorf("the profile has %d samples of %s, want 1", len(step.Samples), step.Name)
		}
	}
}

// Without the state, allot_sent.json alone tells what the project has been paid.
func TestTheReleasesRecordOfTricklesIsRead(t *testing.T) {
	t.Parallel()
	s, client := restoreTask(t)
	testkit.Check(t, os.Remove(s.Path("allot_state.json")))
	finish(t, s, s.Start(), client)
}

func finishedUnits(s *testkit.Slot) string {
	return strings.Join(slices.Sorted(strings.FieldsSeq(s.Read("units.log"))), " ")
}

func scores(trickles []string) []string {
	return slices.DeleteFunc(slices.Clone(trickles), func(text string) bool { return !strings.Contains(text, "<variety>score<") })
}

// near allows for the six decimals of the client's messages.
func near(a, b float64) bool { return math.Abs(a-b) < 1e-4 }
