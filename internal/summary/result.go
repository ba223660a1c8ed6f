package summary

import (
	"encoding/json"
	"html"
	"slices"
	"strconv"
	"strings"

	"allot/internal/job"
	"allot/internal/lazy"
	"allot/internal/report"
)

// Result is one task's ending.
type Result struct {
	Source string
	Report *report.Report // nil with none that can be used
	// Problem says why there is no report: noReport, damagedReport or newerReport.
	Problem string

	server serverRecord

	emptyRow      bool   // it is a row from the database, with no text
	fromClient    bool   // the text has the client's tags around it
	clientMessage string // the client adds one only to a result that failed
	lastOutput    string // the failed program's last line of error output
}

// Why a result has no report.
const (
	noReport      = "no_report"
	damagedReport = "damaged_report"
	newerReport   = "newer_report"
)

var errorEcho = lazy.Regexp(`(?m)^\S+ allot: (?:error: )?\| (.*\S)`)

// plainLineEnds also breaks up a progress bar, which redraws its line after a carriage return.
var plainLineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

func between(text, opening, closing string) string {
	_, after, _ := strings.Cut(text, opening)
	inside, _, _ := strings.Cut(after, closing)
	return strings.TrimSpace(inside)
}

func parseStderr(source, text string) Result {
	text = plainLineEnds.Replace(text)
	// A web page, or a second pass through XML, escapes the client's own tags too.
	if strings.Contains(text, report.LinePrefix+"{&") || (strings.Contains(text, "&lt;core_client_version") && !strings.Contains(text, "<stderr_txt>")) {
		text = html.UnescapeString(text)
	}
	r := Result{Problem: noReport}
	if at := reportLines().FindAllStringIndex(text, -1); at != nil {
		// Only the last counts, even if it is cut short: an earlier one is of a run that was continued.
		line, _, _ := strings.Cut(text[at[len(at)-1][0]+len(report.LinePrefix):], "\n")
		r = parseReport(line)
	}
	head, _, _ := strings.Cut(text, "<stderr_txt>")
	r.fromClient = strings.Contains(head, "<core_client_version>") || strings.Contains(text, "</stderr_txt>")
	if r.fromClient {
		tail := ""
		if end := strings.LastIndex(text, "</stderr_txt>"); end >= 0 {
			tail = text[end:]
		}
		r.clientMessage = strings.Clone(strings.Join(strings.Fields(between(head+tail, "<message>", "</message>")), " "))
	}
	// Allot quotes the program just before the report, and the expression is too slow for a whole log.
	if echoes := errorEcho().FindAllStringSubmatch(text[max(0, len(text)-maxStderrBytes):], -1); echoes != nil {
		r.lastOutput = strings.Clone(decodeBytes(echoes[len(echoes)-1][1]))
	}
	r.Source = strings.Clone(source) // or the result would keep its whole file in memory
	return r
}

// A report may follow a program's unfinished line. One inside a report's own text has its quotes escaped.
var reportLines = lazy.Regexp(`(?m)` + report.LinePrefix + `\{(?:[^\\]|$)`)

func parseReport(text string) Result {
	var r report.Report
	err := json.NewDecoder(strings.NewReader(text)).Decode(&r)
	figures := []float64{r.CPUs, r.MeanCPUs, r.CPUsWanted, r.CPUSeconds, r.WallSeconds, r.HeldSeconds, r.Credit, r.FractionDone}
	failedUnitsFit := r.FailedUnits >= 0 && r.FailedUnits <= job.MaxSteps*(job.MaxInputs+job.MaxWorkers)
	switch {
	case r.Version > report.Version:
		return Result{Problem: newerReport}
	case err != nil || r.Version < 1 || r.EndReason == "" || slices.Min(figures) < 0 || slices.Max(figures) > 1e18 || !failedUnitsFit:
		return Result{Problem: damagedReport}
	}
	return Result{Report: &r}
}

var byteEntities = lazy.Regexp(`&#[12][0-9][0-9];`)

// decodeBytes undoes the client's escapes, which stand for bytes and not for characters.
func decodeBytes(text string) string {
	return byteEntities().ReplaceAllStringFunc(text, func(entity string) string {
		b, _ := strconv.Atoi(entity[2:5])
		return string([]byte{byte(b)})
	})
}
