package summary

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"allot/internal/report"
	"allot/internal/size"
)

// maxFileBytes holds some thousands of results that each have the most stderr that the client sends.
const maxFileBytes = 256_000_000

// maxStderrBytes is well above what the client sends for one result.
const maxStderrBytes = 1_000_000

// Collect reads the results in files and in directories, at any depth. "-" is standard input.
func Collect(paths []string, stdin io.Reader) (results []Result, err error) {
	for _, path := range slices.Compact(slices.Sorted(slices.Values(paths))) {
		var found []Result
		if path == "-" {
			found, err = read("standard input", stdin)
		} else if entries, notDir := os.ReadDir(path); notDir == nil {
			found, err = readDir(path, entries)
		} else {
			found, err = readFile(path)
		}
		if err != nil {
			return nil, err
		}
		results = append(results, found...)
	}
	return results, nil
}

func readDir(dir string, entries []os.DirEntry) (results []Result, err error) {
	// A folder in which a task ran is one result, whatever else the task left there.
	isTaskFolder := slices.ContainsFunc(entries, func(e os.DirEntry) bool { return e.Name() == report.File })
	var own []Result
	if isTaskFolder {
		if own, err = readFile(filepath.Join(dir, report.File)); err != nil {
			return nil, err
		}
	}
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		var found []Result
		switch info, missing := os.Stat(path); {
		case strings.HasPrefix(entry.Name(), ".") || entry.Name() == report.File || missing != nil:
		case entry.IsDir():
			// A task's own folders, such as an unpacked environment, can be huge.
			if _, notATask := os.Stat(filepath.Join(path, report.File)); !isTaskFolder || notATask == nil {
				found, err = Collect([]string{path}, nil)
			}
		case info.Mode().IsRegular() && (!isTaskFolder || info.Size() <= maxStderrBytes):
			found, err = readFile(path)
		}
		if isTaskFolder {
			found, err = slices.DeleteFunc(found, func(r Result) bool { return !r.isOtherThan(own[0]) }), nil
		}
		if err != nil {
			return nil, err
		}
		results = append(results, found...)
	}
	return append(own, results...), nil
}

// isOtherThan reports whether r is plainly the result of another task.
func (r Result) isOtherThan(own Result) bool {
	if r.Report == nil {
		return r.fromClient
	}
	return own.Report == nil || !reflect.DeepEqual(r.Report, own.Report)
}

func readFile(path string) ([]Result, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the results: %w", err)
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && info.Size() > maxFileBytes {
		return nil, fmt.Errorf("cannot read %s: %w", path, errTooLarge)
	}
	if !strings.HasSuffix(path, ".gz") {
		return read(path, file)
	}
	unzipped, err := gzip.NewReader(file)
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", path, err)
	}
	return read(path, unzipped)
}

var errTooLarge = errors.New("it is above the limit of " + size.Format(maxFileBytes) + "; split it, or keep only the end of a log")

// read gathers pieces, as one buffer that grew would need three times the limit to refuse a stream.
func read(name string, in io.Reader) ([]Result, error) {
	const pieceBytes = 1 << 20
	decoded := transform.NewReader(in, unicode.BOMOverride(transform.Nop))
	var pieces []string
	var buffer bytes.Buffer
	for total := int64(0); total <= maxFileBytes; buffer.Reset() {
		n, err := io.CopyN(&buffer, decoded, pieceBytes)
		pieces, total = append(pieces, buffer.String()), total+n
		if err == io.EOF && total <= maxFileBytes {
			return parse(name, strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(strings.Join(pieces, ""))), nil
		} else if err != nil && err != io.EOF {
			return nil, fmt.Errorf("cannot read %s: %w", name, err)
		}
	}
	return nil, fmt.Errorf("cannot read %s: %w", name, errTooLarge)
}
