package job

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"allot/internal/plural"
	"allot/internal/stockxml"
)

// ErrUnresolvable marks a job.xml that parses but names no program or file to resolve. The stock
// wrapper exits 1 for such a job, where it exits 144 for one that it cannot parse.
var ErrUnresolvable = errors.New("the job cannot run")

// maxXMLWarnings keeps a damaged file from crowding out the 63 KiB of log that a project gets.
// Repeats are shown once, and have a bound of their own because wording each one takes time.
const (
	maxXMLWarnings = 30
	maxXMLRepeats  = 1000
)

type xmlWarning struct {
	line int
	text string
}

// xmlReader builds a Job from the stock wrapper's job.xml.
type xmlReader struct {
	job *Job
	zip Zip
	// unresolvable waits for the end of the file, because a file that cannot be parsed comes first.
	unresolvable error
	warnings     []xmlWarning
	repeats      int
	unshown      int
}

func parseXML(name string, data []byte) (*Job, error) {
	r := &xmlReader{job: New(name, XML)}
	if err := r.readDocument(data); err != nil {
		return nil, fmt.Errorf("%s:%w", name, err)
	}
	if r.unresolvable != nil {
		return nil, r.unresolvable
	}
	r.finishZip()
	if !slices.ContainsFunc(r.job.Steps, func(s Step) bool { return !s.Daemon }) {
		r.warn(1, "the job has no <task> to wait for, so it succeeds at once")
	}
	slices.SortStableFunc(r.warnings, func(a, b xmlWarning) int { return cmp.Compare(a.line, b.line) })
	for _, w := range r.warnings {
		r.job.Warnings = append(r.job.Warnings, fmt.Sprintf("%s:%d: %s", name, w.line, w.text))
	}
	if r.unshown > 0 {
		r.job.Warnings = append(r.job.Warnings, fmt.Sprintf("%s: %s not shown", name, plural.Of(r.unshown, "more warning")))
	}
	return r.job, nil
}

func (r *xmlReader) warn(line int, format string, args ...any) {
	if r.hasWarnedEnough() {
		r.unshown++
		return
	}
	if w := (xmlWarning{line, fmt.Sprintf(format, args...)}); !slices.Contains(r.warnings, w) {
		r.warnings = append(r.warnings, w)
	} else {
		r.repeats++
	}
}

func (r *xmlReader) hasWarnedEnough() bool {
	return len(r.warnings) == maxXMLWarnings || r.repeats == maxXMLRepeats
}

func (r *xmlReader) cannotResolve(line int, cause string) {
	if r.unresolvable == nil {
		r.unresolvable = fmt.Errorf("%s:%d: %w: %s", r.job.File, line, ErrUnresolvable, cause)
	}
}

// xmlFields has the reader of each tag that an element may hold.
type xmlFields = map[string]func(stockxml.Element) error

func (r *xmlReader) children(fields xmlFields) stockxml.Children {
	return stockxml.Children{Read: fields, Advise: func(name string) string {
		if r.hasWarnedEnough() {
			return "" // nobody will read it
		}
		return adviseOnTag(name, fields)
	}}
}

func (r *xmlReader) readDocument(data []byte) error {
	scanner, err := stockxml.NewScanner(data, r.warn)
	if err != nil {
		return err
	}
	var graphics xmlValue[bool]
	err = scanner.Document("job_desc", r.children(xmlFields{
		"task":                    r.readTask,
		"unzip_input":             r.readUnzipInput,
		"zip_output":              r.readZipOutput,
		"enable_graphics_support": graphics.reader(r, stockxml.Element.Bool),
	}))
	r.job.GraphicsStatus = graphics.value
	return err
}

// xmlValue is a tag that holds one value. Its line is 0 if the file does not give it.
type xmlValue[T any] struct {
	value T
	line  int
}

func (v *xmlValue[T]) reader(r *xmlReader, read func(stockxml.Element) (T, bool)) func(stockxml.Element) error {
	return func(e stockxml.Element) error {
		if value, ok := read(e); ok {
			if v.line != 0 {
				r.warn(v.line, "<%s> is ignored: the one on line %d replaces it; keep only one", e.Name, e.Line)
			}
			*v = xmlValue[T]{value, e.Line}
		}
		return nil
	}
}

func (r *xmlReader) readUnzipInput(e stockxml.Element) error {
	return e.Children(r.children(xmlFields{"zipfilename": func(e stockxml.Element) error {
		name, ok := e.Text()
		if ok && name == "" {
			r.warn(e.Line, "an empty <zipfilename> is ignored; name an archive")
		} else if ok {
			r.job.Unpacks = append(r.job.Unpacks, Unpack{
				Line: e.Line, Archive: r.plainName(xmlValue[string]{name, e.Line}), Into: ".", Optional: true, Remove: true,
			})
		}
		return nil
	}}))
}

// readZipOutput adds to what earlier blocks gave: a job has one output archive.
func (r *xmlReader) readZipOutput(e stockxml.Element) error {
	archive := xmlValue[string]{r.zip.Archive, 0}
	if archive.value != "" {
		archive.line = r.zip.Line
	}
	r.zip.Line = e.Line
	err := e.Children(r.children(xmlFields{
		"zipfilename": archive.reader(r, stockxml.Element.Text),
		"filename":    r.readZipPattern,
	}))
	r.zip.Archive = archive.value
	r.warnOfMacroInName(archive)
	return err
}

func (r *xmlReader) readZipPattern(e stockxml.Element) error {
	pattern, ok := e.Text()
	if !ok {
		return nil
	}
	if _, err := CompilePattern(pattern); err != nil {
		return &stockxml.Error{Line: e.Line, Message: err.Error()}
	}
	r.warnOfPattern(pattern, e.Line)
	r.zip.Patterns = append(r.zip.Patterns, pattern)
	return nil
}

func (r *xmlReader) finishZip() {
	switch {
	case r.zip.Archive != "":
		r.job.Zip = &r.zip
		if len(r.zip.Patterns) == 0 {
			r.warn(r.zip.Line, "<zip_output> matches no file; add a <filename>")
		}
	case r.zip.Line != 0:
		r.warn(r.zip.Line, "<zip_output> is ignored; add a <zipfilename>")
	}
}
