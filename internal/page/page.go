// Package page draws a task's timeline as one HTML file that needs no server, script or other file.
package page

import (
	"bytes"
	"cmp"
	_ "embed"
	"fmt"
	"html/template"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"allot/internal/console"
	"allot/internal/plural"
	"allot/internal/report"
	"allot/internal/size"
	"allot/internal/status"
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

type figure struct{ Label, Value, Note string }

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

func figures(now timeline.Status) []figure {
	r := now.Report
	ran := console.Duration(r.WallSeconds)
	clock := figure{"Time left", "not known yet", "after " + ran + " of running"}
	if over(r) || now.At.IsZero() {
		clock = figure{"Running time", ran, console.Duration(r.CPUSeconds) + " of CPU time"}
	} else if now.SecondsLeft != nil {
		clock.Value = console.Duration(*now.SecondsLeft)
	}
	credit := figure{"Credit estimate", console.Credit(r.Credit), "the project decides"}
	if now.FullCredit > r.Credit && !over(r) {
		credit.Note = "of " + console.Credit(now.FullCredit) + " when done"
	}
	return []figure{
		clock, credit, cpuFigure(now),
		{"Peak memory", size.Format(r.PeakMemory), "limit " + size.Format(r.MemoryLimit)},
	}
}

// cpuFigure never sets the use under one grant against another.
func cpuFigure(now timeline.Status) figure {
	r := now.Report
	granted := "of " + number(r.CPUs) + " granted"
	switch {
	case r.EndReason != "" && r.MeanCPUs > 0:
		return figure{"CPUs, on average", fmt.Sprintf("%.2f", r.CPUsUsed), "of " + number(r.MeanCPUs) + " granted on average"}
	case r.EndReason != "" && r.WallSeconds < status.CapEvensOut.Seconds() && r.CPUsUsed > r.CPUs:
		return figure{"CPU time", console.Duration(r.CPUSeconds), "too short a run to average out to " + plural.Of(r.CPUs, "CPU")}
	case r.EndReason != "":
		return figure{"CPUs, on average", fmt.Sprintf("%.2f", r.CPUsUsed), granted}
	case now.Paused || now.WaitsFor != "":
		return figure{"CPUs now", "0.00", granted}
	case now.RecentCPUs == nil:
		return figure{"CPUs now", "not known yet", number(r.CPUs) + " granted"}
	}
	return figure{"CPUs now", fmt.Sprintf("%.2f", *now.RecentCPUs), granted}
}

// workers goes by what ran. The report also counts the steps that are still to come.
func workers(t *timeline.Timeline) int {
	switch {
	case len(t.History) == 0:
		return t.Now.Report.Workers
	case t.Now.Report.EndReason == "":
		return int(timeline.Total(t.History).Workers)
	}
	return int(slices.MaxFunc(t.History, func(a, b timeline.Point) int { return cmp.Compare(a.Workers, b.Workers) }).Workers)
}

func facts(t *timeline.Timeline) (facts []figure) {
	r, total := t.Now.Report, timeline.Total(t.History)
	add := func(known bool, label, value string) {
		if known {
			facts = append(facts, figure{Label: label, Value: value})
		}
	}
	add(r.Step != "", "Step", r.Step)
	add(workers(t) > 0, "Workers", fmt.Sprint(workers(t)))
	if g := r.GPU; g != nil {
		add(true, "GPU", g.Name)
		add(g.Watts > 0 || g.Utilization > 0, "GPU use", describeGPUUse(g))
	}
	heldBack := r.HeldSeconds
	if r.Temperature != nil {
		add(true, "Temperature", describeTemperature(t.Now))
		heldBack -= r.Temperature.CoolingSeconds // the report counts both causes together
	}
	add(heldBack >= 1, "Held back", console.Duration(heldBack))
	add(total.Paused >= 1, "Suspended", console.Duration(total.Paused))
	add(total.Waiting >= 1, "Waited for memory", console.Duration(total.Waiting))
	add(total.Stopped >= 1, "Stopped", console.Duration(total.Stopped))
	add(r.Starts > 1, "Started", plural.Of(r.Starts, "time"))
	add(!t.Now.Deadline.IsZero(), "Deadline", t.Now.Deadline.Local().Format("2 Jan 2006, 15:04"))
	add(r.Confinement != "", "Confinement", r.Confinement)
	return facts
}

func number(x float64) string { return fmt.Sprintf("%.4g", x) }

func clockTime(unix float64) time.Time { return time.UnixMilli(int64(unix * 1000)) }
