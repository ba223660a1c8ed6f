package cli

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"allot/internal/size"
)

// table renders the plan for a person: the figures, what would run, why, and the verdict.
func (v planView) table() string {
	var out strings.Builder
	columns := newTable(&out)
	fmt.Fprintln(columns, "STEP\tNAME\tWORKERS\tTHREADS\tMEMORY\tLIMITED BY")
	for i, s := range v.Steps {
		workers, threads, memory, limit := "-", strconv.Itoa(s.Threads), "-", "-"
		if s.WorkerThreads > 0 {
			workers, limit = strconv.Itoa(s.Workers), s.LimitedBy
			if s.WorkerThreads != s.Threads {
				threads += fmt.Sprintf(" (workers %d)", s.WorkerThreads)
			}
		}
		if s.Memory > 0 {
			memory = size.Format(s.Memory)
		}
		fmt.Fprintf(columns, "%d\t%s\t%s\t%s\t%s\t%s\n", i+1, visible(s.Name), workers, threads, memory, limit)
	}
	_ = columns.Flush() // a strings.Builder takes everything

	for _, section := range []struct {
		title string
		lines []string
	}{{"Would run", v.actions()}, {"Sandbox", v.Sandbox.lines()}, {"GPUs", v.cards()}, {"Why", v.Reasons}, {"Warnings", v.Warnings}} {
		if len(section.lines) > 0 {
			fmt.Fprintf(&out, "\n%s:\n", section.title)
		}
		for _, line := range section.lines {
			fmt.Fprintf(&out, "  %s\n", visible(line))
		}
	}
	fmt.Fprintf(&out, "\n%s\n", v.verdict())
	return out.String()
}

func (v planView) actions() (lines []string) {
	for _, u := range v.Unpacks {
		line := "unpack " + quoteWord(u.Archive) + " into " + quoteWord(u.Into)
		if u.Cache {
			line += ", once for each host"
		}
		if len(u.Setup) > 0 {
			line += ", then: " + quoteCommand(u.Setup)
		}
		if lines = append(lines, line); u.Activate == "conda" {
			lines = append(lines, "  activated as by conda")
		}
	}
	for _, im := range v.Images {
		lines = append(lines, "unpack the image "+quoteWord(im.Archive)+", once for each host")
	}
	for i, s := range v.Steps {
		label := fmt.Sprintf("step %d", i+1)
		if s.Daemon {
			label += ", a daemon"
		}
		which := ", unit 0: "
		if len(s.Command) > 0 {
			lines, which = append(lines, label+": "+quoteCommand(s.Command)), ", worker 0: "
		} else if s.RunsEntryPoint {
			lines = append(lines, strings.TrimSpace(label+": (the image's entry point) "+quoteCommand(s.afterEntryPoint)))
		}
		if len(s.WorkerCommand) > 0 {
			lines = append(lines, label+which+quoteCommand(s.WorkerCommand))
		}
		if s.Image != "" {
			lines = append(lines, "  in the image: "+quoteWord(s.Image))
		}
		lines = append(lines, s.details(s.Units)...)
	}
	if zip := v.Zip; zip != nil {
		lines = append(lines, "zip into "+quoteWord(zip.Archive)+" what matches: "+quoteCommand(zip.Patterns))
	}
	return lines
}

func (v planView) cards() (lines []string) {
	for i, card := range v.GPUs {
		lines = append(lines, fmt.Sprintf("%d: %s, %s", i, card.Name, size.Format(card.TotalMemory)))
	}
	return lines
}

func (v planView) verdict() string {
	switch {
	case !v.Fits:
		return v.Job + " does not fit."
	case v.Credit == 0:
		return v.Job + " fits. Credit estimate: 0, unless a workunit gives rsc_fpops_est."
	}
	credit, _ := strconv.ParseFloat(strconv.FormatFloat(v.Credit, 'g', 9, 64), 64)
	return v.Job + " fits. Credit estimate: " + humanize.Commaf(credit) + "."
}
