package steps

import (
	"slices"
	"strings"
	"time"

	"allot/internal/checkpoint"
	"allot/internal/diskfull"
	"allot/internal/launch"
	"allot/scheduler"
)

const (
	// A program that fails within this much run time, with nothing saved, may have failed on its checkpoint.
	diesAtOnceWithin = 30 * time.Second
	// A kill tears one checkpoint, and a power cut perhaps two. If more fail, the cause is another.
	mostCheckpointsTried = 3
)

// resumes chooses the checkpoint that a step resumes from. It never moves or deletes one, since a program
// can also die at once for a reason that has nothing to do with the file.
type resumes struct {
	step     int
	rejected []checkpoint.File // the step's program has died at once on these
	left     []checkpoint.File // the one that it runs on now, and then the older ones
}

// choose returns the newest file that has not been rejected, or "".
func (c *resumes) choose(step int, newestFirst []checkpoint.File) string {
	c.left = slices.DeleteFunc(slices.Clone(newestFirst), func(file checkpoint.File) bool { return slices.ContainsFunc(c.rejected, file.Is) })
	if step != c.step || len(c.left) == len(newestFirst) || len(c.left) == 0 {
		// It is another step, or the rejected files have been written again, or all others are gone. So begin anew.
		*c = resumes{step: step, left: newestFirst}
	}
	if len(c.left) == 0 {
		return ""
	}
	return c.left[0].Path
}

// mayBlameCheckpoint reports whether the program has done nothing since Allot gave it a checkpoint. Its
// first report does not count, since that may only repeat what the checkpoint says.
func (a *activity) mayBlameCheckpoint() bool {
	return a.step != nil && a.launchAs.ResumeFrom != "" && a.step.ChoosesCheckpoint() && !a.follower.hasSaved && a.follower.moves < 2
}

// neverReported reports whether a step that should report progress has not done so, and so may still be loading its
// checkpoint.
func (a *activity) neverReported() bool {
	return (a.step.ProgressPattern != "" || a.step.ProgressFile != "") && a.follower.moves == 0
}

// diedOnCheckpoint reports whether a failure may come from the checkpoint.
func (a *activity) diedOnCheckpoint(f scheduler.Failure) bool {
	if f.Role.Kind != scheduler.Main || f.Program == nil || !a.mayBlameCheckpoint() {
		return false
	}
	atOnce := a.ranFor() < diesAtOnceWithin || a.neverReported() // a large checkpoint can take long to load
	return atOnce && !diskfull.Mentioned(strings.Join(f.Program.(*launch.Process).LastErrors(), "\n"))
}

func (a *activity) hungOnCheckpoint() bool { return a.mayBlameCheckpoint() && a.neverReported() }

// triesOlderCheckpoint rejects the checkpoint that the program has had, if there is another to try.
func (a *activity) triesOlderCheckpoint(whatHappened string) bool {
	r := a.runner
	c := &r.resumes
	if len(c.left) < 2 || len(c.rejected)+1 >= mostCheckpointsTried {
		return false
	}
	c.rejected = append(c.rejected, c.left[0])
	r.log.Warn().Msgf("%s on the checkpoint %s, which may be damaged; trying the one before, %s", whatHappened, c.left[0].Path, c.left[1].Path)
	return true
}

// ranFor returns the run time of this run of the step.
func (a *activity) ranFor() time.Duration { return a.run.Elapsed(a.runner.clock()) - a.run.Spent }
