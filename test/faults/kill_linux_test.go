package faults

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"allot/internal/testkit"
)

func TestKillAtEveryWrite(t *testing.T) {
	atEveryWrite(t, func(s slot, at write) []write { return s.killAndRestart(at, at.lot()%2 == 1) })
}

func TestCreditIsPaidOnceWhenTheStateIsOfNoUse(t *testing.T) {
	t.Parallel()
	for name, spoil := range map[string]func(slot){
		"damaged state": func(s slot) { s.Write("allot_state.json", "{") },
		"changed job":   func(s slot) { s.Write("job.toml", strings.Replace(s.Read("job.toml"), "0.01", "0.02", 1)) },
	} {
		t.Run(name, func(t *testing.T) {
			s := newSlot(t)
			s.job(s.step("rest 0.01"), s.step("write $ALLOT_PROGRESS_FILE 0.5 await end"), "[credit]\nwork = 100\nper_unit = 1\ntrickle = '200ms'")
			first := s.Start()
			testkit.WaitFor(t, "credit for a step and a half", func() bool { return testkit.Sum(first.Trickles(), "credit") > 74 })
			first.Quit()
			first.Wait()
			spoil(s)
			s.Write("end", "")
			second := s.Start()
			s.expectSuccess(second)
			if trickles := append(first.Trickles(), second.Trickles()...); testkit.Sum(trickles, "credit") != 100 || strings.Contains(strings.Join(trickles, ""), ">-") {
				t.Errorf("the trickles are %q", trickles)
			}
		})
	}
}

func (s slot) killAndRestart(at write, outerToo bool) []write {
	s.writeFullJob()
	first, stop := s.startTraced(func(task *testkit.Task, w write) {
		if w != at {
			return
		}
		if outerToo {
			task.Outer().Signal(syscall.SIGSTOP) // so that it cannot clean up
		}
		if s.killInner(); outerToo {
			task.Outer().Kill()
		}
	})
	exit := first.Wait()
	writes := stop()
	if !slices.Contains(writes, at) {
		s.expectSuccess(first)
		s.checkFullJob(first)
		return writes
	}
	if exit.Signal != syscall.SIGKILL {
		s.t.Fatalf("exit %+v; the client restarts a task only after a signal", exit)
	}
	if !outerToo {
		s.AwaitClean()
	}
	if status, _, called := s.Finish(); called && (status != 0 || !s.Exists(filepath.Join(s.ProjectDir, "result.zip"))) {
		s.t.Fatalf("the task finished early, with status %d", status)
	}
	steps, units := s.saved()
	startsBefore, unitsBefore := s.Read("starts"), s.Read("units")

	second := s.Start()
	s.expectSuccess(second)
	s.checkFullJob(first, second)
	if credit := s.Report().Credit; credit != jobCredit {
		s.t.Errorf("the report's credit is %g", credit)
	}
	if ran := strings.Fields(s.Read("units")); len(ran) > jobUnits+jobWorkers {
		s.t.Errorf("more units ran again than were under way: %v", ran)
	}
	for step := range strings.FieldsSeq(strings.TrimPrefix(s.Read("starts"), startsBefore)) {
		if step < fmt.Sprint(steps) {
			s.t.Errorf("step %s ran again, though %d were saved as finished", step, steps)
		}
	}
	for unit := range strings.FieldsSeq(strings.TrimPrefix(s.Read("units"), unitsBefore)) {
		if slices.Contains(units, unit) {
			s.t.Errorf("unit %s ran again, though %v were saved as finished", unit, units)
		}
	}
	return writes
}

func (s slot) killInner() {
	for _, p := range s.Processes() {
		if p.Args[0] == "allot:task" {
			p.Kill()
		}
	}
}

// saved reads what a killed run has recorded as finished.
func (s slot) saved() (steps int, units []string) {
	var state struct{ Shares []float64 }
	if text := s.Read("allot_state.json"); text != "" {
		testkit.Check(s.t, json.Unmarshal([]byte(text), &state))
	}
	_, lines, _ := strings.Cut(s.Read("allot_units.log"), "\n")
	return len(state.Shares), strings.Fields(lines)
}
