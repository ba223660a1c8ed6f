package page

import (
	"cmp"
	_ "embed"
	"fmt"
	"slices"
	"time"

	"allot/internal/console"
	"allot/internal/plural"
	"allot/internal/size"
	"allot/internal/status"
	"allot/internal/timeline"
)

type figure struct{ Label, Value, Note string }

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

// workers counts only the steps that have run, unlike the report, which also counts those still to come.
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
