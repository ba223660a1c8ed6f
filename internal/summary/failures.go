package summary

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"allot/internal/lazy"
	"allot/internal/plural"
	"allot/internal/report"
)

// Failure is the results that ended badly in the same way.
type Failure struct {
	Cause   string   `json:"cause"` // an end_reason, byClient, what the server says, or why there is no report
	Step    string   `json:"step,omitempty"`
	Count   int      `json:"count"`
	Example string   `json:"example"` // the message of the first
	Sources []string `json:"sources"`

	ExitStatus int `json:"exit_status,omitempty"` // of the first, where the input gives it
}

// byClient is the cause of a result that the client failed, whatever Allot's last report says.
const byClient = "client_error"

func (r Result) failure() Failure {
	cause, said := r.server.failure()
	step := ""
	if r.Report != nil {
		step = r.Report.Step
	}
	switch {
	case cause != "" && cause != byClient:
		return Failure{Cause: cause, Step: step, Example: cmp.Or(said, r.clientMessage)}
	case r.Report == nil:
		return Failure{Cause: cmp.Or(cause, r.Problem), Example: cmp.Or(r.clientMessage, said)}
	case r.Report.Error == "" && (r.clientMessage != "" || cause == byClient):
		return Failure{Cause: byClient, Step: step, Example: cmp.Or(r.clientMessage, said)}
	}
	message, _, _ := strings.Cut(r.Report.Error, "\n")
	if r.Report.EndReason == report.Failed && r.lastOutput != "" {
		message += ": " + r.lastOutput
	}
	return Failure{Cause: r.Report.EndReason, Step: step, Example: message}
}

// Sizes, times, paths and task names differ between hosts that fail alike. An exit status does not.
var incidental = lazy.Regexp(`((?:status|code|signal) -?\d+)|\S*[\d/\\]\S*(?: [kMGT]i?B\b)?`)

func failures(results []Result) []Failure {
	found, places := []Failure{}, map[[3]string]int{}
	for _, r := range results {
		if v := r.verdict(); v != failed && v != unknown {
			continue
		}
		f := r.failure()
		f.Example, f.ExitStatus = fmt.Sprintf("%.300s", f.Example), r.server.exitStatus.value
		key := [3]string{f.Cause, f.Step, incidental().ReplaceAllString(f.Example, "$1")}
		if _, seen := places[key]; !seen {
			places[key], found = len(found), append(found, f)
		}
		group := &found[places[key]]
		group.Count, group.Sources = group.Count+1, append(group.Sources, r.Source)
	}
	slices.SortStableFunc(found, func(a, b Failure) int { return cmp.Compare(b.Count, a.Count) })
	return found
}

// remedies are matched against a failure's cause and message, and the first match counts.
var remedies = []struct {
	match  func() *regexp.Regexp
	remedy string
}{
	{lazy.Regexp(`^(client_error|no_report) .*(?i:time limit)`), "ran past the client's time limit: raise rsc_fpops_bound, as 'allot workunit' computes it"},
	{lazy.Regexp(`(?i)disk (usage )?(limit|bound)`), "passed the disk bound: raise rsc_disk_bound with 'allot workunit --disk'"},
	{lazy.Regexp(`^(client_error|no_report) .*upload failure`), "could not upload an output: check the names and max_nbytes in the output template"},
	{lazy.Regexp(`^memory_limit `), "outgrew the memory that the host allows: declare more memory in job.toml, and raise rsc_memory_bound"},
	{lazy.Regexp(`^does_not_fit `), "went to too small a host: take rsc_memory_bound and min_gpu_ram_mb from 'allot workunit'"},
	{lazy.Regexp(`^bad_input `), "had a bad job file or command line: try it with 'allot plan'"},
	{lazy.Regexp(`^process_limit `), "started too many processes: look for a runaway fork, or raise max_processes"},
	{lazy.Regexp(`^stalled `), "made no progress: look for a hang, or raise stall_timeout"},
	{lazy.Regexp(`^failed `), "failed in the app: repeat one with 'allot run' at the same --cpus"},
	{lazy.Regexp(`^timed_out `), "did not come back by the deadline: if there are many, give create_work a longer --delay_bound"},
	{lazy.Regexp(`^validate_error `), "had outputs that the validator could not use: see the validator's log"},
	{lazy.Regexp(`^workunit_error `), "had no valid result: the database's rows tell why"},
	{lazy.Regexp(`^(no|damaged)_report `), "had no whole report: Allot was killed or never started, or the text was cut"},
	{lazy.Regexp(`^newer_report `), "came from a newer Allot: read them with that version"},
}

func (s *Summary) findings(ranByGrant, doneByGrant map[float64][]Result) []string {
	found, counts := []string{}, make([]int, len(remedies))
	add := func(n int, format string, args ...any) {
		if n > 0 {
			found = append(found, plural.Of(n, "task")+" "+fmt.Sprintf(format, args...))
		}
	}
	for _, f := range s.Failures {
		for i, r := range remedies {
			if r.match().MatchString(f.Cause + " " + f.Example) {
				counts[i] += f.Count
				break
			}
		}
	}
	for i, r := range remedies {
		add(counts[i], "%s", r.remedy)
	}
	add(s.Invalid, "finished, but the validator found the results invalid: see its log")
	add(s.TasksWithFailedUnits, "finished with %s in all: each report names the first of them in first_failed_units", plural.Of(s.FailedUnits, "failed unit"))
	add(s.NearMemoryLimit, "finished within a tenth of the memory limit: declare more memory in job.toml")
	for _, w := range s.TooWide[:min(len(s.TooWide), mostWideFindings)] {
		add(w.Tasks, "had more threads busy than planned, and lost time to that; %s", w.advice())
	}
	for _, g := range s.Grants {
		used := spread(doneByGrant[g.CPUs], cpusUsed) // a task that crashed or hung says nothing of the job's need
		// A task that was too wide has its own remedy, and may be as much too wide for any plan class.
		held := spread(slices.DeleteFunc(slices.Clone(ranByGrant[g.CPUs]), Result.isTooWide), heldShare)
		if held.Median > 0.25 {
			add(held.Count, "with a grant of %g spent %.0f%% of the time held back: offer a wider plan class, or pack the workers", g.CPUs, 100*held.Median)
		} else if g.CPUs > 1 && used.Median < g.CPUs/2 {
			add(used.Count, "with a grant of %g used %.2f CPUs: declare less cpu, and narrow the plan class", g.CPUs, used.Median)
		}
	}
	add(len(s.Outliers), "earned over %d times more or less per hour than the median: check that [credit] work follows every parameter that changes the work", outlierRatio)
	if s.CreditPerHour.Max == 0 {
		add(s.CreditPerHour.Count, "had no credit estimate: add [credit] to job.toml")
	}
	return found
}
