package output

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"allot/internal/testkit"
)

const credit = "[credit]\nwork = 100\nper_unit = 1\ntrickle = '200ms'"

func awaitFraction(task *testkit.Task, want float64) {
	task.AwaitStatus("the fraction to be right", func(status testkit.Status) bool { return math.Abs(status.Fraction-want) < 1e-6 })
}

func TestARestartFallsBackToWhatWasSaved(t *testing.T) {
	t.Parallel()
	const own, saves = `>"$ALLOT_PROGRESS_FILE"`, "checkpoint_file = 'state'"
	const save = ": >state" // a write after the file is made could count as a second checkpoint
	for name, c := range map[string]struct {
		report, keys, first string
		before, reports     float64 // the fraction until the second run reports, and what it reports
	}{
		"no checkpoint":        {report: own, reports: 0.05},
		"a pattern":            {report: "| sed 's/$/ of 1/'", keys: `progress_pattern = '(?P<done>[\d.]+) of (?P<total>1)'`, reports: 0.05},
		"a log of progress":    {report: ">>done", keys: "progress_file = 'done'", reports: 0.05},
		"none written yet":     {report: own, keys: saves, reports: 0.05},
		"it resumes by itself": {report: own, reports: 0.85},
		"a checkpoint":         {report: own, keys: saves, first: save, before: 0.5, reports: 0.55},
		"an older checkpoint":  {report: own, keys: saves, first: save, before: 0.5, reports: 0.25},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSlot(t)
			s.job(shell(". ./run.sh"), c.keys, credit)
			s.Write("run.sh", strings.Join([]string{"echo 0.5 " + c.report, c.first, await("more"), "echo 0.8 " + c.report, await("end")}, "\n"))
			first := s.Start()
			first.AwaitStatus("half", func(now testkit.Status) bool { return now.Fraction == 0.5 && (c.first == "" || now.CheckpointCPU > 0) })
			s.Write("more", "")
			testkit.WaitFor(t, "credit for 0.8", func() bool { return testkit.Sum(first.Trickles(), "credit") > 79 })
			first.Quit()
			first.Wait()

			s.Write("run.sh", strings.Join([]string{await("go"), "cat go " + c.report, await("end")}, "\n"))
			second := s.Start()
			if got := second.AwaitStatus("a status", func(testkit.Status) bool { return true }); got.Fraction != c.before {
				t.Errorf("before its first report it is at %v, want %v", got.Fraction, c.before)
			}
			expectMention(t, s.Stderr(), fmt.Sprintf("continuing an interrupted run from %.0f%%", 100*c.before))
			s.Write("next", fmt.Sprintln(c.reports))
			testkit.Check(t, os.Rename(s.Path("next"), s.Path("go")))
			awaitFraction(second, c.reports)
			second.Quit()
			if second.Wait(); math.Abs(s.Report().Credit-100*c.reports) > 1e-6 {
				t.Errorf("the report's credit is %v", s.Report().Credit)
			}

			s.Write("end", "")
			s.Write("go", "1\n")
			third := s.Start()
			s.expectExit(third, 0)
			trickles := slices.Concat(first.Trickles(), second.Trickles(), third.Trickles())
			if math.Abs(testkit.Sum(trickles, "credit")-100) > 1e-3 || strings.Contains(strings.Join(trickles, ""), ">-") {
				t.Errorf("the trickles are %q", trickles)
			}
		})
	}
}

func TestARetryWithinTheRunFallsBackToo(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ trouble, keys string }{
		"a stall":       {"sleep 1000", "stall_timeout = '3s'\nstall_restarts = 100"},
		"out of memory": {"exec " + testkit.FakeApp(t) + " alloc 300 pause", "[step.workers]\nmax = 2\ncpu = 0.1\nmemory = '20MB'"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSlot(t)
			s.Args = append(s.Args, "--allot-memory", "200MB")
			s.job(shell(". ./run.sh"), c.keys)
			s.Write("run.sh", `test -e seen && echo 0.05 >"$ALLOT_PROGRESS_FILE" && exec sleep 1000
echo 0.8 >"$ALLOT_PROGRESS_FILE"; `+await("seen")+"; "+c.trouble)
			task := s.Start()
			awaitFraction(task, 0.8)
			s.Write("seen", "")
			awaitFraction(task, 0.05)
		})
	}
}

