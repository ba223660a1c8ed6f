package progress

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"allot/internal/output"
)

// Programs that append their progress are read from the end.
const tailSize = 4096

// File follows a progress file that its program may be rewriting at any moment.
type File struct {
	Path  string
	Total float64 // what a number by itself counts up to; with 0 it is a fraction

	believed, last Reading
	warned         bool
	left           *leftover // nil once the file holds a report of this run
}

// leftover is what an earlier run left in the file.
type leftover struct {
	reading Reading
	info    os.FileInfo
}

// SkipEarlierRun makes Read pass over the report that is in the file now. The work that it tells of may
// have been lost.
func (f *File) SkipEarlierRun() {
	info, err := os.Stat(f.Path)
	if reading, ok, _ := (&File{Path: f.Path, Total: f.Total}).Read(true); ok && err == nil {
		f.left = &leftover{reading, info}
	}
}

// isLeftover reports whether a reading is still the earlier run's. A file that has grown is a log,
// whose new lines need not be reports.
func (f *File) isLeftover(reading Reading) bool {
	if f.left != nil && reading == f.left.reading {
		now, err := os.Stat(f.Path)
		if then := f.left.info; err != nil || now.Size() > then.Size() || now.ModTime().Equal(then.ModTime()) {
			return true
		}
	}
	f.left = nil
	return false
}

// Read returns the file's progress if it can be believed. Once for each file it returns a
// problem. With final, the program has ended and the file is as it will stay.
func (f *File) Read(final bool) (reading Reading, ok bool, problem error) {
	data, err := output.TailOfFile(f.Path, 0, tailSize)
	if errors.Is(err, os.ErrNotExist) {
		return Reading{}, false, nil
	}
	text, _, _ := transform.String(unicode.BOMOverride(transform.Nop), data)
	if err == nil {
		reading, err = parse(text, f.Total)
	}
	whole := strings.HasSuffix(text, "\n")
	if err == nil && !whole && f.believed.Total > 0 && reading.Total == 0 && (!final || reading.Fraction < 1) {
		err = fmt.Errorf("%.40q has lost its total", text)
	}
	if err != nil {
		return Reading{}, false, f.complain(err, final)
	}
	if f.isLeftover(reading) {
		return Reading{}, false, nil
	}
	// The start of "12/5000" reads as "1" or "12/50", so those must stand for two reads.
	doubtful := reading.Total != f.believed.Total || (reading.Total == 0 && reading.Fraction == 1)
	confirmed := f.last.Total == reading.Total && (reading.Total > 0 || f.last == reading)
	f.last = reading
	// A bare "1" this early is more likely a counter's first step than the end.
	if !final && reading == (Reading{Fraction: 1}) && f.believed.Fraction < 0.5 && !strings.ContainsAny(text, ".%") {
		return Reading{}, false, nil
	}
	if doubtful && !confirmed && !whole && !final {
		return Reading{}, false, nil
	}
	f.believed = reading
	return reading, true, nil
}

func (f *File) complain(cause error, final bool) error {
	if f.warned || (!final && errors.Is(cause, errEmpty)) { // every rewrite starts empty, and may be paused there
		return nil
	}
	f.warned = true
	return fmt.Errorf("%w; write a fraction such as 0.25, or a count such as 1200/5000", cause)
}
