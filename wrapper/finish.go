package wrapper

import (
	"time"

	"allot/internal/admit"
	"allot/internal/frontend"
	"allot/internal/launch"
	"allot/internal/proc"
	"allot/internal/report"
)

// stop is the work of the phase stopping. It lets the activity end, then the daemons, and kills what is left.
func (t *Task) stop() (wait time.Duration) {
	if t.runner.Busy() || t.runner.StopDaemons() {
		return t.follow()
	}
	t.gpus.Close()
	if survivors := t.runner.Close(); len(survivors) > 0 {
		t.slot.RecordSurvivors(survivors)
	}
	t.phase = closing
	return atOnce
}

// close is the work of the phase closing.
func (t *Task) close() {
	if t.writing() || t.runner.Delivering(t.fate.request != nil) || !t.isolation.Tidy(t.fate.ending) {
		return
	}
	disk, done := t.slot.Inspect(admit.DiskMayCause(t.fate.ending))
	if !done {
		return
	}
	t.fate.ending, t.fate.skipPage = t.gate.BlameDisk(t.snapshot(), disk.Trouble, disk.WasFull), !disk.SlotHasRoom
	t.usage.FinishRun(t.snapshot(), disk.SlotHasRoom)
	t.phase = sending
}

// send is the work of the phase sending.
func (t *Task) send() {
	if t.slot.Saving() {
		return
	}
	done, err := t.outbox.Finish(t.snapshot(), t.setting().Values(launch.NoStep))
	if !done {
		return
	}
	if err != nil {
		t.fate.ending = t.gate.WaitForDisk(t.snapshot(), err)
	}
	t.slot.SaveLast(t.snapshot())
	t.phase = recording
}

// record is the work of the phase recording.
func (t *Task) record() {
	if t.writing() || !t.settleNotice() {
		return
	}
	last := t.snapshot()
	if t.slot.Finish(last); !t.fate.skipPage {
		t.publisher.Finish(last)
	}
	t.phase = reporting
}

// report is the work of the phase reporting. It waits for all writes, since they may still log a warning
// and the report must be the log's last line.
func (t *Task) report() {
	if !t.writing() {
		t.front.Conclude(t.snapshot(), t.usage.Measured())
		t.phase = telling
	}
}

// tell is the work of the phase telling. If the ending cannot be written and somebody has asked the task to stop, the
// run exits as stopped. The state is saved, so the next run comes straight back to this phase.
func (t *Task) tell() {
	switch t.front.Tell(t.snapshot()) {
	case frontend.Told:
		t.phase = exited
	case frontend.Stuck:
		if t.fate.request != nil {
			t.phase, t.fate.ending = exited, t.fate.request
		}
	}
}

// exit lets go of all that the run holds, and returns its exit status.
func (t *Task) exit() int {
	t.gate.Leave(t.fate.ending.Is(report.Waiting))
	if t.fate.ending.Is(report.Done) {
		t.archives.Finish()
	}
	t.archives.Close()
	t.slot.Close()
	proc.AwaitStoppedHelpers()
	return t.front.Exit(t.fate.ending)
}
