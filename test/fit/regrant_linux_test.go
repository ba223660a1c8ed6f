package fit

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"allot/internal/testkit"
)

// Each worker declares 100 MB, and each CPU of the grant brings one.
const growsWithTheGrant = `[[step]]
command = ["FAKEAPP", "write", "started", "x", "await", "first"]
[[step]]
command = ["FAKEAPP", "write", "workers", "${workers}", "await", "go"]
workers = { units = 8, cpu = 1, memory = "100MB" }`

// listedTask is what 'allot status' says of a task.
type listedTask struct {
	CPUs    float64
	Workers int
	Claim   struct {
		RAM float64 `json:"memory_bytes"`
	}
}

func (h *host) listed() []listedTask {
	var status struct{ Tasks []listedTask }
	testkit.Check(h.t, json.Unmarshal([]byte(h.status("--json")), &status))
	return status.Tasks
}

// claims returns what the host's tasks have claimed, once all of them know of this grant.
func (h *host) claims(cpus float64) (total float64) {
	testkit.WaitFor(h.t, fmt.Sprint("the ledger to show a grant of ", cpus), func() bool {
		tasks := h.listed()
		total = 0
		for _, task := range tasks {
			if total += task.Claim.RAM; task.CPUs != cpus {
				return false
			}
		}
		return len(tasks) > 0
	})
	return total
}

func TestAChangedGrantPassesAdmission(t *testing.T) {
	h := newHost(t, 1000*mb)
	slots := []*slot{h.slot(growsWithTheGrant), h.slot(growsWithTheGrant)}
	for _, s := range slots {
		if s.start(); !s.admitted() {
			t.Fatal("a task of 200 MB was not admitted")
		}
	}
	for _, s := range slots {
		s.Init.NCPUs = 8 // with which each would plan 800 MB
		s.reread()
	}
	if claimed := h.claims(8); claimed != 1000*mb {
		t.Errorf("the tasks have claimed %g MB of 1000", claimed/mb)
	}
	total := 0
	for _, s := range slots {
		s.Write("first", "")
		s.Await("workers")
		workers, _ := strconv.Atoi(strings.TrimSpace(s.Read("workers")))
		total += workers
	}
	if total != 10 {
		t.Errorf("the tasks have %d workers together, want the 10 that fit", total)
	}
	for _, s := range slots {
		s.mustFinish()
	}
}

func TestAStepThatANewGrantCannotHoldWaitsAndTheRunningOneGoesOn(t *testing.T) {
	h := newHost(t, 1000*mb)
	s := h.slot(growsWithTheGrant)
	s.start()
	s.admitted()
	s.Init.BusyRAM, s.Init.IdleRAM, s.Init.NCPUs = 5, 5, 3
	s.reread()
	h.claims(3)
	s.Write("first", "")
	s.task.Wait()
	s.mustSay("stderr.txt", "step 1 (fakeapp) finished")
	s.mustSay("boinc_temporary_exit", "needs 100 MB, and BOINC may use 50 MB")
	if s.Exists("workers") {
		t.Error("the second step has started")
	}
}

// reread is Task.Reread with the host's shared folders.
func (s *slot) reread() {
	s.Write("init_data.xml", sharedDirs.ReplaceAllString(s.Init.XML(), "${1}"+s.host.dir))
	s.task.Send("<reread_app_info/>")
}

// waitingWithADaemon returns a task that has outgrown its memory and waits in process. Once there is a
// file "misbehave", its daemon runs these verbs.
func waitingWithADaemon(t *testing.T, verbs string) *slot {
	s := newHost(t, 1000*mb).slot(fmt.Sprintf("max_processes = 10\n[[step]]\ndaemon = true\ncommand = %s\n[[step]]\ncommand = %s",
		testkit.Command(t, "append daemons x await misbehave "+verbs+" pause"), testkit.Command(t, "alloc 150 await go")))
	s.Write("allot_state.json", `{"version":1,"waits":80}`) // its temporary exits are used up
	s.Init.BusyRAM, s.Init.IdleRAM = 10, 10
	s.start()
	testkit.WaitFor(t, "the wait in process", func() bool { return strings.Contains(s.Stderr(), "warning: Waiting for memory") })
	s.Write("misbehave", "")
	return s
}

func TestDaemonsThatForkWhileTheTaskWaitsMeetTheProcessLimit(t *testing.T) {
	s := waitingWithADaemon(t, "fork 20 [ pause ]")
	if exit := s.task.Wait(); exit.Code != 195 || s.Report().EndReason != "process_limit" {
		t.Errorf("%+v, %+v", exit, s.Report())
	}
	s.mustSay("boinc_finish_called", "a daemon passed the limit of 10 processes")
	s.AssertClean()
}

func TestDaemonsThatGrowWhileTheTaskWaitsAreKilledAndStartAgain(t *testing.T) {
	s := waitingWithADaemon(t, "alloc 150")
	testkit.WaitFor(t, "the daemon to be killed", func() bool { return strings.Contains(s.Stderr(), "they are killed until the task can go on") })
	s.Init.BusyRAM, s.Init.IdleRAM = 90, 90
	s.reread()
	testkit.WaitFor(t, "the daemon's second start", func() bool { return s.Read("daemons") == "x\nx\n" })
	s.mustFinish()
}
