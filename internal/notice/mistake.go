package notice

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"allot/internal/appconfig"
	"allot/internal/boinc"
	"allot/internal/ending"
	"allot/internal/status"
	"allot/internal/terms"
)

const (
	// MostTemporaryExits leaves a margin: the client fails a task at its 101st, and counts other early exits too.
	MostTemporaryExits = 80
	// A waiting task that has saved nothing gives up this long before its deadline, so that the client can report it in time.
	ReportMargin = time.Hour
	// A task with saved work waits until its deadline, when the project sends the work out again anyway. It also
	// waits for at least this long, since projects often accept a late result.
	LeastWaitWithWork = 24 * time.Hour
	// However near its deadline is, a task makes this many exits for a mistake. Their delays add up to half
	// an hour, and with saved work to over LeastWaitWithWork.
	leastMistakeExits, leastMistakeExitsWithWork = 5, 15
	// A task that has used up MostTemporaryExits may make this many more, each after a change of the file.
	spareExits = 10

	// These delays spread a task's exits over nine days. A restart of the client brings the task back at once.
	firstMistakeDelay, longestMistakeDelay = time.Minute, 3 * time.Hour
	// A task that has used up its exits looks this often whether the file has changed.
	lookEvery = 2 * time.Second
)

// Mistake is something that the volunteer has written and Allot cannot follow. It would fail every task in
// the queue, so each waits for it to be corrected.
type Mistake struct {
	cause, text string
	file        string
	err         error
}

// Err says what is wrong, at any length.
func (m *Mistake) Err() error { return m.err }

// Notice is the line that the volunteer is shown.
func (m *Mistake) Notice() string { return m.text }

// InSettings is a mistake in allot.toml, which is the file.
func InSettings(file string, err error) *Mistake {
	problem, remedy := split(err, "correct the file")
	return &Mistake{Settings, Line("Waiting for a mistake to be corrected: "+problem, thenRestart(remedy)), file, err}
}

// InCmdline is a mistake in these words of a project's app_config.xml. meant is their right form, or "" if that is not known.
func InCmdline(projectDir, words, meant string, err error) *Mistake {
	problem := "Waiting for a mistake to be corrected: the cmdline in app_config.xml has " + Shorten(words, 60)
	remedy := thenRestart("write " + meant)
	if meant == "" {
		cause, hint := split(err, "")
		if problem, remedy = problem+" ("+cause+")", "Correct it or take it out, then restart BOINC"; hint != "" {
			remedy = Capital(sentence(Shorten(hint, 110))) + " Correct it, then restart BOINC"
		}
	}
	return &Mistake{Flags, Line(problem, remedy), filepath.Join(projectDir, appconfig.FileName), err}
}

// InEarlierCmdline is a mistake in words that app_config.xml no longer has, and that the client still passes.
func InEarlierCmdline(projectDir, words string, err error) *Mistake {
	return &Mistake{Flags, Line(
		fmt.Sprintf("Waiting for new flags: BOINC still passes %s from an earlier app_config.xml", Shorten(words, 60)),
		"Restart BOINC. If that does not help, give the app a cmdline with the right flags in that file",
	), filepath.Join(projectDir, appconfig.FileName), err}
}

// OfFlag returns the mistake if a flag that this host cannot follow is the volunteer's, and otherwise nil.
func OfFlag(t *terms.Terms, name string, err error) *Mistake {
	switch {
	case t.Volunteer.IsCertain(name):
		return InCmdline(t.Folders.Project, t.Wording.Flag(name), "", err)
	case t.Volunteer.IsLikely(name):
		return InEarlierCmdline(t.Folders.Project, t.Wording.Flag(name), err)
	}
	return nil
}

// FromError makes a notice of an error that reads "cause; remedy".
func FromError(err error) string {
	problem, remedy := split(err, "correct it")
	return Line(problem, Capital(Shorten(remedy, 150)))
}

func split(err error, otherwise string) (problem, remedy string) {
	text := err.Error()
	if at := strings.LastIndex(text, "; "); at >= 0 {
		return text[:at], text[at+2:]
	}
	return text, otherwise
}

func thenRestart(remedy string) string {
	remedy = Capital(Shorten(remedy, 110))
	if strings.HasSuffix(remedy, "?") {
		return remedy + " Correct it, then restart BOINC"
	}
	return remedy + ", then restart BOINC"
}

// Hold makes the task wait for a mistake to be corrected.
func (n *Notifier) Hold(m *Mistake) { n.mistake = m }

// Awaited returns the mistake that the task waits for, or nil.
func (n *Notifier) Awaited() *Mistake { return n.mistake }

// AwaitCorrection returns the ending of a run that waits for a mistake to be corrected. A task that has used up its
// temporary exits gets no ending, and stays until the file changes. At its deadline the task fails, so that another
// host gets the work.
func (n *Notifier) AwaitCorrection(now status.Snapshot) *ending.Ending {
	m, exits := n.mistake, now.State.Waits
	if !now.Terms.Restarts.Automatic {
		return ending.BadInput(m.err, boinc.ExitInitFailure)
	}
	if !n.mistakeLogged {
		n.mistakeLogged = true
		n.log.Warn().Msg(m.err.Error())
	}
	delay := ending.BackOff(firstMistakeDelay, longestMistakeDelay, exits)
	if deadline := now.Terms.Deadline; !deadline.IsZero() {
		left, leastExits := time.Until(deadline)-ReportMargin, leastMistakeExits
		if now.HasWork() {
			left, leastExits = time.Until(deadline), leastMistakeExitsWithWork
		}
		if left > 0 {
			delay = min(delay, max(left, firstMistakeDelay))
		} else if exits >= leastExits {
			return ending.BadInput(fmt.Errorf("%w (the task has waited for a correction until its deadline)", m.err), boinc.ExitInitFailure)
		}
	}
	if exits >= MostTemporaryExits {
		if exits >= MostTemporaryExits+spareExits || !n.file.hasChanged(m.file) {
			return nil
		}
		delay = briefDelay
	}
	end := ending.Postponed(delay, m.text)
	end.Cause, end.Notice = m.cause, exits == 0
	return end
}

// fileWatch tells when the file with the mistake has been edited.
type fileWatch struct {
	lookedAt time.Time
	seen     string
}

func (w *fileWatch) hasChanged(path string) bool {
	if time.Since(w.lookedAt) < lookEvery {
		return false
	}
	before := w.seen
	w.lookedAt, w.seen = time.Now(), "missing"
	if info, err := os.Stat(path); err == nil {
		w.seen = fmt.Sprint(info.Size(), info.ModTime().UnixNano(), info.Mode())
	}
	return before != "" && before != w.seen
}
