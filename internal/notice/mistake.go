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
	// A task gives up this long before its deadline, so that the client can report it in time.
	ReportMargin = time.Hour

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

// InSettings is a mistake in allot.toml, which is the file.
func InSettings(file string, err error) *Mistake {
	problem, remedy := split(err, "correct the file")
	return &Mistake{Settings, Line("Waiting for a mistake to be corrected: "+problem, thenRestart(remedy)), file, err}
}

// InCmdline is a mistake in these words of a project's app_config.xml. meant is their right form, or "" if that is not known.
func InCmdline(projectDir, words, meant string, err error) *Mistake {
	cause, remedy := split(err, "correct it or take it out")
	problem := "Waiting for a mistake to be corrected: the cmdline in app_config.xml has " + Shorten(words, 60)
	if meant != "" {
		remedy = "write " + meant
	} else {
		problem += " (" + cause + ")"
	}
	return &Mistake{Flags, Line(problem, thenRestart(remedy)), filepath.Join(projectDir, appconfig.FileName), err}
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
	case t.Volunteer.Sets(name):
		return InCmdline(t.Folders.Project, t.Wording.Flag(name), "", err)
	case t.Volunteer.HasSet(name):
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
	switch {
	case strings.HasSuffix(remedy, "?"):
		return remedy + " Correct it, then restart BOINC"
	case strings.HasPrefix(remedy, "'"): // it names a command that says more
		return remedy + ". Correct it, then restart BOINC"
	}
	return remedy + ", then restart BOINC"
}

// Hold makes the task wait for a mistake to be corrected.
func (n *Notifier) Hold(m *Mistake) { n.mistake = m }

// Holds reports whether the task has a mistake to wait for.
func (n *Notifier) Holds() bool { return n.mistake != nil }

// AwaitCorrection returns how the run of a task that is held ends. A task that has used up its temporary exits
// stays, with no ending, until the file changes. Close to its deadline it fails, so that another host gets the work.
func (n *Notifier) AwaitCorrection(now status.Snapshot) *ending.Ending {
	m, exits := n.mistake, now.State.Waits
	if !now.Terms.Restarts.Automatic {
		return ending.BadInput(m.err, boinc.ExitInitFailure)
	}
	if !n.mistakeLogged {
		n.mistakeLogged = true
		n.log.Warn().Msg(m.err.Error())
	}
	delay := min(firstMistakeDelay<<min(exits, 10), longestMistakeDelay)
	if deadline := now.Terms.Deadline; !deadline.IsZero() {
		left := time.Until(deadline.Add(-ReportMargin))
		if left <= 0 && exits > 0 {
			return ending.BadInput(fmt.Errorf("%w (the task has waited for a correction until its deadline)", m.err), boinc.ExitInitFailure)
		}
		delay = min(delay, max(left, firstMistakeDelay))
	}
	if exits >= MostTemporaryExits {
		// The run that follows a change may find the mistake again, so the last exits are rationed too.
		if exits >= MostTemporaryExits+10 || !n.vigil.hasChanged(m.file) {
			return nil
		}
		delay = briefDelay
	}
	end := ending.Postponed(delay, m.text)
	end.Cause, end.Notice = m.cause, exits == 0
	return end
}

// vigil watches one file.
type vigil struct {
	lookedAt time.Time
	seen     string
}

func (v *vigil) hasChanged(path string) bool {
	if time.Since(v.lookedAt) < lookEvery {
		return false
	}
	before := v.seen
	v.lookedAt, v.seen = time.Now(), "missing"
	if info, err := os.Stat(path); err == nil {
		v.seen = fmt.Sprint(info.Size(), info.ModTime().UnixNano(), info.Mode())
	}
	return before != "" && before != v.seen
}
