package steps

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"time"

	"allot/internal/checkpoint"
	"allot/internal/job"
	"allot/internal/launch"
	"allot/internal/progress"
	"allot/internal/state"
	"allot/internal/taskfiles"
	"allot/scheduler"
)

// follower reads what an activity says of its progress and its checkpoints.
type follower struct {
	file        progress.File
	search      *search // nil with no pattern
	checkpoints checkpoint.Watch
	hasSaved    bool    // a checkpoint, in this run
	fraction    float64 // as last reported, even if that is less than before
	moves       int     // how often that has changed

	units        UnitLog
	unitsCounted int
	unitsAlive   checkpoint.Watch // a long unit shows that it is alive by writing the progress file
}

func progressFile(setting launch.Setting, index int) progress.File {
	step := &setting.Job.Steps[index]
	if step.ProgressFile == "" { // a progress_total is then the pattern's
		return progress.File{Path: setting.OwnProgressFile()}
	}
	return progress.File{Path: cmp.Or(setting.StepFile(index, step.ProgressFile), setting.OwnProgressFile()), Total: step.ProgressTotal}
}

// LeftProgress reads the progress file or log as an earlier run of a step left it. StartStep may delete that file.
func LeftProgress(setting launch.Setting, index int) (reading progress.Reading) {
	if s := newSearch(setting, index); s != nil && s.log != nil {
		reading, _ = s.pattern.Search([]string{progress.WholeLog(s.logPath).News()}, false)
		return reading
	}
	left := progressFile(setting, index)
	reading, _, _ = left.Read(true)
	return reading
}

// LacksCheckpoint reports whether a step has no checkpoint file to resume from. A queue needs none.
func LacksCheckpoint(setting launch.Setting, index int) bool {
	return !setting.Job.Steps[index].IsQueue() && len(checkpoint.Find(setting.Checkpoints(index))) == 0
}

func follow(setting launch.Setting, index int, earlier state.Step, units UnitLog) follower {
	f := follower{file: progressFile(setting, index), search: newSearch(setting, index), units: units}
	checkpoints := setting.Checkpoints(index)
	isCheckpoint := slices.ContainsFunc(checkpoint.Paths(checkpoints), func(path string) bool {
		return setting.Terms.Folders.Absolute(path) == f.file.Path
	})
	// A progress file that exists already may be from an earlier step, so it is deleted. It is kept if it is also the
	// checkpoint, or if this step wrote it and may use it as a log. The stock wrapper deletes the file even then.
	isThisStepsLog := setting.Job.Format != job.XML && earlier.Record() > 0
	if f.file.Path == setting.OwnProgressFile() || (!isCheckpoint && !isThisStepsLog) {
		_ = taskfiles.Remove(f.file.Path)
	} else if !isCheckpoint {
		f.file.SkipEarlierRun()
	}
	if f.checkpoints = checkpoint.NewWatch(checkpoints); units != nil {
		f.unitsCounted, f.unitsAlive = units.Count(), checkpoint.NewWatch([]checkpoint.Name{{Text: f.file.Path}})
	}
	return f
}

func followHelper(setting launch.Setting) follower {
	_ = os.Remove(setting.OwnProgressFile())
	return follower{file: progress.File{Path: setting.OwnProgressFile()}}
}

// ObserveEvery returns how often Observe must be called so that the watchdog misses no progress, or 0
// with no watchdog.
func (r *Runner) ObserveEvery() time.Duration {
	if step := r.current.step; step != nil {
		return step.StallTimeout / 4
	}
	return 0
}

// OutOfTime reports whether Advance would stop the activity as stalled, or at its time limit.
func (r *Runner) OutOfTime() bool { return r.current.run.OutOfTime(r.clock()) }

// Observe looks at the activity's progress and checkpoint. News of either resets the watchdog.
func (r *Runner) Observe() (o progress.Observation) {
	a := r.current
	f := &a.follower
	r.logLosses()
	verdict, _, over := a.run.Outcome()
	finished := over && verdict == scheduler.Finished
	// Look at the checkpoint before the progress. Allot credits the checkpoint with the progress that it reads, and a
	// reading from before the checkpoint would be too low.
	saved := f.checkpoints.Changed() || a.givenUp.sinceLastLook
	o.Reading, o.HasReading = a.latestReading(finished)
	a.checkPattern(over && verdict != scheduler.Interrupted && verdict != scheduler.Failed)
	alive := f.unitsAlive.Changed()
	if o.HasReading && o.Reading.Fraction != f.fraction {
		f.fraction, f.moves, alive = o.Reading.Fraction, f.moves+1, true
	}
	f.hasSaved, a.givenUp.sinceLastLook = f.hasSaved || saved, false
	if f.units != nil && f.units.Count() != f.unitsCounted {
		f.unitsCounted, saved = f.units.Count(), true
	}
	o.Checkpointed = saved && !finished                 // the end of a step is a checkpoint of its own
	if f.search != nil && r.launcher.Relays().Stuck() { // its reports may be waiting in the pipe
		alive = true
	}
	// A checkpoint counts as a sign of life only for a program that reports no progress.
	if alive || (saved && f.fraction == 0) {
		a.run.Progressed(r.clock())
	}
	o.Seconds = a.run.Elapsed(r.clock()).Seconds()
	return o
}

// latestReading takes a queue's count of units, or else the pattern's last match, or else the progress file.
func (a *activity) latestReading(finished bool) (reading progress.Reading, ok bool) {
	f := &a.follower
	if f.units != nil {
		total := float64(f.units.Total())
		return progress.Reading{Fraction: float64(f.units.Count()) / total, Total: total}, true
	}
	if f.search != nil && a.main != nil {
		reading, ok = a.searchPattern(finished)
	}
	if ok {
		return reading, true
	}
	reading, ok, problem := f.file.Read(finished)
	if problem != nil {
		a.warnOfProgress("ignoring the progress file %s of %s: %v", filepath.Base(f.file.Path), a.name, problem)
	}
	return reading, ok
}
