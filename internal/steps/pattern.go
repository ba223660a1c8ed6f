package steps

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"allot/internal/console"
	"allot/internal/launch"
	"allot/internal/progress"
)

// A program gets this much run time to print its first report before the log mentions the pattern.
const firstMatchWithin = 30 * time.Second

// search looks for a step's progress_pattern, in its program's output or in its progress_log.
type search struct {
	pattern *progress.Pattern
	log     *progress.Log // nil with none
	logPath string
	blocks  blockWatch
	end     endWatch
	last    progress.Reading

	toldOfNoMatch, toldOfBlocks, toldOfTotal bool
}

// newSearch returns nil for a step with no pattern.
func newSearch(setting launch.Setting, index int) *search {
	step := &setting.Job.Steps[index]
	if step.ProgressPattern == "" {
		return nil
	}
	expression := regexp.MustCompile(step.ProgressPattern) // the job's reader has compiled it before
	s := &search{pattern: progress.NewPattern(expression, step.ProgressTotal), logPath: setting.StepFile(index, step.ProgressLog)}
	if s.logPath != "" {
		s.log = progress.FollowLog(s.logPath)
	}
	return s
}

// searchPattern returns the pattern's last match, and warns of progress that comes late or passes its total.
func (a *activity) searchPattern(finished bool) (reading progress.Reading, ok bool) {
	s := a.follower.search
	var texts []string
	size, hadMatched := int64(0), s.pattern.HasMatched()
	if s.log != nil {
		texts, size = []string{s.log.News()}, s.log.Size()
	} else {
		_, _, over := a.run.Outcome() // a program that has failed or was stopped has a last report too
		texts, size = a.main.SizedOutput(over)
	}
	reading, ok = s.pattern.Search(texts, finished)
	advanced := ok && reading != s.last
	if advanced {
		const several = 3
		s.last = reading
		s.end.advance(size, !hadMatched && s.pattern.Reports(texts[0], several) == several, a.ranFor())
	}
	cameAtTheEnd := finished && s.end.cameOnlyBefore(a.ranFor())
	if inBlocks := len(texts) > 0 && s.blocks.look(size, texts[0], advanced, a.ranFor()); (inBlocks || cameAtTheEnd) && !s.toldOfBlocks {
		s.toldOfBlocks = true
		a.warnOfProgress("the progress of %s comes late, in blocks of several kB; %s", a.name, a.howToUnbuffer())
	}
	if s.pattern.PassedTotal() && !s.toldOfTotal {
		s.toldOfTotal = true
		a.warnOfProgress("%s has counted beyond its progress_total of %.15g, so it shows as finished; correct that, or the pattern", a.name, a.step.ProgressTotal)
	}
	return reading, ok
}

func (a *activity) warnOfProgress(format string, args ...any) {
	if r := a.runner; r.repeats.progress.Within(5) {
		r.log.Warn().Msgf(format, args...)
	}
}

func (a *activity) howToUnbuffer() string {
	switch step := a.step; {
	case step.LineBuffered && (step.ProgressLog == "" || step.ProgressLog == step.Streams.Stdout):
		return "the program holds its output back in spite of line_buffered, so look for an option that makes it flush"
	case step.ProgressLog != "" && step.ProgressLog != step.Streams.Stdout:
		return "make the program flush its log, or search its standard output with line_buffered = true in place of progress_log"
	}
	return "set line_buffered = true in the step, since a program may hold its output back when that is not a terminal"
}

// checkPattern warns of a pattern that has not matched: once while the step runs, and once at its end.
// ranItsCourse is false for a program that failed or was interrupted, and so may not have come to its first report.
func (a *activity) checkPattern(ranItsCourse bool) {
	s := a.follower.search
	if s == nil || s.pattern.HasMatched() || a.main == nil {
		return
	}
	switch ran := a.ranFor(); {
	case ranItsCourse:
		a.warnOfProgress("the progress_pattern of %s never matched: %s", a.name, a.whyNoMatch(true))
	case ran >= firstMatchWithin && !s.toldOfNoMatch:
		s.toldOfNoMatch = true
		a.warnOfProgress("the progress_pattern of %s has not matched in %s: %s", a.name, console.Duration(ran.Seconds()), a.whyNoMatch(false))
	}
}

