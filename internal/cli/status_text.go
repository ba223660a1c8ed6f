package cli

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"allot/internal/console"
	"allot/internal/ledger"
	"allot/internal/plural"
	"allot/internal/report"
	"allot/internal/results"
	"allot/internal/size"
)

func (v statusView) text() string {
	var text strings.Builder
	printTasks(&text, v.Tasks)
	printPending(&text, v.Pending)
	printResults(&text, v.Results)
	return text.String()
}

func printTasks(out io.Writer, tasks []ledger.Entry) {
	if len(tasks) == 0 {
		fmt.Fprintln(out, "No task is running.")
		return
	}
	table := newTable(out)
	fmt.Fprintln(table, "TASK\tSTATE\tCPUS USED/GRANTED\tMEMORY USED/PLANNED\tWORKERS\tDONE\tLEFT\tCREDIT ESTIMATE\tFOLDER")
	for _, t := range tasks {
		left := "-"
		if t.SecondsLeft != nil {
			left = console.Duration(*t.SecondsLeft)
		}
		planned := "-"
		if t.Claim.RAM > 0 {
			planned = size.Format(t.Claim.RAM)
		}
		cpus := "-"
		if !t.Measuring {
			cpus = fmt.Sprintf("%.2f", t.CPUsUsed)
		}
		fmt.Fprintf(table, "%s\t%s\t%s/%.4g\t%s/%s\t%d\t%d%%\t%s\t%s\t%s\n", visible(t.Task), visible(t.State), cpus, t.CPUs,
			size.Format(t.Used.RAM), planned, t.Workers, int(100*t.Progress), left, console.Credit(t.Credit), visible(t.Slot))
	}
	_ = table.Flush() // into memory
	for _, t := range tasks {
		if t.Cooling && t.State == ledger.Running {
			fmt.Fprintf(out, "%s is slowed by its temperature limit: it is at %g C, and the limit is %g C\n", visible(t.Task), t.Celsius, t.MaxTemperature)
		}
		if t.Mistake != "" {
			fmt.Fprintf(out, "%s: %s\n", visible(t.Task), visible(t.Mistake))
		}
		if t.Remedy != "" {
			fmt.Fprintf(out, "%s is held back by its grant: %s\n", visible(t.Task), visible(t.Remedy))
		}
	}
}

func printPending(out io.Writer, pending []pendingSetting) {
	if len(pending) > 0 {
		fmt.Fprintln(out, "\nNot yet in force:")
	}
	for _, p := range pending {
		line := p.Message + "; " + p.Remedy
		if len(p.Tasks) > 1 {
			line = p.Tasks[0] + " and " + plural.Of(len(p.Tasks)-1, "other task") + ": " + line
		} else if len(p.Tasks) == 1 {
			line = p.Tasks[0] + ": " + line
		}
		fmt.Fprintln(out, " ", visible(line))
	}
}

func printResults(out io.Writer, ended []results.Result) {
	if len(ended) == 0 {
		return
	}
	fmt.Fprintln(out, "\nLatest results:")
	table := newTable(out)
	fmt.Fprintln(table, "ENDED\tTASK\tDONE\tRAN\tCREDIT ESTIMATE\tRESULT")
	for _, r := range ended {
		fmt.Fprintf(table, "%s\t%s\t%d%%\t%s\t%s\t%s\n", r.Ended.Local().Format("2006-01-02 15:04"), visible(r.Task),
			int(100*r.FractionDone), console.Duration(r.WallSeconds), console.Credit(r.Credit), visible(describeResult(r)))
	}
	_ = table.Flush() // into memory
}

func describeResult(r results.Result) string {
	text := cmp.Or(map[string]string{report.Done: "done", report.Aborted: "aborted", report.DoesNotFit: "does not fit"}[r.EndReason], "failed")
	if r.Cause != "" {
		text += ": " + strings.Join(strings.Fields(r.Cause), " ")
	}
	if r.HeldBack != "" {
		text += "; " + r.HeldBack
	}
	return text
}
