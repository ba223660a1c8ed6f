package summary

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"allot/internal/plural"
	"allot/internal/report"
)

// maxStderrBytes is well above what the client sends for one result.
const maxStderrBytes = 1_000_000

// collector holds what reading has to say beside the results.
type collector struct{ notes []string }

func (c *collector) note(format string, args ...any) {
	c.notes = append(c.notes, fmt.Sprintf(format, args...))
}

// Collect reads the results in files and in directories, at any depth. "-" is standard input. The notes
// say what the counts may leave out.
func Collect(paths []string, stdin io.Reader) (results []Result, notes []string, err error) {
	var c collector
	var kept []string // by an assimilator
	paths = slices.Compact(slices.Sorted(slices.Values(paths)))
	for _, path := range paths {
		var found []Result
		// A query that finds no rows prints nothing. Among several files, an empty one is a result's stderr.
		mayBeQuery := len(paths) == 1 || path == "-"
		if path == "-" {
			found, err = c.read("standard input", stdin, mayBeQuery)
		} else if entries, notDir := os.ReadDir(path); notDir == nil {
			if found, err = c.readDir(path, entries); err == nil && len(entries) == 0 && len(paths) == 1 {
				err = fmt.Errorf("there is no result in %s", path)
			}
		} else if isAssimilated(path) {
			kept = append(kept, path)
		} else {
			found, err = c.readFile(path, mayBeQuery)
		}
		if err != nil {
			return nil, nil, err
		}
		results = append(results, found...)
	}
	results = withoutRepeats(append(results, c.readAssimilated(kept)...))
	c.noteGaps(results)
	return results, c.notes, nil
}

func (c *collector) noteGaps(results []Result) {
	workunits, emptyRows := 0, 0
	for _, r := range results {
		if r.server.workunit != nil {
			workunits++
		} else if r.emptyRow && r.verdict() == unknown {
			emptyRows++
		}
	}
	if workunits > 0 {
		c.note("an assimilator keeps one result for each workunit, and no stderr, so the counts are of %s", plural.Of(workunits, "workunit"))
	}
	if emptyRows > 0 {
		c.note("for %s with no text, select server_state, outcome and exit_status too", plural.Of(emptyRows, "row"))
	}
}

func (c *collector) readDir(dir string, entries []os.DirEntry) (results []Result, err error) {
	if old, isSuch := c.readOldAssimilated(dir, entries); isSuch {
		return old, nil
	}
	// A folder in which a task ran is one result, whatever else the task left there.
	isTaskFolder := slices.ContainsFunc(entries, func(e os.DirEntry) bool { return e.Name() == report.File })
	var own []Result
	if isTaskFolder {
		if own, err = c.readFile(filepath.Join(dir, report.File), false); err != nil {
			return nil, err
		}
	}
	var kept []string // by an assimilator
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		var found []Result
		switch info, missing := os.Stat(path); {
		case strings.HasPrefix(entry.Name(), ".") || entry.Name() == report.File || missing != nil:
		case entry.IsDir():
			// A task's own folders, such as an unpacked environment, can be huge.
			if _, notATask := os.Stat(filepath.Join(path, report.File)); !isTaskFolder || notATask == nil {
				found, err = c.readSubdir(path)
			}
		case !isTaskFolder && isAssimilated(path):
			kept = append(kept, path)
		case info.Mode().IsRegular() && (!isTaskFolder || info.Size() <= maxStderrBytes):
			if found, err = c.readFile(path, false); errors.Is(err, errManyFiles) && !isTaskFolder {
				c.note("%s is passed over: it is a zip of several files, such as a task's output", path)
				err = nil
			}
		}
		if isTaskFolder {
			found, err = slices.DeleteFunc(found, func(r Result) bool { return !r.isOtherThan(own[0]) }), nil
		}
		if err != nil {
			return nil, err
		}
		results = append(results, found...)
	}
	return slices.Concat(own, results, c.readAssimilated(kept)), nil
}

func (c *collector) readSubdir(dir string) ([]Result, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, fmt.Errorf("cannot read the results: %w", err)
	}
	return c.readDir(dir, entries)
}

// isOtherThan reports whether r is plainly the result of another task.
func (r Result) isOtherThan(own Result) bool {
	if r.Report == nil {
		return r.fromClient
	}
	return own.Report == nil || !reflect.DeepEqual(r.Report, own.Report)
}
