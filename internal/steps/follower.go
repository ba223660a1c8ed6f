package steps

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"time"

	"allot/internal/console"
	"allot/internal/job"
	"allot/internal/launch"
	"allot/internal/progress"
	"allot/internal/state"
	"allot/scheduler"
)

// follower reads what an activity says of its progress and its checkpoints.
type follower struct {
	file       progress.File
	pattern    *progress.Pattern // nil with none
	checkpoint watchedFile
	fraction   float64 // as last reported, even if that is less than before

	warnedOfPattern bool // while the step ran

	units        UnitLog
	unitsCounted int
	unitsAlive   watchedFile // a long unit shows that it is alive by writing the progress file
}

func progressPath(setting launch.Setting, index int) string {
	return cmp.Or(setting.StepFile(index, setting.Job.Steps[index].ProgressFile), setting.OwnProgressFile())
}

// LeftProgress reads the progress file as an earlier run of a step left it. StartStep may delete that file.
func LeftProgress(setting launch.Setting, index int) progress.Reading {
	left := progress.File{Path: progressPath(setting, index)}
	reading, _, _ := left.Read(true)
	return reading
}

// LacksCheckpoint reports whether a step has no checkpoint file to resume from. A queue needs none.
func LacksCheckpoint(setting launch.Setting, index int) bool {
	step := &setting.Job.Steps[index]
	checkpoint := watch(setting.StepFile(index, step.CheckpointFile))
	return !step.IsQueue() && !checkpoint.exists()
}

func follow(setting launch.Setting, index int, earlier state.Step, units UnitLog) follower {
	step := &setting.Job.Steps[index]
	f := follower{file: progress.File{Path: progressPath(setting, index)}, units: units}
	checkpoint := setting.StepFile(index, step.CheckpointFile)
	// A progress file that is there already may be an earlier step's, so it is deleted. It stays if it
	// is also the checkpoint, or if this step wrote it and may use it as a log. The stock wrapper deletes even that.
	isThisStepsLog := setting.Job.Format != job.XML && earlier.Record() > 0
	if f.file.Path == setting.OwnProgressFile() || (f.file.Path != checkpoint && !isThisStepsLog) {
		_ = os.Remove(f.file.Path)
	} else if f.file.Path != checkpoint {
		f.file.SkipEarlierRun()
	}
	if step.ProgressPattern != "" {
		f.pattern = progress.NewPattern(regexp.MustCompile(step.ProgressPattern)) // the job's reader has compiled it before
	}
	if f.checkpoint = watch(checkpoint); units != nil {
		f.unitsCounted, f.unitsAlive = units.Count(), watch(f.file.Path)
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

// Observe looks at the activity's progress and checkpoint. News of either resets the watchdog.
func (r *Runner) Observe() (o progress.Observation) {
	a := r.current
	f := &a.follower
	r.logLosses()
	verdict, _, over := a.run.Outcome()
	finished := over && verdict == scheduler.Finished
	o.Reading, o.HasReading = a.latestReading(finished)
	a.checkPattern(over && verdict != scheduler.Interrupted && verdict != scheduler.Failed)
	alive := f.unitsAlive.changed()
	if o.HasReading && o.Reading.Fraction != f.fraction {
		f.fraction, alive = o.Reading.Fraction, true
	}
	saved := f.checkpoint.changed()
	if f.units != nil && f.units.Count() != f.unitsCounted {
		f.unitsCounted, saved = f.units.Count(), true
	}
	o.Checkpointed = saved && !finished                  // the end of a step is a checkpoint of its own
	if f.pattern != nil && r.launcher.Relays().Stuck() { // its reports may be waiting in the pipe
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
		total := float64(a.step.Workers.Units)
		return progress.Reading{Fraction: float64(f.units.Count()) / total, Total: total}, true
	}
	if f.pattern != nil && a.main != nil {
		reading, ok = f.pattern.Search(a.main.Output(finished), finished)
	}
	if ok {
		return reading, true
	}
	reading, ok, problem := f.file.Read(finished)
	if r := a.runner; problem != nil && r.repeats.progress.Within(5) {
		r.log.Warn().Msgf("ignoring the progress file %s of %s: %v", filepath.Base(f.file.Path), a.name, problem)
	}
	return reading, ok
}

// A program gets this much run time to print its first report before the log mentions the pattern.
const firstMatchWithin = 30 * time.Second

// checkPattern warns of a pattern that has not matched: once while the step runs, and once at its end.
// ranItsCourse is false for a program that failed or was interrupted, and so may not have come to its first report.
func (a *activity) checkPattern(ranItsCourse bool) {
	f, r := &a.follower, a.runner
	if f.pattern == nil || f.pattern.HasMatched() || a.main == nil {
		return
	}
	var how string
	switch ran := a.run.Elapsed(r.clock()) - a.run.Spent; {
	case ranItsCourse:
		how = "never matched"
	case ran >= firstMatchWithin && !f.warnedOfPattern:
		how, f.warnedOfPattern = "has not matched in "+console.Duration(ran.Seconds()), true
	default:
		return
	}
	if r.repeats.progress.Within(5) {
		r.log.Warn().Msgf("the progress_pattern of %s %s: %s", a.name, how, f.pattern.WhyNoMatch(a.main.Output(ranItsCourse), ranItsCourse))
	}
}

// watchedFile notices that a file was written.
type watchedFile struct {
	path string
	last os.FileInfo
}

func watch(path string) watchedFile {
	w := watchedFile{path: path}
	w.changed()
	return w
}

func (w *watchedFile) exists() bool { return w.last != nil }

func (w *watchedFile) changed() bool {
	if w.path == "" {
		return false
	}
	now, err := os.Stat(w.path)
	if err != nil {
		return false
	}
	last := w.last
	w.last = now
	return last == nil || !now.ModTime().Equal(last.ModTime()) || now.Size() != last.Size() || !os.SameFile(now, last)
}
