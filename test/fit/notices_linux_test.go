package fit

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"allot/internal/testkit"
)

const temporaryExit = "boinc_temporary_exit"

// mustWait starts the task, which must make a temporary exit, with a notice or without.
func (s *slot) mustWait(notice bool, args ...string) {
	s.host.t.Helper()
	exit := s.start(args...).Wait()
	lines := strings.Split(s.Read(temporaryExit), "\n")
	if exit.Code != 0 || len(lines) < 3 || s.Exists("boinc_finish_called") || (lines[2] == "notice") != notice || len(lines[1]) > 254 {
		s.host.t.Fatalf("%+v and the temporary exit %q, which should be a notice: %v", exit, lines, notice)
	}
}

// starved is a GPU task with a twentieth of a CPU. Its workunit allows five times its estimate, so even a crowded machine shows the need.
func (h *host) starved(job string) *slot {
	s := h.slot(job)
	s.Init.NCPUs, s.Init.GPUDevice, s.Init.FpopsEstimate, s.Init.NoPriorityChange = 0.05, 0, 1e16/5, true
	return s
}

func TestADeclaredNeedIsToldBeforeAnyWorkAndOnceADay(t *testing.T) {
	h := newHost(t, 400*mb)
	job := holds(t, 10) + "cpu = 1"
	first := h.starved(job)
	first.mustWait(true)
	first.mustSay(temporaryExit, "10\nThis task needs about 1 CPU and has 0.05, so it takes 20 times as long and may be aborted at its time limit. "+
		"Raise cpu_usage to 1 for the app fakeapp in app_config.xml, then restart BOINC.\n")
	if first.Exists("started") {
		t.Error("the step was started")
	}
	for _, s := range []*slot{first, h.starved(job)} {
		s.start()
		s.mustFinish()
	}
}

func TestAProgramThatDeclaresAndSavesNothingIsToldOfEarly(t *testing.T) {
	s := newHost(t, 400*mb).starved("[[step]]\ncommand = ['FAKEAPP', 'threads', '4', '[', 'spin', 'inf', ']', 'await', 'go']")
	s.Init.NCPUs, s.Init.FpopsEstimate = 0.2, 1e16/4 // it is judged after 5 s of CPU, which then take 25 s
	s.mustWait(true)
	s.mustSay(temporaryExit, "has 0.2", "Raise cpu_usage to ")
	if lost := s.Ledger.CPU(); lost > 15 {
		t.Errorf("the notice cost %.1f s of CPU", lost)
	}
	s.start()
	s.mustFinish()
}

func TestWithNoRecordATaskNeverLeavesForANotice(t *testing.T) {
	h := newHost(t, 400*mb)
	h.write("allot_ledger", "a file")
	s := h.starved(holds(t, 10) + "cpu = 1")
	s.start()
	s.mustFinish()
	s.mustSay("stderr.txt", "cannot keep a record of notices", "Raise cpu_usage to 1")
}

func TestAMissedDeadlineIsToldAndTheWorkIsKept(t *testing.T) {
	s := newHost(t, 400*mb).slot(fmt.Sprintf("[[step]]\ncheckpoint_file = 'c'\ncpu = 1\ncommand = %s", testkit.Command(t, "count 6000 [ spin 0.02 ]")))
	s.Init.NCPUs, s.Init.NoPriorityChange = 0.1, true // 120 s of CPU then take 1,200 s
	s.Init.Extra = fmt.Sprintf("<computation_deadline>%d</computation_deadline>", time.Now().Unix()+1000)
	s.mustWait(true)
	s.mustSay(temporaryExit, "At this pace the task will miss its deadline", "Raise avg_ncpus to 1 for the app fakeapp")
	s.start()
	testkit.WaitFor(t, "the step to go on", func() bool { return strings.Contains(s.Stderr(), "with a checkpoint in c") })
}
