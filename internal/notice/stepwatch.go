package notice

import "allot/internal/status"

// Most of these are in seconds at full speed, which leave out the time in which the task was held back or waited for a CPU.
// That measures the work of a starved program and of one that runs on its GPU alike.
const (
	// A step is stopped between checkpoints only this early in its run.
	earlySeconds, earlyCPUSeconds, earlyWallSeconds = 30, 30, 120
	// A checkpoint is seen as soon as its file changes, so the program may still be writing it. It is taken
	// to be whole once the file has stayed the same for this long.
	quietSeconds = 3
	// After this long, the work since the checkpoint is too much to lose. It allows for the time between looks.
	freshSeconds = 7
	// The pace of a step says little before it has run for this long on the wall clock.
	leastWallSeconds = 20
)

// clocks holds a task's times, in seconds.
type clocks struct{ wall, fullSpeed, waitedForCPU, cpu float64 }

func clocksOf(now status.Snapshot) clocks {
	waited := now.Usage.Starved.Seconds()
	return clocks{now.State.Wall, now.State.Wall - now.State.Held - waited, waited, now.State.CPU}
}

func (c clocks) since(then clocks) clocks {
	return clocks{c.wall - then.wall, c.fullSpeed - then.fullSpeed, c.waitedForCPU - then.waitedForCPU, c.cpu - then.cpu}
}

// crowding is how many times as much CPU the task would have used, between its pauses, on an idle host.
func (c clocks) crowding() float64 { return 1 + c.waitedForCPU/max(c.fullSpeed, 1) }

// stepWatch follows one run of a step, to find the moments at which a stop would lose next to nothing.
type stepWatch struct {
	began, lastLook clocks
	checkpoint      float64 // the state's CheckpointCPU at the last look

	hasSaved            bool
	savedAfter, savedBy clocks // the looks between which the latest checkpoint was written
}

func watchStep(now status.Snapshot) stepWatch {
	return stepWatch{began: clocksOf(now), lastLook: clocksOf(now), checkpoint: now.State.CheckpointCPU}
}

// look returns how long the step has run, and whether it may be stopped now.
func (w *stepWatch) look(now status.Snapshot) (ran clocks, mayStop bool) {
	at := clocksOf(now)
	if now.State.CheckpointCPU != w.checkpoint {
		w.checkpoint, w.hasSaved, w.savedAfter, w.savedBy = now.State.CheckpointCPU, true, w.lastLook, at
	}
	w.lastLook, ran = at, at.since(w.began)
	return ran, ran.wall >= leastWallSeconds && (isEarly(now, ran) || w.hasJustSaved(now))
}

func isEarly(now status.Snapshot, ran clocks) bool {
	// A second run would append to the file. A program with no checkpoint would then have its first lines in it twice.
	step := now.Activity.Step
	appends := step.Streams.Stdout != "" || (step.HasPool() && !step.IsQueue() && step.Workers.Streams.Stdout != "")
	if appends && step.CheckpointFile == "" {
		return false
	}
	return ran.fullSpeed <= earlySeconds && ran.cpu <= earlyCPUSeconds && ran.wall <= earlyWallSeconds
}

func (w *stepWatch) hasJustSaved(now status.Snapshot) bool {
	if !w.hasSaved || now.Saved.CheckpointCPU != w.checkpoint || w.lastLook.since(w.savedAfter).fullSpeed > freshSeconds {
		return false
	}
	if now.Activity.Step.IsQueue() { // its checkpoint is one finished unit, and any other workers are in the middle of theirs
		return now.Activity.Workers <= 1
	}
	return w.lastLook.since(w.savedBy).fullSpeed >= quietSeconds
}
