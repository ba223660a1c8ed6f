package rehearsal

import (
	"cmp"
	"time"

	"allot/internal/job"
)

const (
	// A shorter step may end between two statuses.
	shortestJudged = 3 * time.Second
	// A shorter stand-still is no sign of anything.
	shortestStandstill = 5 * time.Second
)

func checkProgress(r *record) (f findings) {
	for index, seen := range r.steps {
		step, label := &r.job.Steps[index], r.job.StepLabel(index)
		// A short step before or after the main one may be silent.
		isMain, unbroken := seen.ran > r.ran()/2, seen.longestRun()-seen.waited
		mayBeSilent := unbroken < shortestJudged || !isMain && unbroken < loadsWithin
		if seen.ran < shortestJudged || len(seen.readings) == 0 && mayBeSilent || !showsProgress(r.job, index) {
			continue
		}
		still, at := seen.longestStandstill()
		switch {
		case step.IsQueue() && len(seen.readings) == 0:
			f.add(Unchecked, "no unit of %s was seen to finish in %s, and a queue's progress is its finished units", label, seconds(seen.ran))
		case len(seen.readings) == 0:
			status := Fail
			if !isMain || !seen.finished && unbroken < loadsWithin {
				status = Warning
			}
			f.add(status, "%s reported no progress in %s, so a volunteer sees only the client's guess; %s%s", label, seconds(seen.ran), r.howToReport(step), r.orWaitLonger())
		case still >= max(shortestStandstill, seen.ran/2) && !step.IsQueue():
			f.add(Fail, "the progress of %s was stuck at %s for %s of its %s, and a volunteer would abort such a task; have it report as it goes, check the total, and make sure that other programs left it a CPU%s",
				label, percent(at), seconds(still), seconds(seen.ran), r.orWaitLonger())
		default:
			f.add(Pass, "the progress of %s moved as it ran, and stood still for at most %s", label, seconds(still))
		}
	}
	return f.orElse(Unchecked, "%s", r.whyNotReached())
}

func (r *record) howToReport(step *job.Step) string {
	switch {
	case step.ProgressPattern != "" && step.ProgressLog == "":
		return "check that progress_pattern matches its output, and set line_buffered = true if that comes late"
	case step.ProgressPattern != "":
		return "check that progress_pattern matches a line of " + string(step.ProgressLog)
	case step.ProgressFile != "":
		return "check that it writes a number from 0 to 1 to " + string(step.ProgressFile)
	}
	return r.howToAdd("set progress_pattern or progress_file, or have it write to ALLOT_PROGRESS_FILE", "give the task a <fraction_done_filename>")
}

func (r *record) orWaitLonger() string {
	if r.outcome == cutShort {
		return ". If it only reports seldom, give a longer --time-limit"
	}
	return ""
}

func (s *stepRecord) longestRun() time.Duration {
	if s.quit == nil {
		return s.ran
	}
	return max(s.quit.at, s.ran-s.quit.at)
}

// longestStandstill leaves out the time in which the program loads: that before its first report, and up to
// twice as much after the restart.
func (s *stepRecord) longestStandstill() (longest time.Duration, fraction float64) {
	note := func(still time.Duration, at float64) {
		if still > longest {
			longest, fraction = still, at
		}
	}
	for i, from := range s.readings {
		until, isLast := s.ran, i+1 == len(s.readings)
		if !isLast {
			until = s.readings[i+1].at
		}
		if q := s.quit; q != nil && !from.restart && (isLast || s.readings[i+1].restart) {
			loading := s.readings[0].at
			note(q.at-from.at+max(0, until-q.at-2*loading), from.fraction)
		} else {
			note(until-from.at, from.fraction)
		}
	}
	return longest, cmp.Or(fraction, s.fraction())
}
