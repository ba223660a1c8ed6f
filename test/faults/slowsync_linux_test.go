package faults

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"allot/internal/testkit"
)

// heldSync is a sync that does not begin until it is released. That is slower than any disk.
type heldSync struct {
	file    string
	release chan struct{}
}

// startWithHeldSyncs sends each sync on the channel.
func (s slot) startWithHeldSyncs() (*testkit.Task, <-chan heldSync) {
	syncs, testEnded := make(chan heldSync), make(chan struct{})
	task, stop := s.StartTrapped(testkit.Syncs, func(_ *testkit.Task, call testkit.Call) {
		w, _ := s.describe(call)
		held := heldSync{w.file, make(chan struct{})}
		select {
		case syncs <- held:
		case <-testEnded:
		}
		select {
		case <-held.release:
		case <-testEnded:
		}
	})
	s.t.Cleanup(func() { close(testEnded); stop() })
	return task, syncs
}

// nextSync returns false once the task has exited.
func (s slot) nextSync(task *testkit.Task, syncs <-chan heldSync) (held heldSync, ok bool) {
	testkit.WaitFor(s.t, "a sync or the task's exit", func() bool {
		select {
		case held, ok = <-syncs:
		default:
		}
		return ok || task.Exited()
	})
	return held, ok
}

// awaitPrograms waits until every program of the task is stopped, or until none is.
func (s slot) awaitPrograms(stopped bool) (count int) {
	s.t.Helper()
	testkit.WaitFor(s.t, fmt.Sprint("the programs' being stopped to be ", stopped), func() bool {
		count = 0
		return !slices.ContainsFunc(s.Processes(), func(p testkit.Process) bool {
			if p.Args[0] != testkit.FakeApp(s.t) {
				return false
			}
			count++
			return (p.State == "T") != stopped
		})
	})
	return count
}

func TestASuspendIsAnsweredDuringEverySync(t *testing.T) {
	s := newSlot(t)
	s.job("credit = { work = 1, per_unit = 1, trickle = '200ms' }", s.step("pause", "daemon = true"),
		s.step("write checkpoint x await trickled", "checkpoint_file = 'checkpoint'"), s.queue(2, "await go${unit}"))
	s.Write("go0", "")
	task, syncs := s.startWithHeldSyncs()
	withPrograms, all := map[string]bool{}, map[string]bool{}
	for held, ok := s.nextSync(task, syncs); ok; held, ok = s.nextSync(task, syncs) {
		task.Suspend()
		testkit.WaitFor(t, "the suspend to be read during the sync of "+held.file, task.Delivered)
		programs := s.awaitPrograms(true)
		task.Resume()
		testkit.WaitFor(t, "the resume to be read", task.Delivered)
		s.awaitPrograms(false)

		kind := strings.TrimRight(strings.TrimSuffix(held.file, ".xml.new"), "0123456789")
		all[kind], withPrograms[kind] = true, withPrograms[kind] || programs > 0
		if gate, opens := map[string]string{"allot_trickle_": "trickled", "allot_units.log": "go1"}[kind]; opens {
			s.Write(gate, "")
		}
		close(held.release)
	}
	s.expectSuccess(task)
	if !withPrograms["allot_state.json.new"] || !withPrograms["allot_trickle_"] || !withPrograms["allot_units.log"] || !all["allot_boinc_finish_called.new"] {
		t.Errorf("the syncs were of %v, and those beside programs of %v", all, withPrograms)
	}
}

// The client quits a preempted task that has checkpointed, and a restart must not find a later step begun.
func TestNeitherTheClientNorTheNextStepGetsAheadOfTheDisk(t *testing.T) {
	s := newSlot(t)
	s.job(s.step("spin 0.05 write checkpoint x await go", "checkpoint_file = 'checkpoint'"), s.step("write second x"))
	task, syncs := s.startWithHeldSyncs()
	awaitDraftWith := func(text string) heldSync {
		for {
			held, ok := s.nextSync(task, syncs)
			if !ok {
				t.Fatalf("no state had %s", text)
			}
			if strings.Contains(s.Read("allot_state.json.new"), text) {
				return held
			}
			close(held.release)
		}
	}
	held := awaitDraftWith(`"checkpoint_cpu_seconds":0.`)
	if last := task.AwaitStatuses(2); last.CheckpointCPU > 0 {
		t.Errorf("the client was told of a checkpoint that is not on the disk: %s", last.Text)
	}
	close(held.release)

	s.Write("go", "")
	held = awaitDraftWith(`"shares":[1]`)
	for range 5 { // each takes a turn of the loop
		task.Send("<no_such_request/>")
		testkit.WaitFor(t, "the message to be read", task.Delivered)
	}
	if s.Exists("second") {
		t.Error("the second step began before the end of the first was saved")
	}
	for ok := true; ok; held, ok = s.nextSync(task, syncs) {
		close(held.release)
	}
	s.expectSuccess(task)
}
