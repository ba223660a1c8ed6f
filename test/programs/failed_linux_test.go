package programs

import (
	"encoding/json"
	"strings"
	"syscall"
	"testing"

	"allot/internal/report"
	"allot/internal/testkit"
)

const (
	failsIfBad = `echo $1 >>runs; cat $1; ! grep -q bad $1`
	credit     = "[credit]\nwork = 10\nper_unit = 1"
)

func (s slot) fullReport() (r report.Report) {
	testkit.Check(s.t, json.Unmarshal([]byte(s.Read("allot_report.json")), &r))
	return r
}

func TestFailedUnitsAreListedAndEarnNothing(t *testing.T) {
	for kind, queue := range queues {
		t.Run(kind, func(t *testing.T) {
			s := newSlot(t)
			s.inputs("in/a", "in/bad1", "in/c", "in/bad2", "in/e")
			s.job(credit, "[zip_output]\narchive = 'out.zip'\npatterns = ['failed']", queue("in/*", failsIfBad), "stdout = 'all'", "max = 1", "retries = 1", "max_failed = 2")
			s.finish()
			s.expectFile("all", "in/a\nin/c\nin/e\n")
			s.expectIn("allot_failed.txt", "1\t1\tin/bad1\t", "\n1\t2\tin/bad2\t")
			s.expectIn("out.zip", "allot_failed.txt")
			s.expectLog("unit 1 (in/bad1) of step 1 (sh) failed 2 times", "2 of the 5 units of step 1 (sh) failed")
			if r := s.fullReport(); r.Credit != 6 || r.FailedUnits != 2 || len(r.FirstFailed) != 2 || r.FirstFailed[1].Input != "in/bad2" || r.FractionDone != 1 {
				t.Errorf("the report is %+v", r)
			}
			s.atDesk("summary allot_report.json >stdout.txt")
			s.expectExit(s.Start(), 0)
			s.expectIn("stdout.txt", "2 failed units in 1 finished task")
		})
	}
}

func TestOneFailureTooManyFailsTheStepUntilItIsMended(t *testing.T) {
	s := newSlot(t)
	s.inputs("in/a", "in/bad1", "in/bad2", "in/d")
	s.job(each("in/*", failsIfBad), "max = 1", "retries = 0", "max_failed = 1")
	s.atDesk("run >/dev/null")
	s.expectExit(s.Start(), 1)
	s.expectLog("unit 2 (in/bad2)", "more failed units than the 1 that max_failed allows")
	s.expectIn("allot_failed.txt", "in/bad1", "in/bad2")
	s.Write("in/bad1", "mended")
	s.Write("in/bad2", "mended")
	s.finish()
	if s.expectFile("runs", "in/a\nin/bad1\nin/bad2\nin/bad1\nin/bad2\nin/d\n"); s.Exists("allot_failed.txt") || s.fullReport().FailedUnits != 0 {
		t.Error("the mended units still count as failed")
	}
}

func TestFailuresCountAcrossRestartsAndSteps(t *testing.T) {
	for name, end := range map[string]func(slot, *testkit.Task){
		"quit": slot.quit, "kill": func(_ slot, task *testkit.Task) { task.Inner().Signal(syscall.SIGKILL); task.Wait() },
	} {
		t.Run(name, func(t *testing.T) {
			s := newSlot(t)
			s.inputs("one/bad1", "one/ok", "two/bad2", "two/waits", "two/z_bad3")
			const keys = "max = 1\nretries = 0\nmax_failed = 2"
			s.job(each("one/*", failsIfBad), keys, each("two/*", "if test $2 = waits; then echo >waits; "+await("go")+"; fi; "+failsIfBad), keys)
			task := s.Start()
			s.Await("waits")
			end(s, task)
			s.inputs("go")
			s.finish()
			s.expectFile("runs", "one/bad1\none/ok\ntwo/bad2\ntwo/waits\ntwo/z_bad3\n")
			s.expectFile("allot_failed.txt", "1\t0\tone/bad1\tsh exited with code 1\n2\t0\ttwo/bad2\tsh exited with code 1\n2\t2\ttwo/z_bad3\tsh exited with code 1\n")
			if r := s.fullReport(); r.FailedUnits != 3 {
				t.Errorf("the report is %+v", r)
			}
		})
	}
}

func TestWhatIsNoUnitsFaultIsNotForgiven(t *testing.T) {
	for name, command := range map[string]string{
		"no program": "['no-such-program']", "no inner program": sh("no-such-program"), "a full disk": sh("echo No space left on device >&2; exit 1"),
		"a worker that dies as it starts": sh("exit 1") + "\npersistent = true",
	} {
		t.Run(name, func(t *testing.T) {
			s := newSlot(t)
			s.job("[[step]]\n[step.workers]\nunits = 2\nretries = 0\nmax_failed = 2\ncommand = " + command)
			s.atDesk("run")
			if s.Start().Wait().Code == 0 || strings.Contains(s.Stderr(), "goes on without it") {
				t.Error("the step went on")
			}
		})
	}
}

func TestAUnitThatHangsFailsAlone(t *testing.T) {
	for kind, queue := range queues {
		t.Run(kind, func(t *testing.T) {
			s := newSlot(t)
			s.inputs("in/a", "in/hangs", "in/z")
			job := queue("in/*", `test $1 != in/hangs || sleep 1000; cat $1`)
			s.job(strings.Replace(job, "\n", "\nstall_timeout = 3\n", 1), "stdout = 'all'", "max = 1", "retries = 0", "max_failed = 1")
			s.finish()
			s.expectFile("all", "in/a\nin/z\n")
			s.expectFile("allot_failed.txt", "1\t1\tin/hangs\tsh made no progress for 3s\n")
		})
	}
}

func TestATimeLimitDoesNotHideAFailure(t *testing.T) {
	s := newSlot(t)
	s.Init.NCPUs = 2
	s.inputs("in/a", "in/bad1", "in/bad2", "in/z")
	job := each("in/*", `test $1 != in/a || sleep 1000; `+failsIfBad)
	s.job(strings.Replace(job, "\n", "\ntime_limit = 5\n", 1), "min = 2", "max = 2", "retries = 0", "max_failed = 1")
	s.expectExit(s.Start(), 195)
	s.expectLog("more failed units than the 1")
}

func TestRaisingMaxFailedKeepsTheFinishedUnits(t *testing.T) {
	s := newSlot(t)
	s.inputs("in/a", "in/bad")
	s.atDesk("run >/dev/null")
	s.job(each("in/*", failsIfBad), "max = 1", "retries = 0")
	s.expectExit(s.Start(), 1)
	s.job(each("in/*", failsIfBad), "max = 1", "retries = 0", "max_failed = 1")
	s.finish()
	s.expectFile("runs", "in/a\nin/bad\nin/bad\n")
}
