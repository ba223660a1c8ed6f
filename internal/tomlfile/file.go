// Package tomlfile reads TOML files that people write. Each value knows its line, so that an error
// can read "file:line: cause; remedy".
package tomlfile

import (
	"bytes"
	"fmt"

	"allot/internal/plural"

	"github.com/BurntSushi/toml"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Limits of a file.
const (
	maxDepth    = 16 // of tables and lists within each other
	maxValues   = 50_000
	maxKeyBytes = 128
)

// maxWarnings leaves room in the log, of which a project gets only the end.
const maxWarnings = 30

// newestVersion is the newest value of a file's optional "version" key.
const newestVersion = 1

// File collects what is wrong with one file. It keeps only the first error, so a reader may carry on
// after one and ask Err at the end.
type File struct {
	name     string
	sections []Section
	err      error
	warnings []string
	warned   map[string]bool
}

// Section is one kind of table and the keys that it may hold.
type Section struct {
	Name string // completes "the key belongs ...", such as "in [credit]"
	Keys []string
	Open bool // the reader deals with other keys itself
}

func readError(name string, err error) error { return fmt.Errorf("cannot read %s: %w", name, err) }

// Parse returns the top table of data. The first section describes that table, and the others let
// an error say where a misplaced key belongs.
func Parse(name string, data []byte, sections ...Section) (*File, Table, error) {
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, Table{}, readError(name, err)
	}
	// The library would keep a Windows line ending inside a multi-line string. And without the
	// space it would drop a second byte order mark, and so read another text than the outline does.
	text := " " + string(bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n")))

	// The outline comes first, because the library copies a value's whole path for each value.
	outline := scan(text)
	if outline.excess != "" {
		return nil, Table{}, fmt.Errorf("%s:%d: %s", name, outline.line, outline.excess)
	}
	var content map[string]any
	if _, err := toml.Decode(text, &content); err != nil {
		return nil, Table{}, explainSyntax(name, text, err)
	}
	if outline.unnamed > 0 {
		return nil, Table{}, fmt.Errorf("%s:%d: a key is empty; give it a name", name, outline.unnamed)
	}
	if repeat := outline.repeat; repeat.line > 0 {
		return nil, Table{}, fmt.Errorf("%s:%d: %s was already given on line %d; keep one of them",
			name, repeat.line, repeat.key, repeat.first)
	}

	f := &File{name: name, sections: sections, warned: map[string]bool{}}
	top := Value{file: f, Line: 1, raw: content, place: outline.root}
	if version := top.lookup("version"); version.Exists() && version.Int(1, 1e9) > newestVersion {
		version.Fail("version %v is newer than this Allot reads; use version %d, or a newer Allot", version.raw, newestVersion)
	}
	return f, top.Table(sections[0]), nil
}

// Err returns the first error.
func (f *File) Err() error { return f.err }

// Warnings returns the distinct warnings, or the first ones and a count of the rest.
func (f *File) Warnings() []string {
	if more := len(f.warnings) - maxWarnings; more > 0 {
		return append(f.warnings[:maxWarnings:maxWarnings], fmt.Sprintf("%s: %s not shown", f.name, plural.Of(more, "more warning")))
	}
	return f.warnings
}
