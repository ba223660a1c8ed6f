package faults

import (
	"encoding/json"
	"flag"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"allot/internal/testkit"
)

var setClock = flag.Bool("set-clock", false, "step the system's clock; only a guest of scripts/vm obeys")

const leap = 400 * 24 * time.Hour

func TestSteppedClock(t *testing.T) {
	if boot, _ := os.ReadFile("/proc/cmdline"); !*setClock || !strings.Contains(string(boot), "ALLOT_VM_USER=root") {
		t.Skip("runs only in a guest, with -set-clock")
	}
	for name, by := range map[string]time.Duration{"forwards": leap, "backwards": -leap} {
		t.Run(name, func(t *testing.T) {
			slot{testkit.NewSlot(t, testkit.Signals), t}.runThroughSteps(func() {
				now := unix.NsecToTimeval(time.Now().Add(by).UnixNano())
				testkit.Check(t, unix.Settimeofday(&now))
			})
		})
	}
}

// runThroughSteps has the clock stepped in mid step, during a suspension and between two runs.
func (s slot) runThroughSteps(step func()) {
	began := time.Now()
	s.Init.NCPUs, s.Init.NoPriorityChange = 0.2, true
	s.Init.Extra = fmt.Sprintf("<computation_deadline>%d</computation_deadline>", began.Add(24*time.Hour).Unix())
	s.cachedJob(s.step("append starts 0"),
		s.step("append starts 1 fork 1 [ count 10000 [ spin 0.05 ] ] beat 200 await end", "checkpoint_file = 'checkpoint'",
			"stall_timeout = '1h'\ntime_limit = '2h'"),
		"[credit]\nwork = 100\nper_unit = 1\ntrickle = '2s'", "[[trickle]]\nvariety = 'news'\nfile = 'news'\nevery = '1s'")
	task := s.Start()
	goesOn := func(news string) {
		s.Write("news", news)
		last := task.Last()
		task.ExpectCap(s.Init.NCPUs, 3, 2)
		task.AwaitStatus("new checkpoints", func(status testkit.Status) bool {
			return status.CheckpointCPU > last.CheckpointCPU+0.6 && status.Fraction > last.Fraction
		})
		testkit.WaitFor(s.t, "the trickle "+news, func() bool { return strings.Contains(strings.Join(task.Trickles(), ""), news) })
	}
	goesOn("at first")
	step()
	goesOn("after a step")
	task.Suspend()
	testkit.WaitFor(s.t, "the suspension", task.Delivered)
	step()
	task.Resume()
	goesOn("after a suspension")
	task.Quit()
	task.Wait()
	trickles := task.Trickles()
	step()
	task = s.Start()
	goesOn("after a restart")
	s.Write("end", "")
	s.expectSuccess(task)

	s.expectFile("starts", "0 1 1")
	report, paid := s.Report(), testkit.Sum(append(trickles, task.Trickles()...), "credit")
	if report.WallSeconds > time.Since(began).Seconds() || math.Abs(paid-report.Credit) > 0.001 {
		s.t.Errorf("after %v the trickles pay %g, and the report is %+v", time.Since(began), paid, report)
	}
	expectMention(s.t, s.Stderr(), "env.zip is in the cache")
	// "anew" and "cannot" would tell of a timeline that was not read back, or a page that was not drawn.
	if unwanted := regexp.MustCompile(`.*(no progress|time limit of|cannot|anew).*`).FindString(s.Stderr()); unwanted != "" {
		s.t.Errorf("the log says %q", unwanted)
	}
}

// A stored time that lies ahead is what a clock that was set back leaves.
func TestAWaiterKeepsItsPlaceWhenTheClockGoesBack(t *testing.T) {
	s := newSlot(t)
	s.job(s.step("exit 0", "memory = '200MB'"))
	s.Init.BusyRAM, s.Init.IdleRAM = 1, 1
	s.Start().Wait()
	ahead := fmt.Sprintf(`"waiting_since":%q`, time.Now().Add(leap).Format(time.RFC3339))
	s.Write("allot_state.json", regexp.MustCompile(`"waiting_since":"[^"]+"`).ReplaceAllString(s.Read("allot_state.json"), ahead))
	expectMention(t, s.Read("allot_state.json"), ahead)
	s.Start().Wait()
	entries, _ := filepath.Glob(s.Path("../../allot_ledger/*.json"))
	var entry struct {
		Since time.Time `json:"waiting_since"`
	}
	if len(entries) != 1 || json.Unmarshal([]byte(s.Read(entries[0])), &entry) != nil || entry.Since.IsZero() || entry.Since.After(time.Now()) {
		t.Errorf("the ledger holds %v, waiting since %v", entries, entry.Since)
	}
}
