package wrapper

import (
	"time"

	"allot/internal/events"
	"allot/internal/launch"
)

// The client reads a status once a second. This is a whole number of polls, so it costs no wake-up of its own.
const statusEvery = 13 * events.PollEvery

// schedule says when the running program's progress is next read, and when the task's status is next passed on.
type schedule struct{ look, status time.Time }

func (c *schedule) begin() { c.status = time.Now().Add(statusEvery / 4) }

// keepWatch does the periodic work while a program runs: it reads the progress, passes the status on, and saves the
// state.
func (t *Task) keepWatch() {
	t.usage.NoteGrant(t.gate.Allotment().Plan.CPUs)
	now := time.Now()
	statusDue := !now.Before(t.due.status) && t.front.Ready()
	if statusDue || !now.Before(t.due.look) {
		t.due.look = now.Add(statusEvery + events.PollEvery) // with the next status, unless the client is late
		if every := t.runner.ObserveEvery(); every > 0 {
			t.due.look = now.Add(min(every, statusEvery))
		}
		t.observe()
		t.observeCard()
		t.slot.RecordProcesses(t.group.Processes(), t.front.Terms().CheckpointPeriod)
	}
	if statusDue {
		t.due.status = now.Add(statusEvery - events.PollEvery/2)
		t.group.Freshen(4 * events.PollEvery)
		t.passOnStatus()
	}
	if t.slot.SaveDue(t.front.Terms().CheckpointPeriod) && !t.suspended() {
		t.save()
	}
}

// observe takes in the activity's progress, its checkpoint and its use.
func (t *Task) observe() {
	seen := t.runner.Observe()
	if t.runner.Activity().Step == nil {
		t.progress.Raise(t.archives.Progress(seen.Reading.Fraction))
		return
	}
	t.progress.NoteStep(seen, t.gpus.Assignment().Name)
	t.observeUse()
	if seen.Checkpointed {
		t.group.Sample()
		t.checkpoint()
	}
}

func (t *Task) observeUse() {
	if activity := t.runner.Activity(); activity.Step != nil {
		ofStep, main := t.runner.Families()
		t.usage.ObserveStep(activity.Workers, ofStep, main)
	}
}

// observeCard does not wait for the client to read a status, since the temperature limit goes by its reading.
func (t *Task) observeCard() {
	if reading, isNew := t.gpus.Update(t.group.Processes, t.suspended()); isNew {
		t.usage.NoteGPU(reading)
		t.runner.NoteCardTemperature(float64(reading.Celsius))
	}
}

// passOnStatus tells everybody who follows the task how it is doing.
func (t *Task) passOnStatus() {
	t.usage.NoteRate()
	if t.runner.Activity().Step != nil {
		t.usage.NotePace(t.state())
	}
	now := t.snapshot()
	t.front.Show(now)
	if mustSave := t.outbox.Send(now, t.setting().Values(launch.NoStep), t.slot.SaveFailure()); mustSave {
		t.save()
	}
	t.gate.Reconsider(now)
	t.gate.Publish(now)
	t.publisher.Keep(now)
	t.notices.DuringStep(now)
	ofStep, _ := t.runner.Families()
	t.usage.Review(now, ofStep)
}