func (a *activity) whyNoMatch(ended bool) string {
	s := a.follower.search
	texts, nothing := a.main.Output(ended), "the program has printed no number on stdout or stderr"
	if s.log != nil {
		if _, err := os.Stat(s.logPath); err != nil {
			return fmt.Sprintf("the program has written no %s; correct progress_log, whose path starts at the slot", filepath.Base(s.logPath))
		}
		if s.log.HasSkipped() {
			return fmt.Sprintf("%s grows so fast that Allot reads only a part of it; make the program log less, or report more often", filepath.Base(s.logPath))
		}
		texts, nothing = []string{s.log.Recent()}, "the program has added no number to "+filepath.Base(s.logPath)
	}
	switch cause := s.pattern.WhyNoMatch(texts); {
	case cause == "" && ended && s.log == nil:
		return nothing + "; if it writes its progress to a file, use progress_log or progress_file"
	case cause == "" && ended:
		return nothing + "; correct progress_log"
	case cause == "":
		return nothing + " lately; " + a.howToUnbuffer()
	case !ended && !a.step.LineBuffered && !strings.HasSuffix(texts[0], "\n"): // the number may be from stderr, or from a first block
		return cause + ", or " + a.howToUnbuffer()
	default:
		return cause
	}
}

const (
	// The C library's buffer for a pipe or file has this size, or a multiple of it.
	blockSize = 4096
	// Output in blocks does no harm unless there is this long between two.
	blocksAreLateAfter = 2 * time.Second
)

// blockWatch notices that progress comes only when a program's buffer is full.
type blockWatch struct {
	size    int64
	known   bool          // the size has been looked at
	blockAt time.Duration // when the last report came in such a block; 0 if it did not
}

// look reports whether the last progress came in a block, and nothing has come for a while since. size is the
// stream's size, end is its last text, and advanced says that this look has found new progress.
func (w *blockWatch) look(size int64, end string, advanced bool, now time.Duration) (late bool) {
	grown := size - w.size
	if !w.known {
		grown = int64(len(end)) // a file may hold an earlier run's output too
	}
	w.size, w.known = size, true
	if grown != 0 || advanced {
		endsInMidLine := !strings.HasSuffix(end, "\n") && !strings.HasSuffix(end, "\r")
		if w.blockAt = 0; advanced && grown >= blockSize && (grown%blockSize == 0 || endsInMidLine) {
			w.blockAt = now
		}
	}
	return w.blockAt > 0 && now-w.blockAt >= blocksAreLateAfter
}

const (
	// In a shorter run, output that is sent line by line can also all come between two looks.
	shortestLateRun = 3 * time.Second
	slowestExit     = time.Minute // after a program's last flush
)

// endWatch notices a program that flushes its reports only as it ends. A look may fall between that flush and its exit.
type endWatch struct {
	flushAt time.Duration // when the first reports came together; 0 if they did not, or if more have followed
	size    int64
}

// advance takes a look that has found new progress. size is the stream's size.
func (w *endWatch) advance(size int64, firstCameTogether bool, now time.Duration) {
	if firstCameTogether && now > shortestLateRun {
		w.flushAt, w.size = now, size
	} else if size != w.size { // a last report with no line break is read only after the exit, but is not new
		w.flushAt = 0
	}
}

// cameOnlyBefore reports whether all progress came at once, shortly before the exit.
func (w *endWatch) cameOnlyBefore(exit time.Duration) bool {
	return w.flushAt > 0 && exit-w.flushAt <= slowestExit
}
