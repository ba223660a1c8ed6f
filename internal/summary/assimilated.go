package summary

import (
	"path/filepath"
	"strconv"
	"strings"

	"allot/internal/lazy"
	"allot/internal/report"
	"allot/internal/textfile"
)

// assimilated is how a workunit ended, by the files that BOINC's stock assimilators leave for it.
type assimilated struct {
	failed    bool
	errorMask uint64
}

// The workunit's name, and then an output's logical name, a mark of success, or the mark of a failure.
var assimilatedName = lazy.Regexp(`^(.+?)(?:__file_(.+)|_no_output_files|(_errors?))$`)

func isAssimilated(path string) bool {
	match := assimilatedName().FindStringSubmatch(filepath.Base(path))
	if match == nil || match[3] == "" {
		return match != nil
	}
	_, ok := readErrorMask(path) // somebody may have saved a result's stderr under such a name
	return ok
}

// readErrorMask reads a failed workunit's file. Each attempt to assimilate it adds a line, in decimal or hexadecimal.
func readErrorMask(path string) (mask uint64, ok bool) {
	text, err := textfile.ReadUpTo(path, 4096)
	first, _, _ := strings.Cut(string(text), "\n")
	mask, notNumber := strconv.ParseUint(strings.TrimSpace(first), 0, 32)
	return mask, err == nil && notNumber == nil
}

// readAssimilated returns one result for each workunit. Its outputs may be huge, so only a report among them is read.
func (c *collector) readAssimilated(paths []string) (results []Result) {
	places := map[string]int{}
	for _, path := range paths {
		match := assimilatedName().FindStringSubmatch(filepath.Base(path))
		source, output, isError := filepath.Join(filepath.Dir(path), match[1]), match[2], match[3] != ""
		if _, seen := places[source]; !seen {
			places[source] = len(results)
			results = append(results, Result{Source: source, Problem: noReport, server: serverRecord{workunit: &assimilated{}}})
		}
		r := &results[places[source]]
		if isError {
			mask, _ := readErrorMask(path)
			*r.server.workunit = assimilated{failed: true, errorMask: mask}
		} else if strings.TrimSuffix(output, ".gz") == report.File {
			if found, err := c.readFile(path, false); err == nil && len(found) == 1 {
				r.Report, r.Problem = found[0].Report, found[0].Problem
			}
		}
	}
	return results
}

// The bits of a workunit's error_mask, from the lowest.
var workunitErrors = []string{
	"could not be sent", "too many failed results", "too many successes that disagree", "too many results", "cancelled by the project", "no valid result",
}

func (a assimilated) failure() (cause, detail string) {
	const cancelledBit = 16
	var reasons []string
	for bit, reason := range workunitErrors {
		if a.errorMask&(1<<bit) != 0 {
			reasons = append(reasons, reason)
		}
	}
	if cause = "workunit_error"; a.errorMask&cancelledBit != 0 {
		cause = cancelled
	}
	return cause, strings.Join(reasons, ", ")
}
