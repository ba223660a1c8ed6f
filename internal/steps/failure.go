package steps

import (
	"errors"
	"fmt"
	"strings"

	"allot/internal/boinc"
	"allot/internal/diskfull"
	"allot/internal/ending"
	"allot/internal/job"
	"allot/internal/launch"
	"allot/internal/plural"
	"allot/internal/sandbox"
	"allot/internal/slotnames"
	"allot/internal/state"
	"allot/scheduler"
)

// describe names a failed program and how it ended.
func (a *activity) describe(f scheduler.Failure) string {
	who := a.name
	switch {
	case f.Role.Kind == scheduler.Server:
		who = fmt.Sprintf("worker %d of %s", f.Role.Worker, a.name)
	case f.Role.Kind == scheduler.QueueUnit && a.step.HasInputs():
		who = fmt.Sprintf("unit %d (%s) of %s", f.Role.Unit, a.launchAs.InputOf(f.Role.Unit), a.name)
	case f.Role.Kind == scheduler.QueueUnit:
		who = fmt.Sprintf("unit %d of %s", f.Role.Unit, a.name)
	}
	if f.Attempts > 1 && f.Program != nil {
		return fmt.Sprintf("%s failed %s: %s", who, plural.Of(f.Attempts, "time"), a.howItFailed(f))
	}
	return fmt.Sprintf("%s failed: %s", who, a.howItFailed(f))
}

func (a *activity) howItFailed(f scheduler.Failure) string {
	switch {
	case f.Err != nil:
		return f.Err.Error()
	case a.givenUp.hasHung(f.Exit.Family):
		return fmt.Sprintf("%s made no progress for %v", f.Program.(*launch.Process).Name(), a.step.StallTimeout)
	case a.crew != nil:
		return f.Program.(*launch.Process).Name() + " " + a.crew.howItEnded(f.Exit)
	}
	return f.Program.(*launch.Process).Name() + " " + f.Exit.String()
}

// hintAtDenial suggests that the sandbox may have caused a step's failure. It can only guess, because the kernel does
// not tell Allot what the sandbox has refused.
func (a *activity) hintAtDenial(errorOutput []string) {
	if r := a.runner; a.step != nil && r.setting.Box.Restricts() && r.repeats.denials.Within(1) {
		hint := sandbox.DenialHint(errorOutput)
		if r.setting.Job.Format == job.XML {
			hint += "; a job.xml has no such table, and 'allot convert' makes a job.toml of it"
		}
		if terms := r.setting.Terms; terms.Sandbox {
			hint += "; with " + terms.Wording.Flag("sandbox") + ", home folders and the client's stay closed whatever the job says"
		}
		r.log.Warn().Msgf("sandbox: %s has failed: %s", a.name, hint)
	}
}

// ownFailure is the ending for output that Allot could not write for a program.
func (a *activity) ownFailure(err error) *ending.Ending {
	end := a.failureEnding(scheduler.Failure{Err: err})
	end.DiskFull = diskfull.Caused(err) // the disk may have room again by the time that it is looked at
	return end
}

// withHistory adds to a step's error the failures that came before it.
func (a *activity) withHistory(err error, f scheduler.Failure) error {
	if a.diedOnCheckpoint(f) {
		var names []string
		for _, file := range a.runner.resumes.rejected {
			names = append(names, file.Path)
		}
		names = append(names, a.launchAs.ResumeFrom)
		return fmt.Errorf("%w; it failed at once on %s, so check resume_command, or start the task afresh", err, slotnames.Quote(names))
	}
	if a.givenUp.tooMany {
		return fmt.Errorf("%w; that is more failed units than the %d that max_failed allows, and %s lists them", err, a.step.Workers.MaxFailed, state.FailedFile)
	}
	return err
}

// failureEnding turns a program's failure into the task's ending. A job.xml gets the stock wrapper's exit codes.
func (a *activity) failureEnding(f scheduler.Failure) *ending.Ending {
	end, isStock := ending.Failed(errors.New(a.describe(f))), a.runner.setting.Job.Format == job.XML
	end.ProgramStatus = f.Exit.ShellStatus()
	switch {
	case errors.Is(f.Err, launch.ErrNoProgram):
		if end.ProgramStatus = 127; isStock {
			end.ClientCode = boinc.ExitWrapperFailed
		}
	case f.Program == nil:
		if end.ProgramStatus = 126; isStock {
			end.ClientCode = boinc.ExitCannotExecute
		}
	case a.helper != nil:
		end.ClientCode = boinc.ExitWrapperFailed
		// A helper that exits with 1 has given the cause in its last line.
		if lines := f.Program.(*launch.Process).LastErrors(); len(lines) > 0 && f.Exit.Code == 1 {
			end.Err = errors.New(strings.TrimSpace(lines[len(lines)-1]))
			end.DiskFull, end.DiskPreference = diskfull.Mentioned(end.Err.Error()), diskfull.PreferenceIn(end.Err.Error())
		}
	default:
		program := f.Program.(*launch.Process)
		end.ErrorOutput = program.LastErrors()
		if f.Err != nil || f.Exit.OK() || a.crew.killedForBreach(f.Exit.Family) { // a persistent worker has failed, with no status that says so
			end.ProgramStatus, end.DiskFull = 1, diskfull.Caused(f.Err)
		} else if cause := program.LikelyCause(f.Exit); cause != "" {
			end.Err = fmt.Errorf("%w: %s", end.Err, cause)
		}
		if dropped := a.dropOutputOf(f); dropped != "" {
			a.runner.log.Warn().Msg(dropped)
		}
	}
	return end
}
