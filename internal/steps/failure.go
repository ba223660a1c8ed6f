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
	"allot/scheduler"
)

// describe names a failed program and how it ended.
func (a *activity) describe(f scheduler.Failure) string {
	who := a.name
	switch f.Role.Kind {
	case scheduler.Server:
		who = fmt.Sprintf("worker %d of %s", f.Role.Worker, a.name)
	case scheduler.QueueUnit:
		who = fmt.Sprintf("unit %d of %s", f.Role.Unit, a.name)
	}
	if f.Program == nil {
		return fmt.Sprintf("%s failed: %v", who, f.Err)
	}
	how := f.Program.(*launch.Process).Name() + " " + f.Exit.String()
	if f.Err != nil {
		how = f.Err.Error()
	} else if a.crew != nil {
		how = f.Program.(*launch.Process).Name() + " " + a.crew.howItEnded(f.Exit)
	}
	if f.Attempts > 1 {
		return fmt.Sprintf("%s failed %s: %s", who, plural.Of(f.Attempts, "time"), how)
	}
	return fmt.Sprintf("%s failed: %s", who, how)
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
			end.DiskFull = diskfull.Mentioned(end.Err.Error())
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