// The client ignores a fraction of 0, and divides the elapsed time by any other.
func TestASilentProgramLeavesTheClientItsOwnEstimate(t *testing.T) {
	t.Parallel()
	for name, before := range map[string]string{
		"an unpack":    "[[unpack]]\narchive = 'input.zip'\nsetup = ['sh', '-c', '''" + await("unpacked") + "''']",
		"a short step": shell(`echo 0.5 >"$ALLOT_PROGRESS_FILE"; ` + await("unpacked")),
	} {
		t.Run(name, func(t *testing.T) {
			s := newSlot(t)
			var archive bytes.Buffer
			writer := zip.NewWriter(&archive)
			_, err := writer.Create("data")
			testkit.Check(t, errors.Join(err, writer.Close()))
			s.Write("input.zip", archive.String())
			s.job("graphics_status = true", before, shell("echo >started; "+await("end")), "weight = 500")
			task := s.Start()
			testkit.WaitFor(t, "Allot to know of some progress", func() bool {
				return testkit.Sum([]string{s.Read("graphics_status.xml")}, "fraction_done") > 0
			})
			s.Write("unpacked", "")
			s.Await("started")
			task.AwaitStatuses(2)
			for _, status := range task.Statuses() {
				if status.Fraction != 0 {
					t.Fatalf("the client was told %q", status.Text)
				}
			}
			s.Write("end", "")
			if s.expectExit(task, 0); task.Last().Fraction != 1 {
				t.Errorf("the last status is %q", task.Last().Text)
			}
		})
	}
}

func TestAProgressFileIsReadAsTheStockWrapperReadsIt(t *testing.T) {
	s := newSlot(t)
	s.Write("job.xml", "<job_desc><task><application>app</application><fraction_done_filename>done</fraction_done_filename></task></job_desc>")
	s.Write("app", "#!/bin/sh\necho 0.25,1200 >done; "+await("go")+"; echo 1.0000001 >done; exec sleep 1000")
	task := s.Start()
	awaitFraction(task, 0.25)
	s.Write("go", "")
	awaitFraction(task, 0.999)
}

const pattern = `progress_pattern = 'step (?P<done>\d+) of (?P<total>\d+)'`

func TestAPatternThatNeverMatchedIsNamedAtTheStepsEnd(t *testing.T) {
	s := newSlot(t)
	s.job(shell("echo step 4 of 4"), pattern, shell("echo step 3/4"), pattern, shell("exit 3"), pattern)
	s.Start().Wait()
	expectMention(t, s.Stderr(), `the progress_pattern of step 2 (sh) never matched: the program's last line with a number is "step 3/4"`)
	if warnings := strings.Count(s.Stderr(), "progress_pattern"); warnings != 1 {
		t.Errorf("%d warnings", warnings)
	}
}

func TestAProgramThatPrintsNoNumberIsPointedToFiles(t *testing.T) {
	s := newSlot(t)
	s.job(shell("echo starting"), pattern)
	s.Start().Wait()
	expectMention(t, s.Stderr(), "has printed no number on stdout or stderr; if it writes its progress to a file, use progress_log or progress_file")
}

func TestAPatternThatHasNotMatchedIsNamedWhileTheStepRuns(t *testing.T) {
	testkit.Heavy(t, "the warning comes after 30 s")
	s := newSlot(t)
	s.job(shell("exec sleep 1000"), pattern)
	s.Start()
	s.awaitLog("the progress_pattern of step 1 (sh) has not matched in")
	expectMention(t, s.Stderr(), "line_buffered = true")
}
