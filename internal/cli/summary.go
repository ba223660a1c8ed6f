package cli

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"allot/internal/console"
	"allot/internal/plural"
	"allot/internal/size"
	"allot/internal/summary"
)

func init() { commands = append(commands, summaryCommand) }

func summaryCommand(*app) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "summary FILE|DIR...",
		GroupID: forAdmins,
		Short:   "Sum up a batch of results: failures, CPU, memory and credit",
		Long: "Sum up a batch of results: the failures by cause, the CPUs used and granted, memory, and credit per hour.\n" +
			"A FILE is a result's stderr, an allot_report.json, rows from the project's database, or an archive from\n" +
			"db_purge. A DIR holds such files, or is the output of db_purge or of an assimilator. \"-\" is standard input.",
		Example: "  allot summary results/\n  " +
			"mysql -B project -e 'select name, server_state, outcome, exit_status, validate_state, stderr_out from result where batch=7' | allot summary -",
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return errors.New("name the files or directories that hold the results, or - for standard input")
			}
			results, notes, err := summary.Collect(args, cmd.InOrStdin())
			if err != nil {
				return err
			}
			batch := summary.Make(results)
			batch.Notes = append(batch.Notes, notes...)
			return show(cmd.OutOrStdout(), asJSON, batch, summaryText(batch))
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON, with every failure and outlier")
	return cmd
}

// mostRows keeps a table to a screen.
const mostRows = 15

func summaryText(s summary.Summary) string {
	var out strings.Builder
	writeCounts(&out, s)
	if s.FailedUnits > 0 {
		fmt.Fprintf(&out, "%s in %s\n", plural.Of(s.FailedUnits, "failed unit"), plural.Of(s.TasksWithFailedUnits, "finished task"))
	}
	if len(s.Failures) > 0 {
		out.WriteString("\nFailures:\n")
		writeRows(&out, "TASKS\tCAUSE\tSTEP\tFIRST\tMESSAGE", s.Failures, func(f summary.Failure) []any {
			return []any{f.Count, f.Cause, cmp.Or(f.Step, "-"), f.Sources[0], cmp.Or(f.Example, "-")}
		})
	}
	if s.GrantedCPUSeconds > 0 {
		fmt.Fprintf(&out, "\nCPU: used %s of the %s granted (%.0f%%). Medians for each grant:\n",
			console.Duration(s.CPUSeconds), console.Duration(s.GrantedCPUSeconds), 100*s.CPUSeconds/s.GrantedCPUSeconds)
		writeRows(&out, "GRANT\tTASKS\tUSED\tWANTED\tHELD BACK\tMEMORY\tCREDIT/H", s.Grants, func(g summary.Grant) []any {
			wanted := "-"
			if g.Wanted > 0 {
				wanted = fmt.Sprintf("%.2f", g.Wanted)
			}
			return []any{g.CPUs, g.Tasks, fmt.Sprintf("%.2f", g.Used), wanted, fmt.Sprintf("%.0f%%", 100*g.Held), size.Format(g.Memory), console.Credit(g.CreditPerHour)}
		})
	}
	writeSpread(&out, "\nPeak memory", s.Memory, func(bytes float64) string { return size.Format(uint64(bytes)) })
	writeSpread(&out, "Estimated credit per hour", s.CreditPerHour, console.Credit)
	if len(s.Outliers) > 0 {
		out.WriteString("\nOutliers:\n")
		writeRows(&out, "CREDIT/H\tOF MEDIAN\tCREDIT\tTIME\tGRANT\tRESULT", s.Outliers, func(o summary.Outlier) []any {
			return []any{console.Credit(o.CreditPerHour), console.Credit(o.Ratio) + "x", console.Credit(o.Credit), console.Duration(o.Seconds), o.CPUs, o.Source}
		})
	}
	if len(s.Findings) > 0 {
		fmt.Fprintf(&out, "\nTo fix:\n  %s\n", strings.Join(s.Findings, "\n  "))
	}
	if len(s.Notes) > 0 {
		out.WriteString("\nNotes:\n")
		for _, note := range s.Notes {
			fmt.Fprintf(&out, "  %s\n", visible(note))
		}
	}
	return out.String()
}

func writeCounts(out *strings.Builder, s summary.Summary) {
	ifAny := func(format string, count int) {
		if count > 0 {
			fmt.Fprintf(out, format, count)
		}
	}
	fmt.Fprintf(out, "%s: %d done, %d failed", plural.Of(s.Results, "result"), s.Done, s.Failed)
	if s.NoReport > 0 || len(s.Outcomes) == 0 { // with the server's outcomes, every result has its place
		fmt.Fprintf(out, ", %d with no report", s.NoReport)
	}
	ifAny(", %d never sent", s.Unsent)
	ifAny(", %d in progress", s.InProgress)
	ifAny(", %d unsent or in progress", s.Pending)
	out.WriteString("\n")
	ifAny("Done, but invalid: %d\n", s.Invalid)
	ifAny("Done, but with no report for the figures below: %d\n", s.DoneWithoutReport)
}

func writeSpread(out *strings.Builder, title string, s summary.Spread, format func(float64) string) {
	if s.Count > 0 {
		fmt.Fprintf(out, "%s: median %s, from %s to %s\n", title, format(s.Median), format(s.Min), format(s.Max))
	}
}

func writeRows[T any](out *strings.Builder, heading string, items []T, cells func(T) []any) {
	columns := newTable(out)
	fmt.Fprintln(columns, "  "+heading)
	for _, item := range items[:min(len(items), mostRows)] {
		var texts []string
		for _, cell := range cells(item) {
			texts = append(texts, visible(fmt.Sprint(cell))) // any host can send any text
		}
		fmt.Fprintln(columns, "  "+strings.Join(texts, "\t"))
	}
	_ = columns.Flush() // a strings.Builder takes everything
	if len(items) > mostRows {
		fmt.Fprintf(out, "  and %d more, which --json lists\n", len(items)-mostRows)
	}
}
