// Package page draws a task's timeline as one HTML file that needs no server, script or other file.
package page

import (
	"bytes"
	"cmp"
	_ "embed"
	"fmt"
	"html/template"
	"os"
	"strings"
	"sync"

	"allot/internal/console"
	"allot/internal/plural"
	"allot/internal/report"
	"allot/internal/timeline"
)

// File is the page, in the task's folder.
const File = "allot_page.html"

// UnknownApp stands in app_config.xml for the name of an app that no client has named.
const UnknownApp = "APP_NAME"

var (
	//go:embed page.html
	layout string
	//go:embed page.css
	style string
)

// Most starts of Allot draw no page, and none should wait for this.
var parsed = sync.OnceValue(func() *template.Template { return template.Must(template.New("").Parse(layout)) })

// view is what the template sees.
type view struct {
	Style   template.CSS
	Refresh int // seconds; 0 for never

	Name, Subtitle string
	State          badge
	Percent        int
	Notes          []string
	Figures        []figure
	Sections       []section
	Facts          []figure

	AppConfig  string
	Reasons    []string
	UnknownApp string
	Footer     string
}

type badge struct{ Label, Class, Detail string }

// Render returns the page. With live, it reloads itself until the task has ended for good.
func Render(t *timeline.Timeline, live bool) ([]byte, error) {
	now, r := t.Now, t.Now.Report
	v := view{
		Style: template.CSS(style), Name: cmp.Or(now.Name, "Task"), Subtitle: r.App, State: describe(now),
		Percent: int(100 * max(0, min(r.FractionDone, 1))), Notes: notes(now), Figures: figures(now),
		Sections: sections(t), Facts: facts(t), AppConfig: now.AppConfig, Reasons: now.Reasons,
		Footer: "Allot " + r.Allot + ".",
	}
	if r.App == "" {
		v.UnknownApp = UnknownApp
	}
	if !now.At.IsZero() {
		v.Footer += " As of " + now.At.Local().Format("2 Jan 2006, 15:04:05 MST") + "."
	}
	if live && !over(r) {
		v.Refresh, v.Footer = 10, v.Footer+" This page reloads itself, and goes with the task's slot when the task ends."
	}
	var out bytes.Buffer
	err := parsed().Execute(&out, v)
	return []byte(console.VisibleLines(out.String())), err
}

func over(r report.Report) bool {
	return r.EndReason == report.Done || r.EndReason == report.Aborted || r.Error != ""
}

var endings = map[string]badge{
	report.Done:         {"Done", "good", ""},
	report.Failed:       {"Failed", "bad", ""},
	report.BadInput:     {"Failed: bad input", "bad", ""},
	report.MemoryLimit:  {"Failed: out of memory", "bad", ""},
	report.ProcessLimit: {"Failed: too many processes", "bad", ""},
	report.Stalled:      {"Failed: stalled", "bad", ""},
	report.DoesNotFit:   {"Does not fit this computer", "bad", ""},
	report.Aborted:      {"Aborted", "bad", "The BOINC client aborted the task."},
	report.Waiting:      {"Waiting", "idle", ""},
	report.Quit:         {"Stopped", "idle", "The BOINC client asked the task to quit. It continues when the client starts it again."},
	report.ClientDied:   {"Stopped", "idle", "The BOINC client went away. The task continues when a client starts it again."},
	report.Signal:       {"Stopped", "idle", "A signal stopped the task."},
}

func describe(now timeline.Status) badge {
	r := now.Report
	switch {
	case r.EndReason != "":
		s := cmp.Or(endings[r.EndReason], badge{"Ended: " + r.EndReason, "idle", ""})
		s.Detail = cmp.Or(withoutHome(r.Error), now.WaitsFor, s.Detail)
		return s
	case now.WaitsFor != "":
		return badge{"Waiting", "idle", now.WaitsFor}
	case now.Paused:
		return badge{"Suspended", "idle", ""}
	}
	return badge{"Running", "live", ""}
}

// People post this page when they ask for help, and a home folder is named for its user.
func withoutHome(text string) string {
	if home, err := os.UserHomeDir(); err == nil && len(home) > 1 {
		return strings.ReplaceAll(text, home+string(os.PathSeparator), "~"+string(os.PathSeparator))
	}
	return text
}

func notes(now timeline.Status) (notes []string) {
	r := now.Report
	if now.HeldBack != "" && r.EndReason != "" {
		notes = append(notes, "The task was "+now.HeldBack+".")
	} else if now.HeldBack != "" {
		notes = append(notes, "The task is "+now.HeldBack+".")
	} else if w := r.TooWide; w != nil && w.Advice() != "" {
		notes = append(notes, "The task was held back, with "+w.Finding()+"; "+w.Advice()+".")
	} else if r.CPUsWanted > r.CPUs && r.WallSeconds > 0 { // a report alone does not name the setting
		notes = append(notes, fmt.Sprintf("The task was held back %.0f%% of the time. Raise its grant from %s to %s.",
			100*r.HeldSeconds/r.WallSeconds, number(r.CPUs), plural.Of(r.CPUsWanted, "CPU")))
	}
	if left := now.SecondsLeft; left != nil && !over(r) && !now.Deadline.IsZero() && now.Deadline.Sub(now.At).Seconds() < *left {
		notes = append(notes, "At this pace the task will miss its deadline.")
	}
	if r.GPU != nil && r.GPU.WrongCard {
		notes = append(notes, "The task was seen on another GPU than the one it was given.")
	}
	return notes
}
