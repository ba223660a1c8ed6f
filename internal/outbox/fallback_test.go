package outbox

import (
	"math"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"allot/internal/ending"
	"allot/internal/job"
	"allot/internal/progress"
	"allot/internal/testkit/seeded"
)

func TestWorkThatIsRepeatedIsPaidOnce(t *testing.T) {
	seeded.Check(t, func(rt *rapid.T) {
		task := newTestTask(t)
		task.payEveryMinute()
		for i := range task.now.Job.Steps {
			task.now.Job.Steps[i].Command = []job.Text{"app"}
		}
		tracker := progress.NewTracker(task.now.Job)
		var at, most float64 // the program's place in its step; the most credit that there was at any trickle
		resume := func() { tracker.SaveTo(&task.now.State); at = task.now.State.Step.Fraction }
		rt.Repeat(map[string]func(*rapid.T){
			"work": func(rt *rapid.T) {
				at = min(1, at+rapid.Float64Range(0, 0.4).Draw(rt, "gain"))
				saves := rapid.Bool().Draw(rt, "saves")
				tracker.NoteStep(progress.Observation{Reading: progress.Reading{Fraction: at}, HasReading: true, Checkpointed: saves}, "")
				if tracker.SaveTo(&task.now.State); saves {
					task.save()
				}
			},
			"trickle": func(*rapid.T) {
				task.now.State.Wall += 60
				task.send()
				most = max(most, 50*(float64(len(task.now.State.Shares))+at))
			},
			"finish the first step": func(rt *rapid.T) {
				if len(task.now.State.Shares) > 0 {
					rt.Skip("it is finished")
				}
				tracker.FinishStep()
				resume()
				task.save()
			},
			"stall":        func(*rapid.T) { tracker.FallBack(); resume() },
			"another card": func(*rapid.T) { tracker.RestartStep(); resume() },
			"kill": func(*rapid.T) {
				task.restart()
				task.now.State.Prepared, tracker = true, progress.NewTracker(task.now.Job)
				tracker.Restore(task.now.State)
				resume()
			},
			"": func(rt *rapid.T) {
				if paid := task.client.sum("credit"); math.Abs(paid-most) > 1e-3 {
					rt.Fatalf("%g is paid, want %g", paid, most)
				}
			},
		})
		err := task.finish(ending.Done())
		if sent := strings.Join(task.client.received, ""); err != nil || math.Abs(task.client.sum("credit")-100) > 1e-3 || strings.Contains(sent, ">-") {
			rt.Fatalf("Finish = %v, and the server got %s", err, sent)
		}
	})
}
