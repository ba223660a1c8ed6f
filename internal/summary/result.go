package summary

import (
	"cmp"
	"encoding/json"
	"fmt"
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

var (
	archived = lazy.Regexp(`(?s)<result_archive>.*?</result_archive>`)
	// The client starts each result's text with this tag.
	resultStart = lazy.Regexp(`(?m)^<core_client_version>`)
	firstMark   = lazy.Regexp(`<result_archive>|</core_client_version>(\\n)?`)
	// How mysql --batch keeps a row on one line.
	fromRow   = strings.NewReplacer(`\\`, `\`, `\n`, "\n", `\t`, "\t", `\0`, "")
	errorEcho = lazy.Regexp(`(?m)^\S+ allot: (?:error: )?\| (.*\S)`)
)

// parse reads the results in a file's text: one report, one result's stderr, several of those as the
// database prints them, or an archive that db_purge wrote.
func parse(source, text string) []Result {
	trimmed := strings.TrimSpace(text)
	if strings.HasPrefix(trimmed, "{") && !reportLines().MatchString(text) {
		if r := parseReport(trimmed); r.Problem != damagedReport || strings.HasSuffix(source, ".json") {
			r.Source = source
			return []Result{r}
		}
	}
	// The first of these marks decides, as a program's output may hold any of them.
	switch mark := firstMark().FindString(text); {
	case mark == "<result_archive>" && archived().MatchString(text):
		return parseArchive(source, text)
	case strings.HasSuffix(mark, `\n`):
		return parseRows(source, text)
	}
	starts := resultStart().FindAllStringIndex(text, -1)
	if len(starts) < 2 {
		return []Result{parseStderr(source, text)}
	}
	var results []Result
	for i, next := range append(starts[1:], []int{len(text)}) {
		results = append(results, parseStderr(fmt.Sprintf("%s#%d", source, i+1), text[starts[i][0]:next[0]]))
	}
	return results
}

func parseArchive(source, text string) (results []Result) {
	for _, element := range archived().FindAllString(text, -1) {
		name := html.UnescapeString(between(element, "<name>", "</name>"))
		results = append(results, parseStderr(cmp.Or(name, source), html.UnescapeString(between(element, "<stderr_out>", "</stderr_out>"))))
	}
	return results
}

// parseRows takes the first of several columns for the result's name, and the last for its text.
func parseRows(source, text string) (results []Result) {
	for row := range strings.Lines(text) {
		columns := strings.Split(strings.TrimSuffix(row, "\n"), "\t")
		name, stderr := fmt.Sprintf("%s#%d", source, len(results)+1), columns[len(columns)-1]
		if len(columns) > 1 {
			name = columns[0]
		}
		if stderr != "stderr_out" { // the heading
			results = append(results, parseStderr(name, fromRow.Replace(stderr)))
		}
	}
	return results
}

func between(text, opening, closing string) string {
	_, after, _ := strings.Cut(text, opening)
	inside, _, _ := strings.Cut(after, closing)
	return strings.TrimSpace(inside)
}

func parseStderr(source, text string) Result {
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
		r.clientMessage = strings.Join(strings.Fields(between(head+tail, "<message>", "</message>")), " ")
	}
	if echoes := errorEcho().FindAllStringSubmatch(text, -1); echoes != nil {
		r.lastOutput = decodeBytes(echoes[len(echoes)-1][1])
	}
	r.Source = source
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
